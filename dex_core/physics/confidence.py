"""Where the scan measures the total exposure, and where it only bounds it."""

import numpy as np
from numpy.typing import NDArray

from .arrays import Picture
from .density import Density

TOE = 0
"""Nothing but fog was recorded: the total is very small, and otherwise unknown."""
VALID = 1
SHOULDER = 2
"""The film or the scanner saturated: the total is at least what was read."""


def confidence_mask(density: Density, picture: Picture | None = None) -> NDArray[np.uint8]:
    """TOE, VALID or SHOULDER for each channel of each pixel of `density.picture`, or of a resized or cut `picture`."""
    values = density.picture if picture is None else picture
    mask = np.full(values.shape, VALID, np.uint8)
    mask[values <= density.toe] = TOE
    mask[values >= density.shoulder] = SHOULDER
    return mask
