"""Small pictures of film as all sorts of labs and scanners deliver it, for the judge of negatives."""

import numpy as np
from numpy.random import Generator
from PIL import Image

from dex_core.physics.arrays import Picture
from dex_core.physics.colour import linear_to_srgb, luminance, srgb_to_linear

_LIGHT = srgb_to_linear(np.linspace(0, 1, 256, dtype=np.float32))


def _log_between(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _scatter(rng: Generator, spread: float, like: Picture) -> Picture:
    """A factor near 1 for each channel."""
    return np.exp(rng.normal(0, spread, like.shape[2])).astype(np.float32)


def _warm(rng: Generator) -> Picture:
    """How much of each channel an orange filter takes."""
    return np.array([0, rng.uniform(0.3, 0.75), 1], np.float32)


def _saturated(picture: Picture, amount: float) -> Picture:
    grey = luminance(picture)
    return grey + amount * (picture - grey)


def _view(photos: np.ndarray, side: int, rng: Generator) -> Picture:
    photo = Image.fromarray(photos[rng.integers(len(photos))])
    extent = rng.uniform(max(side, photo.width / 2), 1.3 * photo.width)
    width, height = (extent * np.exp(rng.normal(0, 0.1, 2))).clip(None, photo.width)
    left, top = rng.uniform(0, photo.width - width), rng.uniform(0, photo.height - height)
    view = np.asarray(photo.resize((side, side), Image.Resampling.BICUBIC, (left, top, left + width, top + height)))
    return _LIGHT[np.rot90(view[:, :: rng.choice([-1, 1])], int(rng.integers(4)) * (rng.random() < 0.4))]


def exposure(photos: np.ndarray, side: int, grey: bool, rng: Generator) -> Picture:
    """The light of one photo or two, with white near 1. `photos` are square and 8-bit."""
    views = [_view(photos, side, rng) for _ in range(rng.integers(1, 3))]
    if rng.random() < 0.5:  # A scene has brighter highlights than its photo shows.
        views = [(view / (1 - rng.uniform(0, 0.85) * view)).astype(np.float32) for view in views]
    light = views[0]
    if len(views) == 2:
        if rng.random() < 0.1:  # One frame ends halfway.
            views[rng.integers(2)][:, rng.integers(side) :][:, : rng.integers(2, side)] = 0
        light = views[0] + 2 ** -abs(rng.normal(0, 1.5)) * views[1]
    if grey:
        light = light @ rng.dirichlet([3, 6, 2]).astype(np.float32)[:, None]
    elif rng.random() < 0.25:
        light = _saturated(light, rng.uniform(0.15, 1))
    if rng.random() < 0.25:
        radius = np.linspace(-1, 1, side, dtype=np.float32) ** 2
        light = light * np.exp(-rng.uniform(0, 0.6) * (radius + radius[:, None]))[..., None]
    return light / max(float(light.max()), 0.3) + 1e-5


def positive(light: Picture, rng: Generator) -> Picture:
    """As a lab, a slide or an old print shows it: often plain, but also redscale, toned, thin, flat or burnt out."""
    light = light * _scatter(rng, rng.choice([0.03, 0.1, 0.35]), light)
    if rng.random() < 0.5:
        light = light * 2 ** rng.normal(0.3, 1.3)
    if rng.random() < 0.6:
        raised, shoulder = light ** _log_between(rng, 0.75, 1.7), _log_between(rng, 1, 10) - 1
        light = (1 + shoulder) * raised / (1 + shoulder * raised)
    thin = rng.random() < 0.15
    if thin:  # At night or underexposed, much of the film holds nothing, and the lab prints that grey or green.
        light = (light - np.percentile(light, rng.uniform(20, 98))).clip(0)
        light = light * min(rng.uniform(0.1, 1.2) / (float(light.max()) + 1e-6), 8)
    shown = linear_to_srgb(light.clip(0, 1))
    if shown.shape[2] == 3:
        shown = _saturated(shown, rng.uniform(0.8, 1.3)).clip(0, 1)
    if thin or rng.random() < 0.35:
        black = min(rng.exponential(0.12) + 0.04 * thin, 0.5) * _scatter(rng, 0.15, shown)
        if thin and len(black) == 3:
            black[1] *= rng.uniform(1, 1.7)
        shown = black + (max(1 - rng.exponential(0.12), float(black.max()) + 0.15) - black) * shown
    if rng.random() < 0.14:
        tint = _warm(rng) if rng.random() < 0.75 else rng.random(3).astype(np.float32)
        strength = rng.uniform(0.05, 1.3)
        shown = shown ** (1 + strength * rng.random() * tint) * np.exp(-strength * tint)
    return shown


def negative(light: Picture, rng: Generator) -> Picture:
    """The transmittance of any film, under any lamp and white balance."""
    colour = light.shape[2] == 3
    light = light * _scatter(rng, 0.3, light)
    if rng.random() < 0.12:  # At night most of the film stays clear, and the lamps are far above the rest.
        light = light ** rng.uniform(1, 1.8)
    hardness = rng.uniform(0.6, 1.5)
    density = np.log10(1 + (light * _log_between(rng, 6, 1500)) ** hardness) / hardness
    density = density / (1 + rng.uniform(0, 0.15) * density) * rng.uniform(0.4, 1) * _scatter(rng, 0.08, light)
    if colour:  # Dyes overlap, and a camera's colour matrix overdoes their colour.
        density = _saturated(density, _log_between(rng, 0.5, 1.7))
    base = np.zeros(light.shape[2], np.float32)
    if rng.random() < (0.7 if colour else 0.15):
        base = _warm(rng) * rng.uniform(0.2, 1.3 if colour else 0.8)
    if rng.random() < 0.3:
        base = base + rng.normal(0, 0.15, 3).astype(np.float32)
    film = 10 ** -(density + base - base.min())
    if rng.random() < 0.1:
        film = film / film.mean(axis=(0, 1))
    if rng.random() < 0.55:  # The scanner exposed for the picture.
        return film / film.max() * rng.uniform(0.5, 1.1) + rng.uniform(0, 0.003)
    return film / max(float(film.max()), 1) * 10 ** -rng.uniform(0, 0.6) + rng.uniform(0, 0.003)


def scanned(light: Picture, is_negative: bool, maybe_linear: bool, rng: Generator) -> Picture:
    """The values in the file. `maybe_linear` stands for an untagged file of more than 8 bits."""
    if is_negative:
        scan = negative(light, rng).clip(0, 1)
        if rng.random() > (0.8 if maybe_linear else 0.08):
            if rng.random() < 0.35:  # A camera's own curve.
                raised, shoulder = scan ** rng.uniform(1, 1.6), rng.uniform(0, 4)
                scan = (1 + shoulder) * raised / (1 + shoulder * raised)
            scan = linear_to_srgb(scan) ** _log_between(rng, 0.8, 1.25)
            if rng.random() < 0.25:  # A phone drives the mask out of gamut.
                scan = _saturated(scan, rng.uniform(1, 1.8)).clip(0, 1)
    else:
        scan = positive(light, rng)
        if maybe_linear and rng.random() < 0.15:
            scan = srgb_to_linear(scan) * rng.uniform(0.4, 1)
    if rng.random() < (0.1 if is_negative else 0.22):  # Automatic levels.
        clipped = rng.choice([0, 0.1, 1])
        low, high = np.percentile(scan, [clipped, 100 - clipped], axis=(0, 1) if rng.random() < 0.7 else None)
        margin = max(rng.uniform(-0.06, 0.06), 0)
        scan = margin + (1 - 2 * margin) * ((scan - low) / (high - low + 1e-4)).astype(np.float32)
    grain = rng.standard_normal((*scan.shape[:2], 1), np.float32) * _log_between(rng, 0.0005, 0.008)
    return (scan + grain * np.sqrt(scan.clip(0, 1))).clip(0, 1).astype(np.float32)
