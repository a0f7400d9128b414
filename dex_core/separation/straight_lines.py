"""Straight lines across a whole picture at which the light falls: frame edges, but also walls and horizons."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..networks.edge_judge import REACH
from ..physics.arrays import Picture
from ..physics.colour import srgb_to_linear

NARROWEST_BAND = 4
_SLOPES = sorted(np.linspace(-0.03, 0.03, 13), key=abs)
_LEAST_AGREEMENT = 0.22
_MOST_LINES = 4


class Line(NamedTuple):
    ends: NDArray[np.intp]
    """For each row, how many columns lie wholly on the dark side."""
    strip: Picture
    """The picture along it, straightened."""
    agreement: float
    """1 if the light falls in every row."""
    step: float
    """The usual fall in light across it."""


def upright_lines(picture: Picture) -> Iterator[Line]:
    """Nearly upright lines with less light on their left than on their right."""
    height, width = picture.shape[:2]
    rows, columns, grey = np.arange(height)[:, None], np.arange(width), picture.mean(axis=2)

    def rise(reach: int) -> Picture:
        return grey[:, (columns + reach - 1).clip(0, width - 1)] - grey[:, (columns - reach).clip(0, width - 1)]

    votes = (np.tanh(rise(1) / 0.03) + np.tanh(rise(2) / 0.03)) / 2
    shifts = [np.rint(slope * (rows - height / 2)).astype(int) for slope in _SLOPES]
    agreement = np.array([votes.take(rows * width + (columns + shift).clip(0, width - 1)).mean(0) for shift in shifts])
    best = agreement.max(axis=0)
    best[:NARROWEST_BAND] = best[-NARROWEST_BAND:] = 0
    for _ in range(_MOST_LINES):
        column = int(best.argmax())
        if best[column] < _LEAST_AGREEMENT:
            return
        shift = shifts[int(agreement[:, column].argmax())]
        start = column - REACH + shift
        strip = picture[rows, (start + np.arange(2 * REACH)).clip(0, width - 1)]
        foot, top = _ramp(strip, tilted=bool(shift.any()))
        dark, bright = srgb_to_linear(strip[:, [foot, top]]).mean(axis=2).T
        yield Line(start[:, 0] + foot + 1, strip, float(best[column]), max(float(np.median(bright - dark)), 0.0))
        best[max(column - 4, 0) : column + 5] = 0


def _ramp(strip: Picture, tilted: bool) -> tuple[int, int]:
    """The last wholly dark column and the first wholly bright one. A soft edge between them is partly exposed."""
    rises = np.median(np.diff(strip.mean(axis=2), axis=1), axis=0)
    steep = rises > 0.15 * max(float(rises[REACH - 1]), 1e-3)
    foot, top = REACH - 1, REACH
    while foot > 3 and steep[foot - 1]:
        foot -= 1
    while top < 2 * REACH - 4 and steep[top]:
        top += 1
    return foot - tilted, top + tilted
