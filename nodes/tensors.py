"""Between ComfyUI's tensors (IMAGE is BxHxWx3, MASK is BxHxW) and dex_core's pictures (HxWxC)."""

import numpy as np
import torch
from numpy.typing import NDArray

from ..dex_core.errors import DexError
from ..dex_core.physics.arrays import Picture
from ..dex_core.physics.colour import linear_to_srgb, luminance, srgb_to_linear
from ..dex_core.physics.density import Density
from ..dex_core.resizing import resize


def to_image(picture: Picture) -> torch.Tensor:
    """A batch of one, grey as RGB. It is a copy, because other packs' nodes may write into their inputs."""
    shape = (*picture.shape[:2], max(3, picture.shape[2]))
    return torch.from_numpy(np.array(np.broadcast_to(picture, shape), np.float32, order="C"))[None]


def to_picture(image: torch.Tensor, name: str, channels: int = 3) -> Picture:
    """The one picture of the input `name`, without alpha. Pass the scan's `channels`, so that grey stays grey."""
    picture = _only_one(image, name)
    picture = picture[..., :3] if picture.shape[-1] >= 3 else picture[..., :1]
    if channels == 1 and picture.shape[-1] == 3:
        return linear_to_srgb(luminance(srgb_to_linear(picture)))
    return np.array(np.broadcast_to(picture, (*picture.shape[:2], channels)), order="C")


def to_layers(layer_a: torch.Tensor, layer_b: torch.Tensor, density: Density) -> tuple[Picture, Picture]:
    """The inputs of those names, with the scan's channels and both at the size of the first."""
    channels = density.positive.shape[-1]
    first = to_picture(layer_a, "layer_a", channels)
    return first, resize(to_picture(layer_b, "layer_b", channels), first.shape[:2])


def to_mask(mask: torch.Tensor | None, name: str) -> NDArray[np.float32] | None:
    """HxW, or None where nothing is painted: Load Image gives 64x64 zeros then, whatever its picture's shape."""
    if mask is None or not mask.any():
        return None
    return _only_one(mask.reshape(-1, *mask.shape[-2:]), name).clip(0, 1)


def _only_one(batch: torch.Tensor, name: str) -> NDArray[np.float32]:
    if len(batch) != 1:
        raise DexError(f"{name}: got a batch of {len(batch)}, but dex takes one frame at a time; use Image From Batch")
    if not batch.isfinite().all():
        raise DexError(f"{name}: holds NaN or infinite values")
    return batch[0].detach().float().cpu().numpy()
