"""Ranking separations without the truth, by how much each pair looks like two unrelated photographs."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..physics.arrays import Picture
from ..physics.density import Density
from ..physics.detail import blur
from ..physics.measurement import Measurement
from ..resizing import resize, size_with_area
from ..separation.result import SeparationResult

# In dB for each unit of a sign, from `python -m benchmarks.fit_ranking PHOTOS --count 16 --dip-count 5`.
WEIGHTS = {
    "shared_detail": 0.0,
    "shared_shapes": -1.74,
    "opposed_colours": -1.49,
    "coinciding_edges": -11.72,
    "invented_edges": -17.02,
    "lopsided": 0.0,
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
    if candidate.is_single_photo:
        return score - _NO_SEPARATION  # Its empty layer is the right answer, and any split would be an invention.
    found = signs(candidate, measurement)
    score += sum(WEIGHTS[name] * value for name, value in found.items())
    # Both of these sum to the scan perfectly and invent nothing, yet they have separated nothing either.
    useless = found["shared_detail"] > _TWINS or found["lopsided"] > (1 - _FLAT) ** 2
    useless = useless or any(map(_is_veil, candidate.layers))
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

    parts = np.stack(measurement.lights(pair)) * np.reshape(candidate.balance.weights, (2, 1, 1, 1))
    return {
        "shared_detail": _cosine(*detail),
        "shared_shapes": max(_cosine(*shapes), 0) ** 2,
        "opposed_colours": max(-_cosine(*(colours - colours.mean((1, 2), keepdims=True))), 0),
        "coinciding_edges": _cosine(*busyness),
        "invented_edges": _cancelled(blur(parts, 1)),
        "lopsided": float(1 - amounts.min() / amounts.max()) ** 2,
    }


def _cancelled(parts: Picture) -> float:
    """The share of the layers' edges that cancel in the sum, so that the scan gives no sign of them."""
    edges = np.array(np.gradient(parts, axis=(1, 2))) * (parts.sum(0) + 0.01) ** -0.5
    return float(1 - abs(edges.sum(1)).sum() / (abs(edges).sum() + 1e-9))


def _is_veil(layer: Picture) -> bool:
    """Mostly one even tone. Black and white do not count: a moon at night is a photograph."""
    tone = np.median(layer, (0, 1))
    return bool(tone.max() > 0.08 and tone.min() < 0.95 and (abs(layer - tone).max(-1) < 0.004).mean() > 0.5)


def _cosine(first: Picture, second: Picture) -> float:
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
