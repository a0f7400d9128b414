"""Brush hints as people paint them: a few dabs and strokes, loose, and sometimes wrong."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from .dice import Dice

_MOST_STROKES = 10
_CELL = 16


def paint_hints(lights: Tensor, hinted: Tensor) -> Tensor:
    """Bx2xHxW masks from both layers' luminance. Marks favour places where their own photo is the one that shows."""
    count, _, height, width = lights.shape
    dice, device = Dice(lights), lights.device
    small = F.avg_pool2d(lights, 2)
    edges = (small - small.roll(1, 2)).abs() + (small - small.roll(1, 3)).abs()
    edges = F.pad(edges[..., 1:, 1:], (1, 0, 1, 0)) / (small.sum(1, keepdim=True) + 0.005).sqrt()
    visible = F.avg_pool2d(edges, _CELL // 2).flatten(2)
    lead = (visible - visible.flip(1)) / (visible.sum(1, keepdim=True) + 0.04)

    def draw(*shape: int) -> Tensor:
        return torch.rand(count, 2, _MOST_STROKES, *shape, device=device)

    care = dice.between(5, 16) * (draw(1) > dice.between(-0.15, 0.25))
    cell = (care * lead[:, :, None] - (-draw(lead.shape[-1]).clamp(1e-9, 1 - 1e-6).log()).log()).argmax(-1)
    centre_y = (cell // (width // _CELL) + draw())[..., None, None] * _CELL
    centre_x = (cell % (width // _CELL) + draw())[..., None, None] * _CELL
    side = math.sqrt(height * width)
    radius = dice.log_between(0.014, 0.06)[..., None] * side * (0.8 + 0.4 * draw(1, 1))
    half_length = dice.between(-0.12, 0.14).clamp(min=0)[..., None] * side * draw(1, 1)
    angle = math.pi * draw(1, 1)
    strokes = hinted * dice.chance(0.88, 2) * dice.between(1, _MOST_STROKES + 1, 2).floor()
    painted = torch.arange(_MOST_STROKES, device=device)[:, None, None] < strokes[..., None]

    down = torch.arange(2, height, 4, device=device)[:, None] - centre_y
    across = torch.arange(2, width, 4, device=device) - centre_x
    along = ((across * angle.cos() + down * angle.sin()).abs() - half_length).clamp(min=0)
    inside = radius - (along**2 + (down * angle.cos() - across * angle.sin()) ** 2).sqrt()
    inside = torch.where(painted, inside, -side).amax(2)
    return (F.interpolate(inside, scale_factor=4.0, mode="bilinear") + 0.5).clamp(0, 1)
