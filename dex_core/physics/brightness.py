"""How far a layer can be brightened."""

import numpy as np

from .arrays import Picture

_CLIPPED = 0.001
_SAMPLES = 256 * 256


def white_level(light: Picture) -> float:
    """The light to show as white, so that only a few glints clip."""
    step = max(1, round((light.shape[0] * light.shape[1] / _SAMPLES) ** 0.5))
    return float(np.quantile(light[::step, ::step], 1 - _CLIPPED))
