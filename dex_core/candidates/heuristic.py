"""The cheapest candidate: strong edges go to one layer and faint ones to the other. It needs no network."""

import numpy as np
from scipy.fft import dctn, idctn

from ..physics.arrays import Picture
from ..physics.density import Density
from ..physics.detail import blur
from ..physics.gains import balance_from_stops
from ..physics.measurement import Measurement
from ..resizing import size_with_area
from ..separation.result import SeparationResult
from .parts import result_from_parts

_AREA = 256 * 256
_USUAL_STOPS = 0.7
_SORTING = 0.5
"""How far an edge's share may leave the overall balance. Strength is only weak evidence of whose edge it is."""
_REACH = 24
"""Pixels over which an edge's effect fades, so that one wrong edge does not tint the whole frame."""


def split_heuristically(density: Density, stops: float | None = None) -> SeparationResult:
    measurement = Measurement.of(density, size_with_area(density.picture.shape[:2], _AREA, 16))
    total = measurement.total
    share = balance_from_stops(_USUAL_STOPS if stops is None else stops).weights[0]

    log_total = np.log(total + 0.01)
    down, across = (
        np.diff(log_total, axis=0, append=log_total[-1:]),
        np.diff(log_total, axis=1, append=log_total[:, -1:]),
    )
    strength = blur((down**2 + across**2).mean(-1, keepdims=True), 4)
    lean = (strength - strength.mean()) / (strength + strength.mean() + 1e-12)
    lean = lean if share >= 0.5 else -lean
    log_odds = np.log(share / (1 - share)) + 2 * _SORTING * _integrate(lean * down, lean * across)

    part_a = (total / (1 + np.exp(-log_odds))).astype(np.float32)
    return result_from_parts((part_a, total - part_a), measurement, stops, "heuristic", "heuristic")


def _integrate(down: Picture, across: Picture) -> Picture:
    """The picture whose differences are nearest to these, and which fades to 0 away from them (screened Poisson)."""
    divergence = np.diff(down, axis=0, prepend=0) + np.diff(across, axis=1, prepend=0)
    rows, columns = (2 - 2 * np.cos(np.pi * np.arange(side) / side) for side in down.shape[:2])
    stiffness = (rows[:, None] + columns + _REACH**-2)[..., None]
    return idctn(-dctn(divergence, axes=(0, 1)) / stiffness, axes=(0, 1))
