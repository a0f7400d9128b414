"""Recognising black-and-white film that was scanned in colour. In doubt it is colour, which loses nothing."""

import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from numpy.typing import NDArray

from ..physics.arrays import Picture
from ..physics.colour import luminance
from ..resizing import resize

_STRAY_COLOUR = 0.012
_FAINT_CAST = 0.03
_STRAY_DYE = 0.035  # Of the picture's own contrast, since colour is faint on a negative.
_MASKED = 0.72  # Green over red, in sRGB values. An orange mask lies below this, and a yellow lamp above.
_STARVED = 0.35  # Of the brightest channel.


def is_monochrome(picture: Picture, negative: bool) -> bool:
    """Whether colour follows from brightness alone. `picture` is in sRGB."""
    if picture.shape[2] == 1:
        return True
    return _has_one_dye(picture) if negative else _is_untoned_grey(picture)


def _is_untoned_grey(picture: Picture) -> bool:
    pixels = resize(picture, (64, 64)).reshape(-1, 3)  # Small enough to average colour noise away.
    grey = luminance(pixels)
    chroma = pixels - grey
    stray = _unexplained(chroma, np.vander(_standardised(grey[:, 0]), 4))
    return bool(stray.max() < _STRAY_COLOUR and np.abs(chroma).max() < _FAINT_CAST)


def _has_one_dye(picture: Picture) -> bool:
    """No orange mask, and no colour but the lamp's or the base's, which may drift across the frame."""
    side = 32
    pixels = resize(picture, (side, side)).reshape(-1, 3)
    red, green, blue = tint = np.median(pixels, axis=0) + 1e-6
    if blue < green < _MASKED * red:
        return False
    grey = pixels @ (tint / tint.sum())
    rows, columns = np.indices((side, side)).reshape(2, -1) / side - 0.5
    drift, shade = polyvander2d(rows, columns, [2, 2]), _standardised(grey)
    stray = _unexplained(pixels, np.hstack([np.vander(shade, 5), drift, drift * shade[:, None]]))
    # A strongly coloured lamp leaves one channel little but noise, and a camera bends the other two.
    lit = tint > _STARVED * tint.max()
    allowed = _STRAY_DYE * grey.std() * (1 if lit.all() else 1.7)
    usual, worst = np.percentile(stray[:, lit], [98, 100], axis=0).max(axis=1)
    return bool(lit.sum() > 1 and usual < allowed and worst < 4 * allowed)


def _standardised(values: NDArray[np.floating]) -> NDArray[np.floating]:
    return (values - values.mean()) / (values.std() + 1e-6)


def _unexplained(values: NDArray[np.floating], causes: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.abs(values - causes @ np.linalg.lstsq(causes, values, rcond=None)[0])
