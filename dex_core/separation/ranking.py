"""Ranking separations without the truth, by how much each pair looks like two unrelated photographs."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..physics.arrays import Picture
from ..physics.density import Density
from ..physics.detail import blur
from ..physics.measurement import Measurement
from ..resizing import resize, size_with_area
from ..result import SeparationResult

# In dB for each unit of a sign. `python -m benchmarks.fit_ranking PHOTOS` prints them.
WEIGHTS = {
    "shared_detail": -1.0,
    "shared_shapes": -1.0,
    "opposed_shapes": -1.0,
    "opposed_colours": -1.0,
    "coinciding_edges": -1.0,
    "invented_edges": -1.0,
    "lopsided": -1.0,
}
_PER_SUM_ERROR = -20.0
_NO_SEPARATION = -100.0
_TWINS = 0.995  # The correlation of their detail.
_FLAT = 0.02  # Of the other layer's detail.
_AREA = 128 * 128  # Signs depend on the size, and candidates come in several.


def rank_candidates(candidates: Iterable[SeparationResult], density: Density) -> list[SeparationResult]:
    """Best first, each with its `score` in `diagnostics`."""
    candidates = list(candidates)
    measured = {size: Measurement.of(density, size) for size in {each.layer_a.shape[:2] for each in candidates}}
    scores = [score_candidate(each, measured[each.layer_a.shape[:2]]) for each in candidates]
    ranked = sorted(zip(scores, candidates, strict=True), key=lambda scored: -scored[0])
    return [replace(each, diagnostics=each.diagnostics | {"score": round(score, 3)}) for score, each in ranked]


def score_candidate(candidate: SeparationResult, measurement: Measurement) -> float:
    """Higher is better; differences between candidates for one frame are roughly dB."""
    score = _PER_SUM_ERROR * measurement.sum_error(candidate.layers, candidate.balance)
    if candidate.diagnostics.get("second_exposure_found") is False:
        return score - _NO_SEPARATION  # Its empty layer is the right answer, and any split would be an invention.
    found = signs(candidate, measurement)
    score += sum(WEIGHTS[name] * value for name, value in found.items())
    # Both of these sum to the scan perfectly and invent nothing, yet they have separated nothing either.
    useless = found["shared_detail"] > _TWINS or found["lopsided"] > (1 - _FLAT) ** 2
    return score + _NO_SEPARATION * useless


def signs(candidate: SeparationResult, measurement: Measurement) -> dict[str, float]:
    """Each is near its least for two unrelated photographs, whatever their order."""
    size = size_with_area(measurement.total.shape[:2], _AREA, 1)
    pair = np.stack([resize(layer, size) for layer in candidate.layers])
    soft = blur(pair, 2)
    detail, shapes = pair - soft, soft - blur(soft, 24)
    colours = soft - soft.mean(-1, keepdims=True)
    busyness = np.sqrt((detail**2).mean(-1))
    amounts = busyness.mean((1, 2)) + 1e-9
    alike_shapes = _cosine(*shapes)

    # Where the layers' edges cancel in the sum, the scan gives no sign of them.
    parts = [w * light for w, light in zip(candidate.balance.weights, measurement.lights(soft), strict=True)]
    visibility = (parts[0] + parts[1] + 0.01) ** -0.5
    edge_a, edge_b = (np.stack(np.gradient(part, axis=(0, 1))) * visibility for part in parts)
    return {
        "shared_detail": _cosine(*detail),
        "shared_shapes": max(alike_shapes, 0) ** 2,
        "opposed_shapes": max(-alike_shapes, 0),
        "opposed_colours": max(-_cosine(*(colours - colours.mean((1, 2), keepdims=True))), 0),
        "coinciding_edges": _cosine(*busyness),
        "invented_edges": float(1 - abs(edge_a + edge_b).sum() / (abs(edge_a).sum() + abs(edge_b).sum() + 1e-9)),
        "lopsided": float(1 - amounts.min() / amounts.max()) ** 2,
    }


def _cosine(first: Picture, second: Picture) -> float:
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
