"""Turning a network's output into one layer's part of the light."""

import torch
from torch import Tensor
from torch.nn import functional as F


def smooth(planes: Tensor) -> Tensor:
    """A 3x3 binomial blur."""
    padded = F.pad(planes, (1, 1, 1, 1), mode="replicate")
    rows = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16


def part_of(light: Tensor, base: Tensor, base_share: Tensor, detail_share: Tensor) -> Tensor:
    """Layer a's light: one share of a blurred `base`, and another of the detail on top of it.

    With two shares, smooth outputs are enough to leave a clear sky in one layer and all the texture in the other.
    """
    return torch.minimum(torch.addcmul(base_share * base, detail_share, light - base).clamp(min=0), light)
