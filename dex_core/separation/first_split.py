"""From the separator's first looks to two pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from ..physics.arrays import Picture
from ..physics.balance import Balance
from ..physics.brightness import white_level
from ..physics.density import Density
from ..physics.gains import balance_from_stops
from ..physics.measurement import Measurement
from .frame import Look
from .order import is_swapped
from .result import SeparationResult

_SURELY_SINGLE = {128**2: 2.5, 224**2: 0.7}
"""Log odds, by area. Missing a second photo is the worse mistake, and in a small scan it is easily overlooked."""


def agreed_look(looks: Sequence[Look], working: Density, named: bool, stops: float | None) -> Look:
    """Their mean. Unless marks have `named` the layers, a is the stronger, or the weaker if `stops` is negative."""
    if named:
        return Look.mean(looks)
    light = working.tone.to_light(working.picture)

    def shown(look: Look) -> tuple[Picture, Picture]:
        a, b = np.sqrt(look.share * light), np.sqrt((1 - look.share) * light)
        return a / a.mean(), b / b.mean()

    look = Look.mean([each.swapped() if is_swapped(shown(each), shown(looks[0])) else each for each in looks])
    a_is_weaker = _balance(look, light).stops < 0
    return look.swapped() if a_is_weaker != (stops is not None and stops < 0) else look


def double_chance(look: Look) -> float:
    """Below a half, the frame counts as a single photo."""
    enough = np.interp(look.guessed.size, list(_SURELY_SINGLE), list(_SURELY_SINGLE.values()))
    return float(expit(enough - look.single_odds))


def split_by(look: Look, working: Density, stops: float | None) -> SeparationResult:
    measurement = Measurement.of(working)
    balance = _balance(look, measurement.total)
    if stops is not None:
        balance = balance_from_stops(stops, sum(balance.weights))
    layer_a, layer_b = (
        working.tone.to_display(share * measurement.total / weight).clip(0, 1)
        for share, weight in zip((look.share, 1 - look.share), balance.weights, strict=True)
    )
    diagnostics = {
        "sum_error": measurement.sum_error((layer_a, layer_b), balance),
        "single_exposure_chance": round(1 - double_chance(look), 3),
        "negative_chance": round(float(expit(look.negative_odds)), 3),
    }
    result = SeparationResult(layer_a, layer_b, balance, "one_pass", "one_pass", diagnostics, look.guessed)
    return replace(result, second_exposure_found=True)


def _balance(look: Look, light: Picture) -> Balance:
    """No layer is brightened so far that it clips."""
    whites = white_level(look.share * light), white_level((1 - look.share) * light)
    return Balance.from_weights(*map(max, look.weights, whites))
