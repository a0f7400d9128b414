"""What the splitter and the router share: how they see a picture, and how their output parts its light."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ..physics.colour import luminance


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
