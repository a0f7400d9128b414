"""Slides and prints are positives already, so their film's curve becomes the scan's tone curve."""

import numpy as np

from ..physics.colour import linear_to_srgb
from ..physics.tone import ToneCurve
from .curve import FilmCurve

_WHITE = 0.05  # Density above the base that a scan shows as white.


def reversal_tone(curve: FilmCurve) -> ToneCurve:
    """The tone curve that looks most like `curve`, on a scan whose white is nearly clear film."""
    white = curve.base + min(_WHITE, (curve.d_max - curve.base) / 2)
    density = np.linspace(white, min(white + 2.2, (white + 9 * curve.d_max) / 10), 64)
    light = 10 ** (curve.log_exposure(density) - curve.log_exposure(np.float64(white)))
    contrasts, shoulders = np.meshgrid(curve.gamma * np.linspace(0.6, 1.6, 51), np.geomspace(1, 300, 60) - 1)
    shown = ToneCurve(contrasts[..., None], shoulders[..., None]).to_display(light)
    best = np.square(shown - linear_to_srgb(10 ** (white - density))).sum(axis=-1).argmin()
    return ToneCurve(round(float(contrasts.flat[best]), 3), round(float(shoulders.flat[best]), 3))
