"""The wedges of border that an upright window around a tilted photograph takes in."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .arrays import Picture

Wedges = tuple[tuple[float, float], ...]
"""For the window's top, bottom, left and right: how deep the border reaches at that side's start and at its end."""


def mirror_into(picture: Picture, wedges: Wedges) -> None:
    """Fills the wedges with the photograph's reflection, so that no step takes them for part of an exposure."""
    # Twice, since at a corner the first reflection can be of the next wedge.
    for side, depths in 2 * list(_sides(picture, wedges)):
        rows, columns = _within(depths)
        side[rows, columns] = side[(2 * depths[columns] - 1 - rows).clip(None, len(side) - 1), columns]


def copy_into(picture: Picture, source: Picture, wedges: Wedges) -> None:
    for (side, depths), (original, _) in zip(_sides(picture, wedges), _sides(source, wedges), strict=True):
        within = _within(depths)
        side[within] = original[within]


def _sides(picture: Picture, wedges: Wedges) -> Iterator[tuple[Picture, NDArray[np.intp]]]:
    """Views that have each side on top, and the wedge's depth in each of their columns."""
    views = (side for turned in (picture, picture.swapaxes(0, 1)) for side in (turned, turned[::-1]))
    for side, ends in zip(views, wedges, strict=False):
        yield side, np.linspace(*ends, side.shape[1]).round().clip(0, len(side)).astype(np.intp)


def _within(depths: NDArray[np.intp]) -> tuple[NDArray[np.intp], ...]:
    return np.nonzero(np.arange(depths.max())[:, None] < depths)
