"""Failures that show in the layers themselves, although they add up to the scan."""

import numpy as np
from scipy import fft, ndimage

from ..resizing import resize, size_with_area
from .result import SeparationResult

_AREA = 192 * 192
_FARTHEST_SHIFT = 0.12
_COPIES, _BLUR = 0.7, 0.85


def why_unreliable(result: SeparationResult) -> str | None:
    shifted, blurred = likenesses(result)
    if shifted > _COPIES:
        return "the layers are near copies of each other"
    return "one layer is a blur of the other" if blurred > _BLUR else None


def likenesses(result: SeparationResult) -> tuple[float, float]:
    """Correlations: of the layers' detail at the best small shift, and of their larger shapes."""
    size = size_with_area(result.layer_a.shape[:2], _AREA, 1)
    greys = np.stack([resize(layer, size).mean(2) for layer in result.layers])
    fine, middle, coarse = (ndimage.gaussian_filter(greys, (0, width, width)) for width in (0.7, 3, 10))
    detail, shapes = (
        each / (np.linalg.norm(each, axis=(1, 2), keepdims=True) + 1e-6) for each in (fine - middle, middle - coarse)
    )
    first, second = fft.rfft2(detail)
    near = np.outer(*(abs(fft.fftfreq(side)) <= _FARTHEST_SHIFT for side in size))
    return float(fft.irfft2(first * second.conj(), size)[near].max()), float(shapes.prod(0).sum())
