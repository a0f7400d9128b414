"""Random films and labs: what happens between the light and the file."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from dex_core.networks.sharing import smooth
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear

from .dice import Dice

_TINY = 1e-12


def _bend(value: Tensor, amount: Tensor) -> Tensor:
    """Bows 0..1 upwards; `-amount / (1 + amount)` bows it back."""
    return (1 + amount) * value / (1 + amount * value)


class RandomResponse:
    """Contrast for each dye, a shoulder of any hardness, a toe and a mid-tone bend. Plain sRGB where not `curved`."""

    def __init__(self, dice: Dice, curved: Tensor, grey: Tensor) -> None:
        self.contrast = (dice.log_between(0.78, 1.7) * dice.log_between(0.96, 1.04, 3) ** (1.0 * ~grey)) ** (
            1.0 * curved
        )
        self.hardness = dice.log_between(0.65, 1.7)
        self.shoulder = (curved & dice.chance(0.8)) * (dice.log_between(1.3, 14) ** self.hardness - 1)
        self.toe = (curved & dice.chance(0.35)) * dice.log_between(3e-4, 1.5e-2)
        self.toe_white = (1 + self.toe**2).sqrt() - self.toe
        self.midtones = (curved & dice.chance(0.4)) * dice.between(-0.2, 0.25)

    def to_display(self, light: Tensor) -> Tensor:
        raised = light.clamp(_TINY, 1) ** (self.contrast * self.hardness)
        shown = _bend(raised, self.shoulder) ** (1 / self.hardness)
        return _bend(linear_to_srgb(((shown**2 + self.toe**2).sqrt() - self.toe) / self.toe_white), self.midtones)

    def to_light(self, display: Tensor) -> Tensor:
        shown = srgb_to_linear(_bend(display, -self.midtones / (1 + self.midtones))) * self.toe_white
        shown = (shown * (shown + 2 * self.toe)).sqrt().clamp(_TINY, 1)
        raised = _bend(shown**self.hardness, -self.shoulder / (1 + self.shoulder))
        return raised ** (1 / (self.contrast * self.hardness))


def grain(dice: Dice, like: Tensor, grey: Tensor) -> Tensor:
    """Noise of about unit strength, from fine to clumped and from grey to coloured."""
    noise = torch.randn_like(like)
    noise = torch.lerp(noise[:, :1], noise, dice.between(0, 1.5).clamp(max=1) * ~grey)
    return torch.lerp(noise, 2.7 * smooth(noise), dice.between(0, 1))


def jpeg(picture: Tensor, coarseness: Tensor, half_colour: Tensor) -> Tensor:
    """JPEG's losses: quantised 8x8 cosines, coarser for high frequencies and for colour. 0.2 is about quality 90."""
    index = torch.arange(8.0, device=picture.device)
    cosines = (
        torch.cos((2 * index + 1) * index[:, None] * math.pi / 16) * torch.where(index == 0, 8**-0.5, 0.5)[:, None]
    )
    basis = (cosines[:, None, :, None] * cosines[None, :, None, :]).reshape(64, 64)
    luma = 0.299 * picture[:, :1] + 0.587 * picture[:, 1:2] + 0.114 * picture[:, 2:]
    chroma = (picture[:, ::2] - luma) * 0.3
    halved = F.interpolate(F.avg_pool2d(chroma, 2), scale_factor=2.0, mode="bilinear")
    planes = torch.cat([luma, torch.where(half_colour, halved, chroma)], 1)
    blocks = F.pixel_unshuffle(planes[:, :, None], 8).movedim(2, -1)
    step = (coarseness * (10 + 7 * (index + index[:, None])).flatten() / 255)[:, None]
    blocks = ((blocks @ basis.T / step).round() * step) @ basis
    luma, red, blue = F.pixel_shuffle(blocks.movedim(-1, 2), 8).unbind(1)
    red, blue = luma + red / 0.3, luma + blue / 0.3
    return torch.cat([red, (luma - 0.299 * red - 0.114 * blue) / 0.587, blue], 1)
