"""What the separator and the router share: how they see a picture, and how their output parts its light."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ..physics.colour import linear_to_srgb, luminance

DARK = 1e-5
PICTURE = (-3, -2, -1)


def smooth(planes: Tensor) -> Tensor:
    """A 3x3 binomial blur."""
    padded = F.pad(planes, (1, 1, 1, 1), mode="replicate")
    rows = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16


def grey_of(planes: Tensor) -> Tensor:
    return luminance(planes.movedim(1, -1)).movedim(-1, 1)


def with_soft_colour(picture: Tensor) -> Tensor:
    """Hides the colour of the finest detail, which tells more of how a file was compressed than of its photographs."""
    grey = grey_of(picture)
    return grey + smooth(smooth(picture - grey))


def part_of(light: Tensor, base: Tensor, base_share: Tensor, detail_share: Tensor) -> Tensor:
    """Layer a's light: one share of a blurred `base`, and another of the detail on top of it.

    With two shares, smooth outputs are enough to leave a clear sky in one layer and all the texture in the other.
    """
    return torch.minimum(torch.addcmul(base_share * base, detail_share, light - base).clamp(min=0), light)


def share_of(part: Tensor, light: Tensor) -> Tensor:
    return (part + DARK / 2) / (light + DARK)


def level(light: Tensor) -> Tensor:
    """How bright a picture looks, in light."""
    return (light + DARK).sqrt().mean(PICTURE, keepdim=True) ** 2


def exposed(light: Tensor) -> Tensor:
    """Shown at a normal brightness, whatever its share."""
    return linear_to_srgb((light * (0.19 / level(light)).clamp(0.7, 12)).clamp(0, 1))


def bands(planes: Tensor, count: int) -> list[Tensor]:
    """Octaves of detail, finest first, each at full size."""
    found, small = [], planes
    for octave in range(count):
        small = smooth(F.avg_pool2d(small, 2) if octave else small)
        coarser = F.interpolate(small, planes.shape[2:], mode="bilinear")
        found.append(planes - coarser)
        planes = coarser
    return found
