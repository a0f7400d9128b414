"""Highlights that a camera's sensor clipped. Green clips first, so white balance alone would leave them pink."""

import numpy as np

from ..physics.arrays import Picture

_NEARLY = 0.99


def restore_highlights(balanced: Picture, ceilings: np.ndarray) -> Picture:
    """Raises clipped channels to what the others show, which is exact for neutral light; all three give white.

    `balanced` is in the camera's own colours, and `ceilings` is where each of them clips.
    """
    clipped = balanced >= _NEARLY * ceilings
    blown = clipped[..., 1]  # Red or blue alone clips in a strong colour, of which the others tell nothing.
    pixels, clipped = balanced[blown], clipped[blown]
    red_blue = pixels[:, ::2]
    red_blue[:] = np.where(clipped[:, ::2], red_blue.max(axis=1, keepdims=True), red_blue)
    pixels[:, 1] = np.maximum(pixels[:, 1], red_blue.mean(axis=1))
    pixels[clipped.all(axis=1)] = 1
    restored = balanced.copy()
    restored[blown] = pixels
    return restored
