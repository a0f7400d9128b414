"""Fit the tiny network that tells a frame's gap or edge from a line in the scene.

    python -m training.fit_band PHOTOS

PHOTOS is the folder of training tars. Takes a few minutes on one core.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.cases import as_file, mix, partly_covered
from dex_core.film.borders import find_frame
from dex_core.physics.colour import luminance
from dex_core.physics.tone import SRGB, ToneCurve
from dex_core.separation.band_signs import WEIGHTS_FILE, possible_bands

from .photos import load_photos
from .weighing import fit_weights

PHOTO_COUNT = 2000
WIDTH = 12


def examples(photos: list[np.ndarray], rng: Generator) -> list[tuple[np.ndarray, bool]]:
    """The signs of each possible band in one new frame, and whether it is the true one."""
    first, second = (np.float32(1 / 255) * photos[index] for index in rng.choice(len(photos), 2, replace=False))
    band = np.zeros(first.shape[:2], bool)
    if rng.random() < 0.6:
        second, band = partly_covered(second, rng)
    tone = SRGB if rng.random() < 0.6 else ToneCurve(rng.uniform(1, 1.5), rng.uniform(0, 6))
    light = mix((first, second), rng.uniform(-1.5, 2.2), tone)
    shown = tone.to_display(luminance(light) if rng.random() < 0.2 else light)
    scan = as_file(shown, "JPEG" if rng.random() < 0.3 else "PNG").pixels
    overlaps = ((signs, (mask & band).sum() / (mask | band).sum()) for mask, signs in possible_bands(scan))
    return [(signs, overlap > 0.7) for signs, overlap in overlaps]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=5000)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    photos = load_photos(args.photos)[0][:PHOTO_COUNT].permute(0, 2, 3, 1).numpy()
    # A photo's own black border would be a true band under a false label.
    borderless = [photo for photo in photos if not find_frame(np.float32(1 / 255) * photo).margins]
    signs, answers = zip(*(example for _ in range(args.count) for example in examples(borderless, rng)), strict=True)
    fit_weights(np.stack(signs), np.array(answers), WIDTH, WEIGHTS_FILE)


if __name__ == "__main__":
    main()
