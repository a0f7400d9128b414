"""ComfyUI's device, progress bar and cancel button, in the form that dex_core takes them."""

from collections.abc import Callable

import comfy.model_management
import comfy.utils


def compute_device() -> str:
    return str(comfy.model_management.get_torch_device())


def stop_if_cancelled() -> None:
    comfy.model_management.throw_exception_if_processing_interrupted()


def progress_bar() -> Callable[[int, int], None]:
    """A `progress` callback that moves the running node's bar, and raises once the user cancels."""
    bar = comfy.utils.ProgressBar(1)

    def report(done: int, total: int) -> None:
        stop_if_cancelled()  # The bar checks too, but skips updates that come close together.
        bar.update_absolute(done, total)

    return report
