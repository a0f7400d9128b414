"""Carries a split up by a factor of two, sending each new detail to the layer that it belongs to."""

import torch
from torch import Tensor, nn

from .sharing import part_of
from .unet import UNet

_DARK = 1e-5


class Router(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(12, 6, (32, 48, 64), down=(0, 1, 1), up=(1, 1, 1))

    def forward(self, light: Tensor, coarse_a: Tensor, coarse_b: Tensor) -> tuple[Tensor, Tensor]:
        """Layer a's part of `light` and its share of the new detail, from both layers' light, already enlarged."""
        base = coarse_a + coarse_b
        sharp, blurred, a, b = ((planes + _DARK).sqrt() for planes in (light, base, coarse_a, coarse_b))
        planes = self.body(torch.cat([4 * sharp - 2, 16 * (sharp - blurred), 6 * a - 2, 6 * b - 2], 1))
        odds = 2 * (a / b).log()
        detail_share = (odds + planes[:, 3:]).sigmoid()
        return part_of(light, base, (odds + 0.25 * planes[:, :3]).sigmoid(), detail_share), detail_share
