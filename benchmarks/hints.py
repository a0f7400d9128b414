"""What brush marks are worth, painted well and badly: python -m benchmarks.hints CASES [--count 50]

CASES is a folder of cases or of photos, as for benchmarks.quality. The method is `fast`.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from dex_core import FilmOptions, Hints, SeparationOptions, measure_density, separate
from dex_core.separation.hints import Mask

from .cases import Case, load_cases
from .metrics import score_pair


def _dabs(mask: Mask, rng: Generator) -> list[Mask]:
    labels, count = ndimage.label(mask > 0.5)
    return [(labels == label + 1).astype(np.float32) for label in rng.permutation(count)]


def _loose(dab: Mask, rng: Generator) -> Mask:
    """Put down up to a dab's width away, and dragged a sixth of the frame in any direction."""
    side, angle = len(dab), rng.uniform(0, 2 * np.pi)
    start, drag = rng.uniform(-1, 1, 2) * side / 17, np.array([np.sin(angle), np.cos(angle)]) * side / 6
    return np.max([ndimage.shift(dab, start + along * drag, order=0) for along in np.linspace(-0.5, 0.5, 7)], 0)


def ways_of_painting(case: Case, rng: Generator) -> dict[str, Hints]:
    a, b = (_dabs(mask, rng) for mask in case.hints)

    def painted(*sides: list[Mask]) -> Hints:
        return Hints(*(np.max(dabs, 0) if dabs else None for dabs in sides))

    return {
        "none": Hints(),
        "one dab on each photo": painted(a[:1], b[:1]),
        "up to three on each": painted(a[:3], b[:3]),
        "up to six on each": painted(a, b),
        "the stronger photo only": painted(a, []),
        "the weaker photo only": painted([], b),
        "loose strokes": painted(*([_loose(dab, rng) for dab in dabs] for dabs in (a, b))),
        "one dab in the wrong mask": painted(a[1:], b + a[:1]) if len(a) > len(b) else painted(a + b[:1], b[1:]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--count", type=int, default=50)
    args = parser.parse_args()
    rng, rows = np.random.default_rng(0), defaultdict(list)
    for case in load_cases(args.cases, args.count, 256, "clean", 0):
        density = measure_density(case.scan, FilmOptions(curve="srgb"))
        unseparated = score_pair((case.mixture, case.mixture), case.truth, case.stops)["psnr"]
        for name, hints in ways_of_painting(case, rng).items():
            _, result = separate(density, SeparationOptions("fast", hints))
            score = score_pair(result.layers, case.truth, case.stops, ordered=result.marks is not None)
            rows[name].append((score["psnr"] - unseparated, score["ghost"]))
    print("| marks | dB over scan | ghost |\n|---|---|---|")
    for name, scores in rows.items():
        gain, ghost = np.mean(scores, 0)
        print(f"| {name} | {gain:+.2f} | {ghost:.2f} |")


if __name__ == "__main__":
    main()
