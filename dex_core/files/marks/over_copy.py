"""Strokes over a copy of a picture. They are what differs from it, so its own reds and blues are no marks."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ...errors import DexError
from ...physics.arrays import Picture
from .matching import is_shifted, unpainted
from .strokes import (
    OTHER,
    Strokes,
    as_rgb,
    commonest_colour,
    distance,
    hue_of,
    largest,
    thinnest_paint,
    without_fringes,
)

_FAINTEST, _SURE = 0.04, 0.14
_NOISIEST = 0.05
_SAME_PAINT = 0.08
_MOST_PAINTS = 3


def strokes_over_copy(copy: Picture, originals: Sequence[Picture]) -> Strokes:
    ground, copy = as_rgb(unpainted(copy, originals)), as_rgb(copy)
    if is_shifted(copy, ground):
        raise DexError("it does not line up with the scan; a copy may be resized, but not trimmed or moved")
    change = distance(copy, ground)
    # Resizing, sharpening and JPEG move values about, but hardly beyond those of their neighbours.
    lowest, highest = ndimage.minimum_filter(ground, (3, 3, 1)), ndimage.maximum_filter(ground, (3, 3, 1))
    beyond = largest(np.maximum(copy - highest, lowest - copy))
    noise = float(np.quantile(change, 0.3))
    if noise > _NOISIEST:
        raise DexError("it differs from the scan all over, so the marks cannot be told; paint on an unedited copy")
    opacity, paint = thinnest_paint(copy, ground)
    smear = _colour_smear(ground)
    changed, sure = change > _FAINTEST + 2 * noise + smear / 2, beyond > _SURE + 4 * noise + smear
    sure &= ndimage.uniform_filter(sure.astype(np.float32), 5) > 0.15  # Not lone grains.
    if not sure.any():
        raise DexError("it is a copy of the scan with no marks to be seen; paint in a colour that stands out")

    hue, full = hue_of(paint), np.quantile(opacity[sure], 0.9)
    strength = opacity * (sure | ndimage.binary_opening(changed & (opacity > 0.35 * full), np.ones((3, 3))))
    for colour in _solid_paints(copy[sure]):
        # Where the scan has nearly this colour too, the change is slight and says little of the paint.
        solid = changed & (distance(copy, colour) < _SAME_PAINT)
        voted = np.bincount(hue[solid], opacity[solid] ** 2, minlength=3).argmax()
        hue[solid] = hue_of(colour) if voted == OTHER else voted
        strength[solid] = full
    strength = without_fringes(np.minimum(strength, full))
    labels, _ = ndimage.label(strength, np.ones((3, 3)))
    return Strokes(strength * np.isin(labels, np.unique(labels[sure])), hue)


def _colour_smear(ground: Picture) -> np.ndarray:
    """JPEG keeps colour coarsely, so it strays far where strong colours meet."""
    chroma = ground[..., ::2] - ground[..., 1:2]
    return ndimage.maximum_filter(distance(chroma, ndimage.uniform_filter(chroma, (5, 5, 1))), 5)


def _solid_paints(painted: np.ndarray) -> list[np.ndarray]:
    paints: list[np.ndarray] = []
    least = 0.1 * len(painted)
    while len(paints) < _MOST_PAINTS and len(painted):
        colour = commonest_colour(painted)
        apart = distance(painted, colour)
        if (apart < _SAME_PAINT / 2).sum() < least:
            break
        paints.append(colour)
        painted = painted[apart >= _SAME_PAINT]
    return paints
