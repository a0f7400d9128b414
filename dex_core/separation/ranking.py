"""Ranking separations without the truth."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..physics.density import Density
from ..physics.detail import blur
from ..physics.measurement import Measurement
from ..result import SeparationResult


def rank_candidates(candidates: Iterable[SeparationResult], density: Density) -> list[SeparationResult]:
    """Best first, each with its `score` in `diagnostics`."""
    scored = [
        replace(
            c, diagnostics=c.diagnostics | {"score": score_candidate(c, Measurement.of(density, c.layer_a.shape[:2]))}
        )
        for c in candidates
    ]
    return sorted(scored, key=lambda candidate: -candidate.diagnostics["score"])


def score_candidate(candidate: SeparationResult, measurement: Measurement) -> float:
    """Higher is better."""
    a, b = (layer - blur(layer, 4) for layer in candidate.layers)
    energy_a, energy_b = float((a * a).mean()) + 1e-9, float((b * b).mean()) + 1e-9
    shared = abs(float((a * b).mean())) / (energy_a * energy_b) ** 0.5
    flat = float(np.exp(-20 * min(energy_a, energy_b) / max(energy_a, energy_b)))
    return -shared - flat - 5 * measurement.sum_error(candidate.layers, candidate.balance)
