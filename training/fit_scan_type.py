"""Fit the tiny network that tells negatives from positives.

    python -m training.fit_scan_type PHOTOS

PHOTOS is the folder of training tars. Takes a few minutes on one core.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from dex_core.film.polarity import PRIOR_ODDS, WEIGHTS_FILE, describe
from dex_core.film.profiles import curve_names, load_profile
from dex_core.physics.arrays import Picture
from dex_core.physics.colour import linear_to_srgb, luminance, srgb_to_linear
from dex_core.physics.tone import ToneCurve
from dex_core.weighing import log_odds

from .photos import load_photos
from .weighing import fit_weights

NEGATIVE_FILMS = [film for film in map(load_profile, curve_names()) if not film.reversal]
WIDTH = 32


def exposure(photos: np.ndarray, rng: Generator) -> Picture:
    """The light of one photo or two, with white near 1."""
    light = np.zeros((1, 1, 1), np.float32)
    for stops in (0, rng.uniform(0, 3))[: 1 + (rng.random() < 0.75)]:
        top, left = rng.integers(0, 65, 2)
        crop = photos[rng.integers(len(photos)), top : top + 192, left : left + 192].astype(np.float32)
        view = (crop[::2, ::2] + crop[1::2, ::2] + crop[::2, 1::2] + crop[1::2, 1::2]) / (4 * 255)
        light = light + 2**-stops * srgb_to_linear(view)
    return light / max(light.max(), 0.5)


def positive(light: Picture, worn_chance: float, rng: Generator) -> Picture:
    """As a lab, a camera or an old print shows it."""
    if rng.random() < 0.35:
        light = luminance(light)
    if rng.random() < 0.3:
        light = light * 2 ** rng.uniform(-2.5 if rng.random() < 2 * worn_chance else -1, 0.7)
    shown = linear_to_srgb(light)
    if rng.random() < 0.5:
        shown = ToneCurve(rng.uniform(0.9, 1.6), rng.uniform(0, 4)).to_display(light)
    if rng.random() < worn_chance:  # Faded, toned or scanned flat.
        warmth = rng.uniform(-0.3, 1) * np.array([1, rng.uniform(-0.3, 0.3), -1]) if rng.random() < 0.7 else 0
        black = (rng.uniform(0, 0.22) * (1 + 0.5 * warmth)) * np.ones(1)
        white = rng.uniform(0.8, 1) + 0.08 * (warmth - np.max(warmth))
        shown = black + (white - black) * shown.clip(0, 1) ** (1 - 0.15 * warmth)
    return shown


def negative(light: Picture, linear: bool, rng: Generator) -> Picture:
    """As a scanner or a camera on a light table sees it."""
    grey = rng.random() < 0.5
    films = [film for film in NEGATIVE_FILMS if (len(film.curves) == 1) == grey]
    curves = films[rng.integers(len(films))].curves
    light = luminance(light) if grey else light * np.exp(rng.normal(0, 0.2, 3))
    if rng.random() < 0.5:  # A scene has brighter highlights than its photo shows.
        light = light / (1.05 - light / light.max() * rng.uniform(0.3, 1))
    log_light = np.log10(light + 10 ** rng.uniform(-4, -2)) + rng.uniform(0.8, 2.6)
    if rng.random() < 0.15:  # At night most of the film stays clear, and the lamps are far above the rest.
        log_light = (log_light - np.median(log_light)) * rng.uniform(1, 1.8) + rng.uniform(-0.5, 0.6)
    density = np.stack([curve.density(log_light[..., index]) for index, curve in enumerate(curves)], axis=-1)
    base = np.array([curve.base for curve in curves])
    above_base = (density - base) * np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.06, len(curves)))
    if rng.random() < 0.6:  # The exposure was set for the film, and perhaps the white balance too.
        base = (base - base.min()) * (rng.uniform(0, 1) if rng.random() < 0.35 else 1) + rng.uniform(0.02, 0.5)
    if rng.random() < 0.3:
        base = base + np.abs(rng.normal(0, 0.12, 3)) + np.array([0, 0.1, 1]) * rng.exponential(0.2)
    transmittance = 10 ** -(above_base + base) + rng.uniform(0, 0.002)
    if linear:
        return transmittance
    if rng.random() < 0.5:  # A camera's colour matrix makes far more of the dyes' colour than a densitometer does.
        shade = luminance(transmittance)
        transmittance = (shade + rng.uniform(1, 1.3) * (transmittance - shade)).clip(1e-3, None)
        dyes = np.log(transmittance) - np.log(shade)
        transmittance = transmittance * np.exp(rng.uniform(0, 1.2) * (dyes - np.median(dyes, axis=(0, 1))))
    camera = ToneCurve(rng.uniform(1, 1.4), rng.uniform(0, 3)) if rng.random() < 0.4 else ToneCurve()
    return camera.to_display(transmittance)


def examples(photos: torch.Tensor, count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Signs, and whether each came from a negative."""
    pixels = photos.permute(0, 2, 3, 1).numpy()
    signs, labels = [], rng.random(count) < 0.5
    for is_negative in labels:
        maybe_linear, light = rng.random() < 0.5, exposure(pixels, rng)
        linear = rng.random() < (0.9 if maybe_linear else 0.1)
        scan = negative(light, linear, rng) if is_negative else positive(light, 0.1 if maybe_linear else 0.2, rng)
        scan = scan + rng.normal(0, rng.uniform(0, 0.006), scan.shape) * np.sqrt(scan.clip(0, 1))
        signs.append(describe(scan.clip(0, 1).astype(np.float32), maybe_linear))
    return np.stack(signs), labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=60000)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    training, held_out = load_photos(args.photos)
    fit_weights(*examples(training, args.count, rng), WIDTH, WEIGHTS_FILE)

    signs, labels = examples(held_out, args.count // 10, rng)
    odds = np.array([log_odds(WEIGHTS_FILE, each) for each in signs])
    for maybe_linear, prior in PRIOR_ODDS.items():
        kind, wrong = signs[:, 0] == maybe_linear, (odds + prior > 0) != labels
        inverted, missed = wrong[kind & ~labels].mean(), wrong[kind & labels].mean()
        print(f"{maybe_linear=}: positives inverted {inverted:.2%}, negatives missed {missed:.2%}")


if __name__ == "__main__":
    main()
