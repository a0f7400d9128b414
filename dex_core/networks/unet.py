"""The convolutional body that the networks share."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F


class Residual(nn.Module):
    """No normalisation, so a pixel's answer depends on its neighbourhood alone, at any size of picture."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1, bias=False)
        nn.init.zeros_(self.second.weight)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.second(F.silu(self.first(features)))


def _stages(widths: Sequence[int], depths: Sequence[int]) -> nn.ModuleList:
    return nn.ModuleList(
        nn.Sequential(*(Residual(width) for _ in range(depth))) for width, depth in zip(widths, depths, strict=True)
    )


class UNet(nn.Module):
    """Works at 1/2, 1/4 and 1/8 size, so height and width must be multiples of 8."""

    STRIDE = 8

    def __init__(
        self, inputs: int, outputs: int, widths: Sequence[int], down: Sequence[int], up: Sequence[int]
    ) -> None:
        super().__init__()
        self.stem = nn.Conv2d(4 * inputs, widths[0], 3, padding=1)
        self.down = _stages(widths, down)
        self.shrink = nn.ModuleList(nn.Conv2d(fine, coarse, 2, stride=2) for fine, coarse in pairwise(widths))
        self.grow = nn.ModuleList(nn.Conv2d(coarse, 4 * fine, 1, bias=False) for fine, coarse in pairwise(widths))
        self.up = _stages(widths, up)
        self.head = nn.Conv2d(widths[0], 4 * outputs, 3, padding=1, bias=False)
        nn.init.normal_(self.head.weight, std=0.002)

    def encode(self, planes: Tensor, extra: Tensor | float = 0.0) -> list[Tensor]:
        """`extra` is added to the first features, at half size."""
        levels = [self.down[0](self.stem(F.pixel_unshuffle(planes, 2)) + extra)]
        for shrink, stage in zip(self.shrink, self.down[1:], strict=True):
            levels.append(stage(shrink(levels[-1])))
        return levels

    def decode(self, levels: list[Tensor]) -> Tensor:
        """The last features, at half size."""
        features = self.up[-1](levels[-1])
        for level in reversed(range(len(self.grow))):
            features = self.up[level](levels[level] + F.pixel_shuffle(self.grow[level](features), 2))
        return features

    def read(self, features: Tensor) -> Tensor:
        return F.pixel_shuffle(self.head(features), 2).contiguous().float()

    def forward(self, planes: Tensor, extra: Tensor | float = 0.0) -> Tensor:
        return self.read(self.decode(self.encode(planes, extra)))
