"""Fit the weights in dex_core/candidates/ranking.py. Use photos that no network was trained or is judged on.

    python -m benchmarks.fit_ranking PHOTOS [--count 40] [--dip-count 10]

benchmarks.quality measures how well the ranking then picks.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import nnls

from dex_core.candidates.ranking import WEIGHTS, signs
from dex_core.film.densitometry import measure_density
from dex_core.film.options import FilmOptions
from dex_core.physics.gains import balance_from_stops
from dex_core.physics.measurement import Measurement
from dex_core.physics.projection import settle_pair
from dex_core.pipeline import generate_candidates
from dex_core.resizing import resize
from dex_core.separation.result import SeparationResult

from .cases import Case, load_cases
from .metrics import psnr

_MOST_GAIN = 15.0  # dB over the scan. Nearly perfect pairs would otherwise dominate the fit.


def spoilt_truths(case: Case, measurement: Measurement, random: np.random.Generator) -> list[SeparationResult]:
    """Ghosted, partly swapped, blotched and tinted, so that the weights also hold for methods yet to come."""
    truth, balance = np.stack(case.truth), balance_from_stops(case.stops)

    def field(width: float, channels: int) -> np.ndarray:
        noise = gaussian_filter(random.standard_normal((*truth.shape[1:3], channels), np.float32), (width, width, 0))
        return noise / noise.std()

    opposite = np.array([1, -1], np.float32).reshape(2, 1, 1, 1)
    ghosted = case.mixture + random.uniform(0.2, 0.7) * (truth - case.mixture)
    pairs = [
        ghosted,
        np.where(field(24, 1) > random.uniform(0, 1), ghosted[::-1], ghosted),
        ghosted + opposite * random.uniform(0.05, 0.2) * field(random.uniform(3, 12), 1),
        ghosted + opposite * random.uniform(0.05, 0.2) * field(16, 3),
        np.stack([case.mixture, gaussian_filter(ghosted[1], (6, 6, 0))]),
    ]
    settled = (settle_pair((pair[0], pair[1]), measurement, balance) for pair in pairs)
    return [SeparationResult(*layers, balance, "spoilt", "spoilt") for layers, balance in settled]


def gain(candidate: SeparationResult, case: Case, measurement: Measurement) -> float:
    """dB over the scan, in the better order."""
    layer_a, layer_b = (resize(layer, case.mixture.shape[:2]) for layer in candidate.layers)
    layers, _ = settle_pair((layer_a, layer_b), measurement, candidate.balance)
    best = max(sum(map(psnr, order, case.truth)) for order in (layers, layers[::-1]))
    return min((best - sum(psnr(case.mixture, photo) for photo in case.truth)) / 2, _MOST_GAIN)


def fit(tables: list[np.ndarray]) -> dict[str, float]:
    """Each table has a row for each candidate for one frame: its signs, then its gain. No sign may count as a merit."""
    rows = np.concatenate([table - table.mean(0) for table in tables])
    penalties, _ = nnls(rows[:, :-1], -rows[:, -1])
    return {name: round(-float(penalty), 2) for name, penalty in zip(WEIGHTS, penalties, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--dip-count", type=int, default=10)
    args = parser.parse_args()
    random, tables = np.random.default_rng(0), []
    for index, case in enumerate(load_cases(args.photos, args.count, 256, "clean", 0)):
        density = measure_density(case.scan, FilmOptions("positive", "srgb", border="none", colour="colour"))
        candidates = generate_candidates(density, include_guided=True, include_dip=index < args.dip_count)
        measurement = Measurement.of(density)
        candidates += spoilt_truths(case, measurement, random)
        rows = [
            [*signs(each, Measurement.of(density, each.layer_a.shape[:2])).values(), gain(each, case, measurement)]
            for each in candidates
            if not each.is_single_photo
        ]
        tables.append(np.array(rows))
    print(fit(tables))


if __name__ == "__main__":
    main()
