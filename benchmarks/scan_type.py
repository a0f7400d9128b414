"""How often a scan is taken for the wrong type, for each look that has misled dex and for real scans.

    python -m benchmarks.scan_type PHOTOS [--count 100] [--positives FOLDER...] [--negatives FOLDER...]

Half of the frames are double exposures. The films are the data sheets' curves, which the judge was not trained on.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageOps

from dex_core.files.read import read_scan
from dex_core.files.scan import Scan
from dex_core.film.densitometry import measure_density
from dex_core.film.profiles import curve_names, load_profile
from dex_core.physics.arrays import Picture
from dex_core.physics.colour import linear_to_srgb, luminance, srgb_to_linear

Look = Callable[[Picture, Generator], Scan]
_NEGATIVE_FILMS = [film.curves for film in map(load_profile, curve_names()) if not film.reversal]


def _file(values: Picture, bits: int = 8) -> Scan:
    """An untagged file. More than 8 bits are stored in 16, unscaled."""
    samples = np.rint(values.clip(0, 1) * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)
    return Scan.from_array(samples, encoding=None)


def _film(light: Picture, rng: Generator, balanced: bool = False) -> Picture:
    """Transmittance, of a stock with as many dyes as `light` has channels."""
    films = [curves for curves in _NEGATIVE_FILMS if len(curves) == light.shape[2]]
    log_light = np.log10(light + 1e-4) + rng.uniform(1.5, 2.4)
    curves = films[rng.integers(len(films))]
    density = [curve.density(log_light[..., dye]) - balanced * curve.base for dye, curve in enumerate(curves)]
    return 10 ** -(np.stack(density, axis=-1) + rng.normal(0, 0.006, light.shape))


def _bright(film: Picture, rng: Generator) -> Picture:
    return linear_to_srgb(film / film.max() * rng.uniform(0.7, 0.95))


def _levelled(film: Picture) -> Picture:
    shown = linear_to_srgb(film)
    return (shown - shown.min(axis=(0, 1))) / np.ptp(shown, axis=(0, 1))


def _flat(light: Picture, rng: Generator) -> Picture:
    return rng.uniform(0.05, 0.25) + rng.uniform(0.5, 0.7) * linear_to_srgb(light)


def _redscale(light: Picture, rng: Generator) -> Picture:
    lifted = srgb_to_linear(rng.uniform(0.03, 0.12) + 0.88 * linear_to_srgb(light))
    return linear_to_srgb(lifted * [1, rng.uniform(0.3, 0.55), rng.uniform(0.04, 0.2)])


POSITIVES: dict[str, Look] = {
    "colour": lambda light, rng: _file(linear_to_srgb(light)),
    "grey": lambda light, rng: _file(linear_to_srgb(luminance(light))),
    "redscale": lambda light, rng: _file(_redscale(light, rng)),
    "flat grey, 16 bits": lambda light, rng: _file(_flat(luminance(light), rng), 16),
    "washed out": lambda light, rng: _file(linear_to_srgb(light * rng.uniform(2, 4) + 0.08)),
    "washed-out grey": lambda light, rng: _file(linear_to_srgb(luminance(light) * rng.uniform(2, 4) + 0.08)),
    "12 bits in 16": lambda light, rng: _file(linear_to_srgb(light), 12),
}
NEGATIVES: dict[str, Look] = {
    "colour, linear": lambda light, rng: _file(_film(light, rng), 16),
    "grey, linear": lambda light, rng: _file(_film(luminance(light), rng), 16),
    "colour, 8 bits": lambda light, rng: _file(_bright(_film(light, rng), rng)),
    "grey, 8 bits": lambda light, rng: _file(_bright(_film(luminance(light), rng), rng)),
    "balanced on the base": lambda light, rng: _file(linear_to_srgb(0.9 * _film(light, rng, balanced=True))),
    "auto-levelled": lambda light, rng: _file(_levelled(_film(light, rng))),
    "auto-levelled grey": lambda light, rng: _file(_levelled(_film(luminance(light), rng))),
    "12 bits in 16": lambda light, rng: _file(_film(light, rng), 12),
}


def simulated(photos: list[Path], look: Look, count: int, rng: Generator) -> Iterator[Scan]:
    for index in range(count):
        pair = (Image.open(photos[drawn]).convert("RGB") for drawn in rng.choice(len(photos), 2, replace=False))
        first, second = (
            srgb_to_linear(np.asarray(ImageOps.fit(photo, (384, 256)), np.float32) / 255) for photo in pair
        )
        weight = index % 2 * 2 ** -rng.uniform(0, 2)
        yield look((first + weight * second) / (1 + weight), rng)


def _row(name: str, scans: Iterable[Scan], scan_type: str) -> str:
    verdicts = [measure_density(scan).assumed for scan in scans]
    wrong = np.array([assumed["scan_type"] != scan_type for assumed in verdicts])
    doubted = np.array([assumed.get("scan_type_in_doubt", False) for assumed in verdicts])
    counts = len(wrong), wrong.sum(), (wrong & ~doubted).sum(), doubted.sum()
    return f"| {scan_type}: {name} | {' | '.join(map(str, counts))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--positives", type=Path, nargs="*", default=[])
    parser.add_argument("--negatives", type=Path, nargs="*", default=[])
    args = parser.parse_args()
    photos, rng = sorted(args.photos.glob("*.jpg")), np.random.default_rng(0)
    print("| Look | Scans | Wrong | Wrong, and not called doubtful | Called doubtful |\n|---|---|---|---|---|")
    for scan_type, looks, folders in (("positive", POSITIVES, args.positives), ("negative", NEGATIVES, args.negatives)):
        for name, look in looks.items():
            print(_row(name, simulated(photos, look, args.count, rng), scan_type), flush=True)
        for folder in folders:
            print(_row(folder.name, map(read_scan, sorted(folder.iterdir())), scan_type), flush=True)


if __name__ == "__main__":
    main()
