"""Undoing a black point that was raised into a negative, by automatic levels or a camera's colour matrix.

No film is opaque. Read as they stand, values near zero become highlights many stops too bright.
"""

from dataclasses import dataclass

import numpy as np

from ..physics.arrays import Picture
from .curve import optical_density

_LEVELLED_WHITE = 0.85
_WIDEST_SPAN = 2.1  # Of density in one frame, as are the next two.
_USUAL_SPAN = 1.3
_NARROWEST_SPAN = 0.8


@dataclass(frozen=True, eq=False)
class BlackPoint:
    offset: Picture
    """What was taken from each channel, in the file's own encoding."""
    gamma: float

    def undo(self, transmittance: Picture) -> Picture:
        if not self.offset.any():
            return transmittance
        encoded = (transmittance ** (1 / self.gamma) + self.offset) / (1 + self.offset)
        return (encoded**self.gamma).astype(np.float32)


def find_black_point(picture: Picture, linear_file: bool) -> BlackPoint:
    """`picture` is the frame's transmittance. Channels that were cut get the span of those that were not."""
    gamma = 1.0 if linear_file else 2.2
    darkest, dark, lightest = np.percentile(picture, [0.02, 0.5, 99.9], axis=(0, 1)).astype(np.float32)
    spans, bulk = (optical_density(end) - optical_density(lightest) for end in (darkest, dark))
    # Dust is opaque too, but leaves the bulk of the picture as it was.
    levelled = lightest.min() > _LEVELLED_WHITE and spans.max() > _WIDEST_SPAN and bulk.max() > _USUAL_SPAN
    if not (levelled or (bulk.max() > _WIDEST_SPAN and not linear_file)):
        return BlackPoint(np.zeros_like(spans), gamma)
    ratio = 10 ** (float(spans.min().clip(_NARROWEST_SPAN, _USUAL_SPAN)) / gamma)
    return BlackPoint(((lightest ** (1 / gamma) - ratio * darkest ** (1 / gamma)) / (ratio - 1)).clip(0), gamma)
