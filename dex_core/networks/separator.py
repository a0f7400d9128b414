"""The separator: one network for the first look at a frame, and for every later look that the two chains take."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..physics.colour import srgb_to_linear
from ..physics.tone import ToneCurve
from .cover_head import CoverHead
from .mender import Mender
from .sharing import PICTURE, exposed, grey_of, part_of, share_of, smooth, with_soft_colour
from .trunk import PATCH, Trunk
from .unet import UNet

UNKNOWN = -1.0
SMALL, LARGE = 384, 768
_READ_EVERY = {SMALL: 4, LARGE: 3}
_COARSE_BLOCKS = {SMALL: 2, LARGE: 4}
_WIDTHS = (64, 128, 192)
_SUREST_SHARE = 0.04


class Givens(NamedTuple):
    """What is known besides the picture. Planes are BxCxHxW, and numbers Bx1x1x1."""

    hints: Tensor
    """Two planes: brush marks for layer a and for layer b."""
    additive: Tensor
    """1 if the tone curve is known to be plain sRGB."""
    stops: Tensor
    """How far apart the exposures are, or UNKNOWN."""
    share: Tensor
    """Three planes: layer a's share of the light by the last look. Read only where `seen` is 1."""
    seen: Tensor

    @classmethod
    def first(
        cls, picture: Tensor, hints: Tensor | None = None, additive: float = 0, stops: float = UNKNOWN
    ) -> "Givens":
        number = torch.ones_like(picture[:, :1, :1, :1])
        hints = torch.zeros_like(picture[:, :2]) if hints is None else hints
        return cls(hints, additive * number, stops * number, torch.full_like(picture, 0.5), 0 * number)

    def after(self, share: Tensor) -> "Givens":
        return self._replace(share=share, seen=torch.ones_like(self.seen))


class Split(NamedTuple):
    """It always assumes two photographs."""

    light: Tensor
    """The picture's light, under `tone`."""
    part: Tensor
    """Layer a's part of it."""
    log_error: Tensor
    """Bx1xHxW: the error to expect in the layers' sRGB values."""
    tone: ToneCurve
    """Bx1x1x1 parameters; plain sRGB where light was said to add in the picture's own linear values."""
    log_weights: Tensor
    """Bx2: each layer's light, against a normal exposure."""
    cover: tuple[Tensor, Tensor]
    """See `CoverHead`."""

    @property
    def share(self) -> Tensor:
        return share_of(self.part, self.light)


class Separator(nn.Module):
    """Height and width must be multiples of 16."""

    def __init__(self, width: int = SMALL) -> None:
        super().__init__()
        self.width = width
        self.body = UNet(8, 8, _WIDTHS, down=(1, 2, 2), up=(2, 2, _COARSE_BLOCKS[width]))
        self.trunk = Trunk(width, _READ_EVERY[width])
        self.into_trunk = nn.Conv2d(_WIDTHS[-1], width, 2, stride=2, bias=False)
        self.givens = nn.Parameter(torch.zeros(3, width, 1, 1))
        self.from_trunk = nn.Conv2d(self.trunk.outputs, 4 * _WIDTHS[-1], 1)
        self.whole_frame = nn.Linear(self.trunk.outputs, 5)
        self.last_look = nn.Conv2d(9, _WIDTHS[0], 4, stride=2, padding=1, bias=False)
        self.last_lean = nn.Parameter(torch.zeros(()))
        """How far the trunk sees layer a in place of the scan, on a later look."""
        self.mender = Mender(_WIDTHS[0])
        self.cover = CoverHead(_WIDTHS[0])
        verdicts_head = nn.Linear(128, 2, bias=False)
        self.verdicts = nn.Sequential(nn.Linear(2 * self.trunk.outputs, 128), nn.GELU(), verdicts_head)
        for layer in (self.into_trunk, self.whole_frame, self.last_look, verdicts_head):
            nn.init.zeros_(layer.weight)

    def forward(self, picture: Tensor, givens: Givens) -> tuple[Split, Tensor]:
        """From Bx3xHxW sRGB to the split and the verdicts."""
        levels, tokens = self.encode(picture, givens)
        readings = self.trunk(tokens)
        return self.decode(picture, givens, levels, readings), self.judge(readings)

    def encode(self, picture: Tensor, givens: Givens) -> tuple[list[Tensor], Tensor]:
        light, seen, stops = srgb_to_linear(picture), givens.seen, givens.stops
        parts = givens.share * light, (1 - givens.share) * light
        a, b = map(exposed, parts)
        last = seen * torch.cat([4 * a - 2, 4 * b - 2, 2 * givens.hints, torch.ones_like(a[:, :1])], 1)
        unmarked = givens.hints.amax(PICTURE, keepdim=True) == 0
        marks = givens.hints + seen * unmarked * _surest_patches(parts, light)

        picture = with_soft_colour(picture)
        planes = torch.cat([4 * picture - 2, 16 * (picture - smooth(picture)), 2 * marks], 1)
        levels = self.body.encode(planes, 0.3 * self.last_look(last))
        told = givens.additive * self.givens[0] + (stops >= 0) * (self.givens[1] + (stops - 1) * self.givens[2])
        shown = torch.lerp(picture, a, seen * self.last_lean)
        return levels, self.trunk.embed(shown, 0.1 * self.into_trunk(levels[-1]) + told)

    def decode(self, picture: Tensor, givens: Givens, levels: list[Tensor], readings: Tensor) -> Split:
        grid = readings[:, 1:].unflatten(1, [side // PATCH for side in picture.shape[2:]]).movedim(-1, 1)
        features = self.body.decode([*levels[:-1], levels[-1] + F.pixel_shuffle(self.from_trunk(grid), 2)])
        planes, numbers = self.body.read(features), self._numbers(readings)
        contrast, shoulder = numbers[:, :2, None, None].split(1, 1)
        unknown = 1 - givens.additive
        tone = ToneCurve((0.7 * contrast.tanh() * unknown).exp(), (2.8 * (4 * shoulder).sigmoid() * unknown).expm1())

        light = tone.to_light(picture)
        # A little past 0 and 1, so that "all of it" is within reach.
        detail_share = 1.2 * (planes[:, 3:6] + planes[:, 7:]).sigmoid() - 0.1
        part = part_of(light, smooth(light), planes[:, :3].sigmoid(), detail_share)
        part = self.mender(features, light, part, givens.share * light, givens.seen)
        cover = self.cover(features.detach(), picture, share_of(part, light).detach())
        return Split(light, part, planes[:, 6:7] - 2.5, tone, 2 * numbers[:, 2:4] - 0.8, cover)

    def judge(self, readings: Tensor) -> Tensor:
        """Bx2 log odds: that there is only one photograph, and that the picture is a film negative as scanned."""
        single, negative = self.verdicts(torch.cat([readings[:, 0], readings[:, 1:].mean(1)], 1)).float().unbind(1)
        return torch.stack([single + 8 * self._numbers(readings)[:, 4] - 2.5, negative - 2], 1)

    def _numbers(self, readings: Tensor) -> Tensor:
        return 0.25 * self.whole_frame(readings[:, 0]).float()


def _surest_patches(parts: tuple[Tensor, Tensor], light: Tensor) -> Tensor:
    """Marks where each layer's detail stands out most. They hold a later look to the last one's reading and order."""
    detail = torch.cat([grey_of((part - smooth(smooth(part))).abs() / (light + 0.01).sqrt()) for part in parts], 1)
    detail = F.avg_pool2d(detail, PATCH)
    lead = detail - 2 * detail.flip(1)
    least = lead.flatten(2).topk(max(1, round(_SUREST_SHARE * lead[0, 0].numel()))).values[..., -1, None, None]
    return F.interpolate(((lead >= least) & (lead > 0)).to(light.dtype), light.shape[2:])
