"""Everything that touches ComfyUI's internals, which no versioned API covers. Check these files on a new ComfyUI."""

from .codec import VaeCodec
from .guider import SAMPLERS, SCHEDULERS, Chain, PairSampler, Schedule
from .models import as_conditioning, as_model, native_area, networks, pixel_vae
from .runtime import compute_device, progress_bar, stop_if_cancelled

__all__ = [
    "SAMPLERS",
    "SCHEDULERS",
    "Chain",
    "PairSampler",
    "Schedule",
    "VaeCodec",
    "as_conditioning",
    "as_model",
    "compute_device",
    "native_area",
    "networks",
    "pixel_vae",
    "progress_bar",
    "stop_if_cancelled",
]
