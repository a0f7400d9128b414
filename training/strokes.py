"""Brush hints as people paint them: on what they recognise, or on what the last look got wrong."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from .dice import Dice

_MOST_STROKES = 8
CELL = 8


def _slopes(planes: Tensor) -> Tensor:
    small = F.avg_pool2d(planes, 2)
    return torch.stack([F.pad(small.diff(dim=2), (0, 0, 1, 0)), F.pad(small.diff(dim=3), (1, 0, 0, 0))])


def _cells(planes: Tensor) -> Tensor:
    return F.avg_pool2d(F.avg_pool2d(planes, CELL // 2), 3, 1, 1, count_include_pad=False).flatten(2)


def where_plain(lights: Tensor) -> Tensor:
    """Bx2xN, about -1..1: how far each layer's detail stands out over the other's. `lights` is Bx2xHxW."""
    visible = _cells(_slopes(lights).abs().sum(0) / (F.avg_pool2d(lights, 2).sum(1, keepdim=True) + 0.005).sqrt())
    return (visible - visible.flip(1)) / (visible.sum(1, keepdim=True) + 0.04)


def where_lost(lights: Tensor, found: Tensor) -> Tensor:
    """The same for how much of each layer's own detail `found` gave to the other layer."""
    scale = (F.avg_pool2d(lights, 2).sum(1, keepdim=True) + 0.005).rsqrt()
    true, error = _slopes(lights) * scale, _slopes(lights - found) * scale
    lost = _cells((true * error).sum(0)).clamp(min=0).sqrt()
    return lost / (lost.amax((1, 2), keepdim=True) + 1e-4) + 0.5 * where_plain(lights).clamp(max=0.3)


def paint_hints(lead: Tensor, hinted: Tensor, side: int, most: int) -> Tensor:
    """Bx2xHxW masks: dabs and strokes, loose and sometimes wrong, that favour the cells where `lead` is high."""
    dice, device = Dice(lead), lead.device

    def draw(*shape: int) -> Tensor:
        return torch.rand(len(lead), 2, _MOST_STROKES, *shape, device=device)

    care = dice.between(7, 18) * (draw(1) > dice.between(-0.25, 0.12))
    cell = (care * lead[:, :, None] - (-draw(lead.shape[-1]).clamp(1e-9, 1 - 1e-6).log()).log()).argmax(-1)
    centre_y = (cell // (side // CELL) + draw())[..., None, None] * CELL
    centre_x = (cell % (side // CELL) + draw())[..., None, None] * CELL
    radius = dice.log_between(0.012, 0.055)[..., None] * side * (0.8 + 0.4 * draw(1, 1))
    half_length = dice.between(-0.14, 0.14).clamp(min=0)[..., None] * side * draw(1, 1)
    angle = math.pi * draw(1, 1)
    strokes = hinted * dice.chance(0.8, 2) * dice.log_between(1, most + 1, 2).floor()
    painted = torch.arange(_MOST_STROKES, device=device)[:, None, None] < strokes[..., None]

    down = torch.arange(2, side, 4, device=device)[:, None] - centre_y
    across = torch.arange(2, side, 4, device=device) - centre_x
    along = ((across * angle.cos() + down * angle.sin()).abs() - half_length).clamp(min=0)
    inside = radius - (along**2 + (down * angle.cos() - across * angle.sin()) ** 2).sqrt()
    inside = torch.where(painted, inside, -side).amax(2)
    return (F.interpolate(inside, scale_factor=4.0, mode="bilinear") + 0.5).clamp(0, 1)


def fill_regions(lead: Tensor, hinted: Tensor, side: int) -> Tensor:
    """Bx2xHxW masks of whole subjects, filled in. The two may overlap."""
    dice = Dice(lead)
    blobs = F.interpolate(torch.randn(len(lead), 2, 4, 4, device=lead.device), side // CELL, mode="bilinear")
    height = F.avg_pool2d(lead.unflatten(2, blobs.shape[2:]), 3, 1, 1, count_include_pad=False) + 0.15 * blobs
    height = torch.minimum(height - dice.between(0.05, 0.4, 2), blobs - dice.between(-0.8, 0.3, 2))
    return hinted * (200 * F.interpolate(height, side, mode="bilinear")).clamp(0, 1)
