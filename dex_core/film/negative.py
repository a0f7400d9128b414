"""Turning a negative's transmittance back into the light that exposed it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..physics.arrays import Picture
from ..physics.colour import luminance
from ..physics.tone import ToneCurve
from .curve import FilmCurve, optical_density

Channels = NDArray[np.float32]
"""One value for each channel."""

_NORMAL_WHITE = 1.9  # Log exposure of the highlights of a normally exposed frame, counted from the end of the toe.
_FOG = 0.01  # Density this close to the base cannot be told from it.
_USUAL_RANGE = 1.7  # Log exposure from a frame's 1st percentile to its 99th.
_RANGE_TRUST = 0.22  # How far the frame's own range corrects the film's contrast; the next does so for each dye.
_COLOUR_TRUST = 0.45
_WIDEST_RANGE = 2.6
_HEADROOM = 16.0  # White is at most this many times the 95th percentile.
_DIMMEST_MEAN = 0.1
_STRONGEST_SHOULDER = 12.0


@dataclass(frozen=True, eq=False)
class Negative:
    """How one scan of a negative maps to light, with 1 at the frame's highlights."""

    curves: tuple[FilmCurve, ...]
    base: Channels
    """The density of unexposed film in this scan, which includes the orange mask and the scanner's own gain."""
    contrast: Channels
    """Of this scan, over that of `curves`."""
    white: Channels
    tone: ToneCurve

    def light(self, transmittance: Picture) -> Picture:
        return self._light(optical_density(transmittance))

    def positive(self, transmittance: Picture) -> Picture:
        return self.tone.to_display(self.light(transmittance).clip(0, 1))

    @property
    def toe(self) -> float:
        """The value of `positive` at which the film starts to record."""
        return float(self.positive(10 ** -(self.base + _FOG)).min())

    def _light(self, density: Picture) -> Picture:
        above_base = (density - self.base) / self.contrast
        exposures = [curve.exposure(curve.base + above_base[..., index]) for index, curve in enumerate(self.curves)]
        return np.stack(exposures, axis=-1) / self.white


def base_among(margins: list[Picture], picture: Picture) -> Channels | None:
    """The transmittance of unexposed film, if one of the margins is that and not a holder or the bare light."""
    clearest = np.percentile(picture, 99, axis=(0, 1)).astype(np.float32)
    for margin in sorted(margins, key=np.mean, reverse=True):
        below_picture = optical_density(clearest) - optical_density(margin)
        like_picture = below_picture.mean() < 0.8 and np.ptp(below_picture) < 0.3
        # A full frame can lie far above its base, and in any colour; only film has the orange mask.
        masked = len(margin) == 3 and (np.diff(optical_density(margin)) > 0.12).all() and below_picture.min() > -0.05
        if margin.min() < 0.98 and below_picture.mean() > -0.1 and (like_picture or masked):
            return np.maximum(margin, clearest)  # The lamp is often dimmer at the edge.
    return None


def fit_negative(picture: Picture, curves: tuple[FilmCurve, ...], base: Channels | None, known_film: bool) -> Negative:
    """`picture` is a small copy of the frame, and `base` unexposed film if any shows: both as transmittance."""
    density = optical_density(picture).reshape(-1, len(curves))
    thinnest, thin, dense, densest = np.percentile(density, [0.1, 1, 99, 99.9], axis=0).astype(np.float32)
    contrast = np.ones(len(curves), np.float32) if known_film else _contrast(density, dense - thin, curves)
    if base is None:
        # A double exposure seldom has true black, so its thinnest part may lie well above the base.
        normal = contrast * [curve.density(np.float32(_NORMAL_WHITE)) - curve.base for curve in curves]
        base_density = np.minimum(thinnest - _FOG, densest - normal).astype(np.float32)
    else:
        base_density = optical_density(base)
    negative = Negative(curves, base_density, contrast, np.ones_like(contrast), ToneCurve())
    negative = replace(negative, white=_white(negative._light(density)))
    return replace(negative, tone=_tone(negative._light(density)))


def _contrast(density: Picture, spread: Channels, curves: tuple[FilmCurve, ...]) -> Channels:
    """Development and scanning both change contrast. The picture's own range says a little about by how much."""
    gammas = np.array([curve.gamma for curve in curves])
    log_range = max(float((spread / gammas).mean()), 0.3)
    overall = max((log_range / _USUAL_RANGE) ** _RANGE_TRUST, log_range / _WIDEST_RANGE)
    by_channel = (density.clip(*np.percentile(density, [2, 98], axis=0)).std(axis=0) + 1e-3) / gammas
    colour = (by_channel / by_channel.mean()).clip(0.6, 1.6) ** _COLOUR_TRUST
    return (overall * colour).astype(np.float32)


def _white(light: Picture) -> Channels:
    """A compromise between a grey average and white highlights, at a level that barely clips."""
    highlights = np.percentile(light, 97, axis=0)
    cast = np.sqrt(light.clip(None, highlights).mean(axis=0) * highlights) + 1e-9
    # Lamps in the picture, and dyes that the scan clipped to black, may burn out.
    brightest, bright = np.percentile((light / cast).max(axis=1), [99.9, 95])
    return (cast * min(brightest, _HEADROOM * bright)).clip(1e-9, None).astype(np.float32)


def _tone(light: Picture) -> ToneCurve:
    """Plain sRGB, unless a few highlights would leave the rest too dark: then a shoulder, as a print has."""
    mean = float(np.sqrt(luminance(light.clip(0, 1))).mean() ** 2)
    return ToneCurve(shoulder=round(min(max(_DIMMEST_MEAN / max(mean, 1e-6) - 1, 0.0), _STRONGEST_SHOULDER), 2))
