"""Random views of the training photos."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from dex_core.networks.sharing import smooth

from .dice import Dice


def _view(photo: Tensor, aspect: Tensor, frame: Tensor, side: int, smallest: float, turn_chance: float) -> Tensor:
    """A crop of about the frame's shape, squashed to `side`. It always shrinks, which hides the file's JPEG traces."""
    dice = Dice(photo)
    turns = dice.chance(turn_chance) * dice.between(1, 4).floor()
    wanted = torch.where(turns % 2 == 1, -frame, frame) + dice.between(-0.12, 0.12)
    # A tall photo in a wide frame is mostly stretched, not cut to a strip.
    excess = (aspect - wanted).clamp(-0.32, 0.32)
    extent = torch.cat([(-excess).clamp(max=0), excess.clamp(max=0)], 1).exp()
    extent = (extent * (dice.between(smallest, 1.1).clamp(max=1))).flatten(1)
    centre = (1 - extent) * dice.between(-1, 1, 2).flatten(1)
    angle = (dice.chance(0.3) * dice.between(-0.08, 0.08) + turns * math.pi / 2).flatten()
    mirror = dice.sign().flatten()
    rotation = torch.stack([angle.cos() * mirror, -angle.sin(), angle.sin() * mirror, angle.cos()], 1).view(-1, 2, 2)
    matrix = torch.cat([extent[..., None] * rotation, centre[..., None]], 2)
    fine = side * math.ceil(0.7 * photo.shape[-1] / side)
    steps = torch.linspace(1 / fine - 1, 1 - 1 / fine, fine, device=photo.device)
    across, down, shift = matrix[:, None, None].unbind(-1)
    grid = across * steps[:, None] + down * steps[:, None, None] + shift
    shrink = extent.mean(1).view(-1, 1, 1, 1) * photo.shape[-1] / fine
    pictures = torch.lerp(photo / 255, smooth(photo / 255), (0.8 * (shrink - 1.15)).clamp(0, 1))
    pictures = F.grid_sample(pictures, grid, "bicubic", "reflection", align_corners=False)
    return F.interpolate(pictures, side, mode="bicubic", antialias=True).clamp(0, 1)


def random_views(photos: Tensor, aspects: Tensor, side: int, smallest: float) -> tuple[Tensor, Tensor]:
    """From 2xBx3xSxS photos and their 2xB aspects. No crop is smaller than `smallest` of its photo's side."""
    aspects = aspects[..., None, None, None]
    frame = aspects[0] * Dice(aspects[0]).between(-0.4, 1.5).clamp(0, 1.2)
    return (
        _view(photos[0], aspects[0], frame, side, smallest, 0.04),
        _view(photos[1], aspects[1], frame, side, smallest, 0.13),
    )
