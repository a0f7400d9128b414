"""The one-pass split: from a positive and optional brush hints to each layer's part of the light."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..physics.tone import ToneCurve
from .sharing import part_of, smooth, with_soft_colour
from .trunk import WIDTH, Trunk
from .unet import UNet

UNKNOWN = -1.0
_WIDTHS = (64, 128, 192)


class Split(NamedTuple):
    base_share: Tensor
    detail_share: Tensor
    log_error: Tensor
    """Bx1xHxW: the error to expect in the layers' sRGB values."""
    tone: ToneCurve
    """Bx1x1x1 parameters; plain sRGB where light was said to add in the picture's own linear values."""
    log_weights: Tensor
    """Bx2: each layer's light, against a normal exposure."""
    single_logit: Tensor
    """B: the odds that there is only one photograph."""

    def light_a(self, light: Tensor) -> Tensor:
        return part_of(light, smooth(light), self.base_share, self.detail_share)


class Splitter(nn.Module):
    """Height and width must be multiples of 16."""

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(8, 8, _WIDTHS, down=(1, 2, 2), up=(2, 2, 2))
        self.trunk = Trunk()
        self.into_trunk = nn.Conv2d(_WIDTHS[-1], WIDTH, 2, stride=2, bias=False)
        self.givens = nn.Parameter(torch.zeros(3, WIDTH, 1, 1))
        self.from_trunk = nn.Conv2d(Trunk.OUTPUTS, 4 * _WIDTHS[-1], 1)
        self.whole_frame = nn.Linear(Trunk.OUTPUTS, 5)
        nn.init.zeros_(self.into_trunk.weight)
        nn.init.zeros_(self.whole_frame.weight)

    def forward(self, picture: Tensor, hints: Tensor, additive: Tensor, stops: Tensor) -> Split:
        """`picture` is Bx3xHxW sRGB and `hints` Bx2xHxW. The others are Bx1x1x1.

        additive: 1 if the tone curve is known to be plain sRGB.
        stops: how far apart the exposures are, or UNKNOWN.
        """
        picture = with_soft_colour(picture)
        given = additive * self.givens[0] + (stops >= 0) * (self.givens[1] + (stops - 1) * self.givens[2])
        levels = self.body.encode(torch.cat([4 * picture - 2, 16 * (picture - smooth(picture)), 2 * hints], 1))
        patches, frame = self.trunk(picture, 0.1 * self.into_trunk(levels[-1]) + given)
        levels[-1] = levels[-1] + F.pixel_shuffle(self.from_trunk(patches), 2)
        planes = self.body.decode(levels)
        numbers = 0.25 * self.whole_frame(frame).float()
        contrast, shoulder = numbers[:, :2, None, None].split(1, 1)
        unknown = 1 - additive
        tone = ToneCurve((0.7 * contrast.tanh() * unknown).exp(), (2.8 * (4 * shoulder).sigmoid() * unknown).expm1())
        return Split(
            base_share=planes[:, :3].sigmoid(),
            # A little past 0 and 1, so that "all of it" is within reach.
            detail_share=1.2 * (planes[:, 3:6] + planes[:, 7:]).sigmoid() - 0.1,
            log_error=planes[:, 6:7] - 2.5,
            tone=tone,
            log_weights=2 * numbers[:, 2:4] - 0.8,
            single_logit=8 * numbers[:, 4] - 2.5,
        )
