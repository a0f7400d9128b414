"""Failures that show in the layers themselves, although they add up to the scan."""

import numpy as np
from scipy import fft, ndimage

from ..physics.arrays import Picture
from ..physics.density import Density
from ..resizing import resize
from .result import SeparationResult

_ECHO = 0.06  # Ordinary pictures stay under 0.05.
_NEAREST_ECHO = 3
"""Pixels. Anything nearer is the lens's own blur."""
_COPIES, _BLUR = 0.7, 0.85


def why_unreliable(result: SeparationResult, working: Density) -> str | None:
    if echo(working.tone.to_light(working.picture).mean(2)) > _ECHO:
        return "both exposures show the same scene, so the layers are near copies of each other"
    greys = np.stack([resize(layer, working.size).mean(2) for layer in result.layers])
    fine, middle, coarse = (ndimage.gaussian_filter(greys, (0, width, width)) for width in (1, 4, 13))
    if _correlation(fine - middle) > _COPIES:
        return "the layers are near copies of each other"
    return "one layer is a blur of the other" if _correlation(middle - coarse) > _BLUR else None


def echo(light: Picture) -> float:
    """The sharpest peak of the cepstrum, which a picture over a shifted copy of itself has whatever it shows."""
    window = np.outer(*map(np.hanning, light.shape))
    spectrum = np.abs(fft.rfft2(window * (light - light.mean())))
    cepstrum = fft.irfft2(np.log(spectrum + 1e-6), light.shape)
    peaks = ndimage.gaussian_filter(cepstrum, 0.5, mode="wrap") - ndimage.gaussian_filter(cepstrum, 1.2, mode="wrap")
    far = np.hypot(*np.meshgrid(*(fft.fftfreq(side, 1 / side) for side in light.shape), indexing="ij")) > _NEAREST_ECHO
    return float(peaks[far].max())


def _correlation(pair: Picture) -> float:
    return float(pair.prod(0).sum() / (np.linalg.norm(pair, axis=(1, 2)).prod() + 1e-9))
