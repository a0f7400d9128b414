"""From two shares of the scan's light to two pictures, for the methods that know nothing of normal exposure."""

import math

from ..physics.gains import MAX_STOPS, balance_from_stops
from ..physics.measurement import Measurement, Pair
from ..physics.projection import render_pair, settle_lights
from ..separation.result import SeparationResult


def result_from_parts(
    parts: Pair, measurement: Measurement, stops: float | None, method: str, candidate_id: str
) -> SeparationResult:
    """`parts` roughly add up to the total. Unless `stops` is known, both scenes are taken to be equally bright."""
    if stops is None:
        parts = max(parts, key=lambda part: part.mean()), min(parts[::-1], key=lambda part: part.mean())
        stops = min(math.log2((parts[0].mean() + 1e-9) / (parts[1].mean() + 1e-9)), MAX_STOPS)
    balance = balance_from_stops(stops)
    lights = parts[0] / balance.weights[0], parts[1] / balance.weights[1]
    lights = settle_lights((lights[0].clip(0, 1), lights[1].clip(0, 1)), measurement, balance)
    layers, balance = render_pair(lights, measurement.tone, balance)
    return SeparationResult(
        *layers, balance, method, candidate_id, {"sum_error": measurement.sum_error(layers, balance)}
    )
