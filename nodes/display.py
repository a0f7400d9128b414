"""What a node shows on itself after it has run. web/dex.js draws the text.

Nodes that show something are output nodes, since ComfyUI shows a cached result again only for those.
"""

from typing import Any

from comfy_api.latest import ui

from ..dex_core.export.check_sheet import check_sheet
from ..dex_core.physics.arrays import Picture
from ..dex_core.physics.balance import Balance
from ..dex_core.physics.density import Density
from ..dex_core.resizing import resize
from ..dex_core.separation.result import SeparationResult
from .tensors import to_image

_PREVIEW_SIDE = 1280


def preview_size(picture: Picture) -> tuple[int, int]:
    height, width = picture.shape[:2]
    zoom = min(1, _PREVIEW_SIDE / max(height, width))
    return max(1, round(height * zoom)), max(1, round(width * zoom))


def show(*pictures: Picture, text: str = "") -> dict[str, Any]:
    """The `ui` of a node's output. Pictures are shrunk, because writing a whole scan would take seconds."""
    previews = [ui.PreviewImage(to_image(resize(picture, preview_size(picture)))) for picture in pictures]
    images = [saved for preview in previews for saved in preview.values]
    return {"text": [text], "images": images} if images else {"text": [text]}


def show_check(density: Density, result: SeparationResult, *more_lines: str) -> dict[str, Any]:
    """For a result at scan size: the scan beside the recombined layers, and the map of what was guessed."""
    error = f"The layers add up to the scan within {result.diagnostics['sum_error']:.2%}."
    return show(check_sheet(density, result), text="\n".join([describe_result(result), error, *more_lines]))


def describe_assumptions(density: Density) -> str:
    height, width = density.positive.shape[:2]
    assumed = dict(density.assumed)
    heading = f"{assumed.pop('scan')}: {width} x {height}, read as a {assumed.pop('colour')} {assumed.pop('scan_type')}"
    heading += " (in doubt: scan_type settles it)" if assumed.pop("scan_type_in_doubt", False) else ""
    return f"{heading}\n" + "; ".join(f"{name.replace('_', ' ')}: {_plain(value)}" for name, value in assumed.items())


def _plain(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def describe_balance(balance: Balance) -> str:
    if abs(balance.stops) < 0.05:
        return "Both exposures are equally strong."
    stronger, weaker = ("a", "b") if balance.stops >= 0 else ("b", "a")
    return f"Exposure {stronger} is {abs(balance.stops):.1f} stops stronger than {weaker}."


def describe_result(result: SeparationResult) -> str:
    if result.is_single_photo:
        return "No second exposure was found: layer a is the whole photo. To split it, turn on split_anyway."
    warning = f"Unreliable: {result.unreliable}. " if result.unreliable else ""
    return warning + describe_balance(result.balance)
