"""Everything that touches ComfyUI's internals, which no versioned API covers. Check these files on a new ComfyUI."""

from .runtime import compute_device, progress_bar

__all__ = ["compute_device", "progress_bar"]
