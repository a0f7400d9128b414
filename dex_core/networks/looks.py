"""Looks at a frame at working size. Each view of it makes the separator err in other places."""

from itertools import count, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..physics.arrays import Picture
from ..physics.density import Density
from ..physics.tone import SRGB, ToneCurve
from ..resizing import Size, size_with_area
from ..separation.frame import Look
from .separator import UNKNOWN, Givens, Separator
from .tensors import device_of, in_colour, to_batch, to_picture, with_channels
from .trunk import PATCH

_AREAS = (128 * 128, 256 * 256)
_MOST_STOPS = 4.0


class View(NamedTuple):
    mirrored: bool = False
    shift: int = 0
    """Pixels down and across, below `PATCH`."""

    def of(self, planes: Tensor) -> Tensor:
        planes = F.pad(planes, self._margins * 2, mode="reflect")
        return planes.flip(-1) if self.mirrored else planes

    def undone(self, planes: Tensor) -> Tensor:
        return F.pad(planes.flip(-1) if self.mirrored else planes, [-margin for margin in self._margins * 2])

    def of_givens(self, givens: Givens) -> Givens:
        return givens._replace(hints=self.of(givens.hints), share=self.of(givens.share))

    @property
    def _margins(self) -> list[int]:
        return [self.shift, -self.shift % PATCH]


def views(how_many: int, seed: int = 0) -> list[View]:
    """Evenly spread. The first of seed 0 is the frame as it is."""
    shifts = (0, PATCH // 2, PATCH // 4, 3 * PATCH // 4)
    every = (View((n + n // 2 + seed) % 2 == 1, (shifts[n % 2 + n // 4 % 2 * 2] + 3 * seed) % PATCH) for n in count())
    return list(islice(every, how_many))


def working_size(size: Size) -> Size:
    return size_with_area(size, int(np.clip(size[0] * size[1], *_AREAS)), PATCH)


def told_numbers(density: Density, stops: float | None) -> tuple[float, float]:
    """`Givens.additive` and `Givens.stops`."""
    additive = density.tone_known and density.tone == SRGB
    return float(additive), UNKNOWN if stops is None else min(abs(stops), _MOST_STOPS)


@torch.inference_mode()
def first_look(
    separator: Separator, working: Density, view: View, marks: Picture | None = None, stops: float | None = None
) -> Look:
    device, channels = device_of(separator), working.picture.shape[2]
    picture = in_colour(to_batch(working.picture, device))
    givens = Givens.first(picture, None if marks is None else to_batch(marks, device), *told_numbers(working, stops))
    split, verdicts = separator(view.of(picture), view.of_givens(givens))

    columns, rows = (logits.softmax(1)[:, 1:].repeat_interleave(2, -1) for logits in split.cover)
    columns, rows = (
        to_picture(view.undone(chances.expand(-1, -1, *split.light.shape[2:])))
        for chances in (columns[:, :, None], rows[..., None])
    )
    single_odds, negative_odds = verdicts[0].tolist()
    weight_a, weight_b = split.log_weights[0].exp().tolist()
    return Look(
        share=to_picture(with_channels(view.undone(split.share), channels)),
        weights=(weight_a, weight_b),
        guessed=to_picture(view.undone(split.log_error).exp()),
        tone=ToneCurve(round(split.tone.contrast.item(), 3), round(split.tone.shoulder.item(), 3)),
        single_odds=single_odds,
        negative_odds=negative_odds,
        alone_by_column=columns[0],
        alone_by_row=rows[:, 0],
    )
