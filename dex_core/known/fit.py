"""Fitting a clean copy of one photo to the scan: its exact place, and how its values became light on the film.

Take the right amount of the copy away, and its edges vanish from what is left. The other photo's edges stay, but
photos are flat in most places, so a robust fit on the differences between nearby pixels looks past them.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.optimize import least_squares

from ..physics.arrays import Array, Picture
from ..physics.colour import linear_to_srgb, srgb_to_linear
from ..physics.density import Density
from ..physics.tone import SRGB, ToneCurve
from ..resizing import Size, resize, size_with_area
from .placement import Placement

Vector = NDArray[np.float64]

CLIPPED = 0.985
_FIRST_AREA = 128 * 128
_LAST_AREA = 1280 * 1280
_PAIRS = 6000
_PULL = 2.0  # Towards plain curves and no blur, where the pictures say nothing else.


@dataclass(frozen=True, eq=False)
class KnownFit:
    placement: Placement
    gains: Vector
    """For each channel."""
    copy_tone: ToneCurve
    scan_tone: ToneCurve
    copy_white: float
    """The copy's highest linear value. A dimmed copy has its shoulder there, not at 1."""
    softness: float = 0.0
    """How much of its Laplacian the copy lacks, at the size last fitted."""

    def light(self, linear: Array, channel: int | slice = slice(None)) -> Array:
        """The part of the scan's light that these linear values of the copy stand for."""
        shown = linear_to_srgb(linear / self.copy_white)
        return self.copy_tone.to_light(shown) * self.gains[channel].astype(linear.dtype)


def fit_known(density: Density, copy: Picture, placement: Placement) -> KnownFit:
    """`copy` has the scan's channels. The scan's tone curve is fitted too, unless it is known."""
    full_size = density.picture.shape[:2]
    last_area = min(full_size[0] * full_size[1], _LAST_AREA)
    halvings = max(0, round(np.log2(last_area / _FIRST_AREA) / 2))
    fit = KnownFit(placement, np.full(copy.shape[2], 0.3), SRGB, density.tone, float(srgb_to_linear(copy.max())) + 1e-6)
    rng = np.random.default_rng(0)
    for halving in range(halvings, -1, -1):
        size = size_with_area(full_size, last_area // 4**halving, 1)
        scan, resized = _softened(density.picture, size), _softened(copy, fit.placement.copy_size_for(size))
        if halving == halvings:
            fit = _refine(fit, scan, resized, rng, curves=False, scan_curve=False)
        for _ in range(1 if halving else 2):
            fit = _refine(fit, scan, resized, rng, curves=True, scan_curve=not density.tone_known)
    return fit


def _softened(picture: Picture, size: Size) -> Picture:
    """Shrunk and blurred in linear values, where the two photos still add, to calm grain and resampling."""
    # Bounds the cost on a big scan: four samples across each pixel are plenty.
    picture = resize(picture, (min(picture.shape[0], 4 * size[0]), min(picture.shape[1], 4 * size[1])))
    return linear_to_srgb(ndimage.gaussian_filter(resize(srgb_to_linear(picture), size), (0.7, 0.7, 0)))


def _refine(
    fit: KnownFit, scan: Picture, copy: Picture, rng: np.random.Generator, *, curves: bool, scan_curve: bool
) -> KnownFit:
    size, channels = scan.shape[:2], scan.shape[2]
    points, noise = _choose_pairs(fit, scan, copy, rng)
    seen = scan[points[0], points[1]].astype(float)
    homogeneous = np.concatenate([points, np.ones_like(points[:1])])
    splines = [ndimage.spline_filter(plane, mode="nearest") for plane in np.moveaxis(copy, -1, 0)]
    laplacians = [ndimage.laplace(plane) for plane in np.moveaxis(srgb_to_linear(copy), -1, 0)]
    sampled: dict[bytes, tuple[Array, Array]] = {}

    def sample(placement: Placement) -> tuple[Array, Array]:
        """The copy's linear values and their Laplacian. Most trials move nothing, so each place is sampled once."""
        key = placement.matrix.tobytes()
        if key not in sampled:
            at = np.tensordot(placement.in_pixels(size, copy.shape[:2]), homogeneous, 1)
            values = [ndimage.map_coordinates(plane, at, mode="mirror", prefilter=False) for plane in splines]
            bends = [ndimage.map_coordinates(plane, at, float, order=1) for plane in laplacians]
            sampled[key] = srgb_to_linear(np.stack(values, -1)), np.stack(bends, -1)
        return sampled[key]

    def moved(step: Vector) -> KnownFit:
        place, gains, (softness, *tones) = step[:6], step[6 : 6 + channels], step[6 + channels :]
        return KnownFit(
            replace(fit.placement, matrix=fit.placement.matrix + place.reshape(2, 3) / max(size)),
            fit.gains * np.exp(gains),
            _bent(fit.copy_tone, *tones[:2]) if curves else fit.copy_tone,
            _bent(fit.scan_tone, *tones[2:]) if scan_curve else fit.scan_tone,
            fit.copy_white,
            softness,
        )

    def errors(step: Vector) -> Vector:
        trial = moved(step)
        values, bends = sample(trial.placement)
        rest = trial.scan_tone.to_light(seen) - trial.light(values - trial.softness * bends)
        misfit = (rest[0] - rest[1]) / (_light_per_value(trial.scan_tone, seen.mean(axis=0)) * noise)
        shape = [trial.softness, *_bends(trial.copy_tone), *_bends(trial.scan_tone)]
        return np.concatenate([misfit.ravel(), _PULL * np.array(shape)])

    start = np.zeros(7 + channels + 2 * curves + 2 * scan_curve)
    limit = np.r_[np.full(6, 6.0), np.full(channels, 4.0), np.full(len(start) - 6 - channels, 1.5)]
    solved = least_squares(errors, start, bounds=(-limit, limit), loss="cauchy", ftol=1e-5, max_nfev=15)
    return moved(solved.x)


def _bends(tone: ToneCurve) -> tuple[float, float]:
    return float(np.log(tone.contrast)), float(np.log1p(tone.shoulder))


def _bent(tone: ToneCurve, contrast: float, shoulder: float) -> ToneCurve:
    log_contrast, log_shoulder = np.clip(np.add(_bends(tone), (contrast, shoulder)), (-0.9, -1), (1.2, 6))
    return ToneCurve(float(np.exp(log_contrast)), float(np.expm1(log_shoulder)))


def _light_per_value(tone: ToneCurve, value: Array) -> Array:
    lower = value.clip(0.02, 0.98) - 0.01
    return (tone.to_light(lower + 0.02) - tone.to_light(lower)) / 0.02


def _choose_pairs(fit: KnownFit, scan: Picture, copy: Picture, rng: np.random.Generator) -> tuple[Array, Array]:
    """Pairs of nearby pixels (2 axes x 2 ends x N) where the copy has most to say, and the noise to expect in each."""
    size = scan.shape[:2]
    warped = np.stack([fit.placement.warp(plane, size, order=1) for plane in np.moveaxis(copy, -1, 0)], -1)
    slope = _light_per_value(fit.scan_tone, scan)

    def busyness(light: Picture) -> Picture:
        detail = (light - ndimage.uniform_filter(light, (5, 5, 1))) / slope
        return np.sqrt(ndimage.uniform_filter(np.square(detail).mean(axis=2), 7).clip(0, None))

    own = fit.light(srgb_to_linear(warped))
    noise = busyness(fit.scan_tone.to_light(scan) - own) + 0.002
    unclipped = (warped.max(axis=2) < CLIPPED) & (scan.max(axis=2) < CLIPPED) & fit.placement.covers(size)
    usable = ndimage.minimum_filter(unclipped, 7, mode="constant")
    odds = (usable * (busyness(own) / noise).clip(0, 4) + 1e-9).ravel().astype(float)
    middles = np.array(np.unravel_index(rng.choice(odds.size, _PAIRS, p=odds / odds.sum()), size))
    reach = np.array([[0, 1, 1, 1, 0, 2], [1, 0, 1, -1, 2, 0]])[:, rng.integers(6, size=_PAIRS)]
    points = np.stack([middles - reach, middles + reach], axis=1).clip(0, np.array(size)[:, None, None] - 1)
    return points, noise[middles[0], middles[1], None]
