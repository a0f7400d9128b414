"""From the separator's chances for each column to bands with exact, straight and perhaps tilted edges."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..physics.arrays import Picture

_POSSIBLE, _SURE = 0.3, 0.6
_LEAST_AGREEMENT = 0.25
_NARROWEST = 4
_REACH = 8
_SLOPES = np.array(sorted(np.linspace(-0.03, 0.03, 13), key=abs))


def bands_of_columns(chances: NDArray[np.float32], picture: Picture) -> list[NDArray[np.bool_]]:
    """The nearly upright bands that one exposure missed. `chances` is `Look.alone_by_column`."""
    chance, grey = chances.sum(1), picture.mean(2)
    width, bands = len(chance), []
    for (run,) in ndimage.find_objects(ndimage.label(chance > _POSSIBLE)[0]):
        if chance[run].max() < _SURE:
            continue
        band = np.ones(grey.shape, bool)
        if run.stop < width:
            band &= _left_of_edge(grey, run.stop)
        if run.start > 0:
            band &= _left_of_edge(grey[:, ::-1], width - run.start)[:, ::-1]
        if band.sum(1).min() >= _NARROWEST and not band.all():
            bands.append(band)
    return bands


def _left_of_edge(grey: Picture, near: int) -> NDArray[np.bool_]:
    """Up to the line near that column at which the light rises in most rows. Nothing, if there is no such line."""
    height, width = grey.shape
    rows, places = np.arange(height)[:, None], near + np.arange(-2 * _REACH, 2 * _REACH)
    shifts = np.rint(_SLOPES[:, None, None] * (rows - height / 2)).astype(int)
    strips = grey[rows, (places + shifts).clip(0, width - 1)]
    rises = strips - np.roll(strips, 1, 2)
    wider = rises + np.roll(rises, 1, 2) + np.roll(rises, -1, 2)
    agreement = (np.tanh(rises / 0.03) + np.tanh(wider / 0.03)).mean(1)[:, _REACH:-_REACH] / 2
    slope, place = np.unravel_index(agreement.argmax(), agreement.shape)
    if agreement[slope, place] < _LEAST_AGREEMENT:
        return np.zeros(grey.shape, bool)
    # A soft edge is partly exposed, so the band ends at the foot of its ramp.
    usual, foot = np.median(rises[slope], 0), place + _REACH
    steep = usual > 0.15 * max(float(usual[foot]), 1e-3)
    while foot > 1 and steep[foot - 1]:
        foot -= 1
    return np.arange(width) < places[foot] + shifts[slope] - shifts[slope].any()
