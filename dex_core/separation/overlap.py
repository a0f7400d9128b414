"""Partial overlaps: where one frame ends or has its gap, the film holds the other photograph alone.

Such a band starts at a straight line across the whole frame, along which the light only ever falls. A wall or a
horizon can do the same, so the first split must also have found one layer nearly empty there.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..physics.arrays import Picture
from ..physics.density import Density
from ..physics.measurement import Measurement
from ..physics.projection import render_pair
from ..resizing import resize
from ..result import SeparationResult, SingleBand
from .hints import mask_on_picture

Mask = NDArray[np.bool_]

_SLOPES = sorted(np.linspace(-0.04, 0.04, 17), key=abs)
_LEAST_AGREEMENT = 0.5
_MOST_LINES = 3
_NARROWEST = 3
_WIDEST = 0.8
_RIM = 5


class _Line(NamedTuple):
    dark_side: Mask
    agreement: float
    """1 if the light falls across it everywhere; 0 if it rises as often."""


def find_single_band(density: Density, start: SeparationResult) -> SingleBand | None:
    """`start` is a first split, at working size."""
    if not start.diagnostics.get("second_exposure_found", True):
        return None
    grey = resize(density.picture, start.layer_a.shape[:2]).mean(axis=2)
    parts = _parts(density, start)
    found = [
        (mask, empty)
        for mask, agreement in _candidates(grey)
        for empty in (0, 1)
        if _is_empty(parts[empty], parts[1 - empty], mask, agreement)
    ]
    if not found:
        return None
    mask, empty = max(found, key=lambda each: each[0].sum())
    return SingleBand(mask[..., None].astype(np.float32), 1 - empty)


def band_from_mask(density: Density, start: SeparationResult, mask: NDArray[np.float32]) -> SingleBand | None:
    """`mask` is HxW over all of `density.positive`, at any size, and 1 where painted. None if it is empty."""
    painted = mask_on_picture(mask, density, start.layer_a.shape[:2]) > 0.5
    if not painted.any():
        return None
    first, second = (part[painted].sum() for part in _parts(density, start))
    return SingleBand(painted[..., None].astype(np.float32), int(second > first))


def apply_band(density: Density, result: SeparationResult, band: SingleBand) -> SeparationResult:
    """Give all of the band's light to its own layer. `result` covers `density.picture`, at any size."""
    size = result.layer_a.shape[:2]
    measurement, inside = Measurement.of(density, size), resize(band.mask, size) > 0.5
    alone = measurement.total / result.balance.weights[band.layer]
    light_a, light_b = (
        np.where(inside, alone if index == band.layer else 0, light)
        for index, light in enumerate(measurement.lights(result.layers))
    )
    (layer_a, layer_b), balance = render_pair((light_a, light_b), density.tone, result.balance)
    guessed = result.guessed
    if guessed is not None:
        guessed = guessed * (1 - resize(band.mask, guessed.shape[:2]))
    diagnostics = {**result.diagnostics, "singly_exposed_share": round(float(inside.mean()), 3)}
    return replace(
        result, layer_a=layer_a, layer_b=layer_b, balance=balance, guessed=guessed, diagnostics=diagnostics, band=band
    )


def _parts(density: Density, result: SeparationResult) -> list[Picture]:
    """The light that each layer adds to the scan."""
    pairs = zip(result.balance.weights, result.layers, strict=True)
    return [weight * density.tone.to_light(layer).mean(axis=2) for weight, layer in pairs]


def _is_empty(part: Picture, other: Picture, band: Mask, agreement: float) -> bool:
    rim = ndimage.maximum_filter(band, 2 * _RIM + 1) & ~band
    inside = part[band].mean()
    return bool(inside < 0.15 * part[rim].mean() and inside < 0.15 * other[band].mean())


def _candidates(grey: Picture) -> Iterator[tuple[Mask, float]]:
    """Bands from a line to the frame's side, and between two lines, with the agreement along their weaker line."""
    for turned in (False, True):
        plane = grey.T if turned else grey
        dark_left = _lines(plane)
        dark_right = [_Line(line.dark_side[:, ::-1], line.agreement) for line in _lines(plane[:, ::-1])]
        gaps = [
            _Line(left.dark_side & right.dark_side, min(left.agreement, right.agreement))
            for left, right in product(dark_left, dark_right)
        ]
        for mask, agreement in dark_left + dark_right + gaps:
            if mask.sum(axis=1).min() >= _NARROWEST and mask.mean() <= _WIDEST:
                yield (mask.T if turned else mask), agreement


def _lines(grey: Picture) -> list[_Line]:
    """Nearly upright lines with less light on their left than on their right."""
    height, width = grey.shape
    rows, columns = np.arange(height)[:, None], np.arange(width)

    def levelled(plane: Picture, slope: float) -> Picture:
        return plane[rows, (columns + np.rint(slope * (rows - height / 2)).astype(int)).clip(0, width - 1)]

    def votes(reach: int) -> Picture:
        return np.tanh(
            (grey[:, (columns + reach - 1).clip(max=width - 1)] - grey[:, (columns - reach).clip(0)]) / 0.015
        )

    rising = (votes(1) + votes(2)) / 2
    agreement = np.array([levelled(rising, slope).mean(axis=0) for slope in _SLOPES])
    best, lines = agreement.max(axis=0), []
    for _ in range(_MOST_LINES):
        column = int(best.argmax())
        if best[column] < _LEAST_AGREEMENT:
            break
        slope = _SLOPES[int(agreement[:, column].argmax())]
        # A soft edge is partly exposed, so the band only starts at the foot of the ramp.
        rises = np.median(np.diff(levelled(grey, slope), axis=1, prepend=np.nan), axis=0)
        foot = column
        while foot > max(column - _RIM, 1) and rises[foot - 1] > 0.15 * rises[column]:
            foot -= 1
        lines.append(_Line(columns < foot + np.rint(slope * (rows - height / 2)), float(best[column])))
        best[max(column - _RIM, 0) : column + _RIM + 1] = 0
    return lines
