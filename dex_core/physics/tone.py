"""The curve between the light that adds and the values that a positive shows."""

from dataclasses import dataclass

from .arrays import Array
from .colour import linear_to_srgb, srgb_to_linear

_DARKEST = 1e-12  # A fractional power has no finite slope at zero.


@dataclass(frozen=True)
class ToneCurve:
    """A power, then a shoulder, then sRGB. Black stays 0 and white stays 1; the default is plain sRGB.

    The parameters may be tensors, to give each picture of a batch its own curve.
    """

    contrast: Array = 1.0
    shoulder: Array = 0.0

    def to_display(self, light: Array) -> Array:
        raised = light.clip(_DARKEST, None) ** self.contrast
        return linear_to_srgb((1 + self.shoulder) * raised / (1 + self.shoulder * raised))

    def to_light(self, display: Array) -> Array:
        shown = srgb_to_linear(display.clip(0, 1))
        return (shown / (1 + self.shoulder * (1 - shown))).clip(_DARKEST, None) ** (1 / self.contrast)


SRGB = ToneCurve()
