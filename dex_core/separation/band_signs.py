"""Bands of a scan that one exposure may have missed, and the signs for and against each.

A frame's edge is a straight line across the whole picture, at which the light only ever falls. Walls and horizons do
that too. But past a frame's edge the other photo's detail runs on unchanged, and its shadows reach true black.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..physics.arrays import Picture
from ..physics.colour import srgb_to_linear

Mask = NDArray[np.bool_]

WEIGHTS_FILE = Path(__file__).with_name("band_signs.json")
_SLOPES = sorted(np.linspace(-0.03, 0.03, 13), key=abs)
_LEAST_AGREEMENT = 0.22
_MOST_LINES = 4
_REACH = 8  # Pixels looked at on each side of a line.
_NARROWEST = 4
_WIDEST_GAP, _WIDEST_END = 0.3, 0.82
_STRETCHES = 12


class _Line(NamedTuple):
    ends: NDArray[np.intp]
    """For each row, how many columns lie wholly on the dark side."""
    signs: NDArray[np.float32]
    step: float
    """The usual fall in light across it."""


def possible_bands(picture: Picture) -> Iterator[tuple[Mask, NDArray[np.float32]]]:
    """Each band from a line to the frame's side, or between two lines, with its signs. `picture` is at working size."""
    if min(picture.shape[:2]) < 4 * _REACH:
        return
    for turned in (False, True):
        upright = picture.transpose(1, 0, 2) if turned else picture
        columns = np.arange(upright.shape[1])
        darkest = srgb_to_linear(upright[::3].min(axis=2))
        left = [(columns < line.ends[:, None], line) for line in _lines(upright)]
        right = [(columns[::-1] < line.ends[:, None], line) for line in _lines(upright[:, ::-1])]
        bands = [(mask, line, line) for mask, line in left + right]
        bands += [(first & second, one, other) for (first, one), (second, other) in product(left, right)]
        for mask, one, other in bands:
            is_gap = one is not other
            if mask.sum(axis=1).min() < _NARROWEST or mask.mean() > (_WIDEST_GAP if is_gap else _WIDEST_END):
                continue
            inside, outside = (np.percentile(darkest[part[::3]], [0.5, 5]) + 1e-3 for part in (mask, ~mask))
            step = (one.step + other.step) / 2 + 1e-3
            whole = [turned, is_gap, picture.shape[2] == 1, np.log(mask.mean()), *np.log([*inside, *outside, step])]
            signs = np.concatenate([whole, np.minimum(one.signs, other.signs), np.maximum(one.signs, other.signs)])
            yield (mask.T if turned else mask), signs.astype(np.float32)


def _lines(picture: Picture) -> Iterator[_Line]:
    """Nearly upright lines with less light on their left than on their right."""
    height, width = picture.shape[:2]
    rows, columns, grey = np.arange(height)[:, None], np.arange(width), picture.mean(axis=2)

    def rise(reach: int) -> Picture:
        return grey[:, (columns + reach - 1).clip(0, width - 1)] - grey[:, (columns - reach).clip(0, width - 1)]

    votes = (np.tanh(rise(1) / 0.03) + np.tanh(rise(2) / 0.03)) / 2
    shifts = [np.rint(slope * (rows - height / 2)).astype(int) for slope in _SLOPES]
    agreement = np.array([votes.take(rows * width + (columns + shift).clip(0, width - 1)).mean(0) for shift in shifts])
    best = agreement.max(axis=0)
    best[:_NARROWEST] = best[-_NARROWEST:] = 0
    for _ in range(_MOST_LINES):
        column = int(best.argmax())
        if best[column] < _LEAST_AGREEMENT:
            return
        shift = shifts[int(agreement[:, column].argmax())]
        start = column - _REACH + shift
        strip = picture[rows, (start + np.arange(2 * _REACH)).clip(0, width - 1)]
        foot, signs, step = _examine(strip, tilted=bool(shift.any()))
        yield _Line(start[:, 0] + foot + 1, np.array([best[column], *signs], np.float32), step)
        best[max(column - 4, 0) : column + 5] = 0


def _examine(strip: Picture, tilted: bool) -> tuple[int, list[float], float]:
    """The last dark column of a strip that has a line down its middle, the line's signs, and its step in light."""
    grey = strip.mean(axis=2)
    rises = np.median(np.diff(grey, axis=1), axis=0)
    steepest = max(float(rises[_REACH - 1]), 1e-3)
    # A soft edge is partly exposed, so the band only starts at the foot of its ramp.
    foot, top = _REACH - 1, _REACH
    while foot > 3 and rises[foot - 1] > 0.15 * steepest:
        foot -= 1
    while top < 2 * _REACH - 4 and rises[top] > 0.15 * steepest:
        top += 1
    foot, top = foot - tilted, top + tilted

    def by_stretch(values: Picture) -> Picture:
        return np.median(values[: len(values) // _STRETCHES * _STRETCHES].reshape(_STRETCHES, -1, values.shape[1]), 1)

    steps = strip[:, top] - strip[:, foot]
    dark, bright = (srgb_to_linear(strip[:, column]).mean(axis=1, keepdims=True) for column in (foot, top))
    dark_detail, bright_detail = (side[2:] - side[:-2] for side in (dark, bright))
    weight = (np.abs(dark_detail) + np.abs(bright_detail) + 0.003) ** -2
    dark_roughness, bright_roughness = (np.abs(grey[:, at] - grey[:, at + 2]).mean() + 1e-3 for at in (foot - 2, top))
    signs = [
        tilted,
        top - foot,
        np.log(steepest),
        np.sqrt((steps.min(axis=1) < -0.02).mean()),
        np.tanh(by_stretch(steps).min() / 0.05),
        np.log(by_stretch(bright - dark).clip(1e-3)).std(),
        (weight * dark_detail * bright_detail).sum() / ((weight * dark_detail**2).sum() + 1e-3),
        np.log((np.abs(bright_detail).mean() + 1e-4) / (np.abs(dark_detail).mean() + 1e-4)),
        np.log(bright_roughness / dark_roughness),
        np.log(np.abs(np.r_[rises[:foot], rises[top:]]).max() + 1e-3),
    ]
    return foot, [float(sign) for sign in signs], max(float(np.median(bright - dark)), 0.0)
