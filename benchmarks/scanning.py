"""The figures in docs/scanning.md: negatives, ordinary photos, partial overlaps, and separating with a known photo.

python -m benchmarks.scanning PHOTOS [--parts film single band known] [--count 50]

For the part `real`, PHOTOS holds real film scans.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from dex_core.files.read import read_scan
from dex_core.files.scan import Scan
from dex_core.film.densitometry import measure_density
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.pipeline import SeparationOptions, separate

from .cases import TIERS, Case, as_file, load_cases, mixed, partly_covered
from .metrics import psnr

_SIZE = 256
_PARTS = ("film", "single", "band", "known")


def film(cases: Iterable[Case], negative: bool) -> str:
    pairs = [(case, measure_density(case.scan)) for case in cases]
    right = sum((density.assumed["scan_type"] == "negative") == negative for _, density in pairs)
    whole = sum(density.picture.shape == density.positive.shape for _, density in pairs)
    text = f"type right in {right}, whole frame kept in {whole}"
    return (
        f"{text}; positive {_summary([psnr(d.positive, case.mixture) for case, d in pairs], 30)}" if negative else text
    )


def _taken_for_single(scan: Scan) -> bool:
    return separate(measure_density(scan), SeparationOptions("fast"))[1].is_single_photo


def single(cases: list[Case]) -> str:
    whole = sum(_taken_for_single(as_file(photo, "PNG")) for case in cases for photo in case.truth)
    missed = sum(_taken_for_single(case.scan) for case in cases)
    return f"{whole} of {2 * len(cases)} photos came back whole; so did {missed} of {len(cases)} double exposures"


def real_singles(folder: Path, count: int, rng: Generator) -> str:
    """Ordinary photos on real film, and lab scans of double exposures that are mixed from them."""
    paths = sorted(folder.glob("*.jpg"))
    singles = (read_scan(paths[index]) for index in rng.permutation(len(paths))[:count])
    doubles = (case.scan for case in load_cases(folder, count, _SIZE, "lab", 0))
    whole, missed = (sum(map(_taken_for_single, scans)) for scans in (singles, doubles))
    return f"{whole} of {count} came back whole; so did {missed} of {count} double exposures of them"


def band(cases: Iterable[Case], rng: Generator) -> str:
    scores: dict[str, list[float]] = {"found": [], "missed": [], "marked": []}
    false_alarms = 0
    for case in cases:
        photos, cut = list(case.truth), int(rng.random() < 0.7)
        photos[cut], inside = partly_covered(photos[cut], rng)
        picture, alone = mixed(photos, case.stops), photos[1 - cut]
        density = measure_density(as_file(picture, "PNG"))
        for mask in (None, inside.astype(np.float32)):
            _, result = separate(density, SeparationOptions("fast", single=mask))
            kind = "marked" if mask is not None else "found" if result.alone is not None else "missed"
            scores[kind].append(max(psnr(layer[inside], alone[inside]) for layer in result.layers))
        false_alarms += separate(measure_density(case.scan), SeparationOptions("fast"))[1].alone is not None
    kinds = (f"{kind} in {len(each)}: {_summary(each, 30)}" for kind, each in scores.items() if each)
    return f"{'; '.join(kinds)}; found on {false_alarms} of the same pairs overlapping fully"


def known(cases: Iterable[Case], rng: Generator) -> str:
    scores = []
    for case in cases:
        angle, middle = np.radians(rng.uniform(-2.5, 2.5)), np.array([_SIZE / 2, _SIZE / 2, 0])
        matrix = np.eye(3)
        matrix[:2, :2] = rng.uniform(0.96, 1.04) * (
            np.cos(angle) * np.eye(2) + np.sin(angle) * np.array([[0, -1], [1, 0]])
        )
        offset = middle - matrix @ middle + [*rng.uniform(-6, 6, 2), 0]
        copy = ndimage.affine_transform(case.truth[0], matrix, offset, mode="nearest").clip(0, 1)
        copy = as_file(linear_to_srgb(srgb_to_linear(copy) * 2 ** rng.uniform(-1, 0.3)), "PNG").to_srgb()
        _, result = separate(measure_density(case.scan), SeparationOptions(known=copy))
        scores.append(psnr(result.layer_b, case.truth[1]))
    return f"layer b {_summary(scores, 28)}"


def _summary(scores: list[float], bar: int) -> str:
    return (
        f"median {np.median(scores):.1f} dB, lowest {min(scores):.1f}, {sum(s >= bar for s in scores)} at {bar} or more"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--parts", nargs="+", choices=(*_PARTS, "real"), default=_PARTS)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if "real" in args.parts:
        print(f"real: {real_singles(args.photos, args.count, np.random.default_rng(args.seed))}")
    for tier in TIERS:
        cases = list(load_cases(args.photos, args.count, _SIZE, tier, args.seed))
        if "film" in args.parts:
            print(f"film, {tier}: {film(cases, tier == 'negative')}")
        if "single" in args.parts and tier != "lab":
            print(f"single, {tier}: {single(cases)}")
        if "band" in args.parts and tier == "clean":
            print(f"band, {tier}: {band(cases, np.random.default_rng(args.seed))}")
        if "known" in args.parts:
            print(f"known, {tier}: {known(cases, np.random.default_rng(args.seed))}")


if __name__ == "__main__":
    main()
