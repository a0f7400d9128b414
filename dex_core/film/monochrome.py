"""Recognising black-and-white film that was scanned in colour."""

import numpy as np

from ..physics.arrays import Picture
from ..physics.colour import luminance
from ..resizing import resize

_SIDE = 64  # Small enough to average colour noise away.
_STRAY_COLOUR = 0.012
_FAINT_CAST = 0.03


def is_monochrome(picture: Picture, negative: bool) -> bool:
    """Whether colour follows from brightness alone.

    A negative may have any tint, since that is the lamp's or the base's. A toned print keeps its colour.
    """
    if picture.shape[2] == 1:
        return True
    pixels = resize(picture, (_SIDE, _SIDE)).reshape(-1, 3)
    grey = luminance(pixels)
    chroma = pixels - grey
    powers = np.vander((grey[:, 0] - grey.mean()) / (grey.std() + 1e-6), 4)
    stray = np.abs(chroma - powers @ np.linalg.lstsq(powers, chroma, rcond=None)[0])
    if negative:
        # Colour is faint on a negative, so it is judged against the picture's own contrast.
        return bool(np.percentile(stray.max(axis=1), 95) < 0.2 * grey.std())
    return bool(stray.max() < _STRAY_COLOUR and np.abs(chroma).max() < _FAINT_CAST)
