"""What a pair of layers must add up to."""

from dataclasses import dataclass, replace

import numpy as np

from ..resizing import Size
from .arrays import Array, Picture, namespace
from .balance import Balance, mix
from .colour import luminance
from .confidence import VALID, confidence_mask
from .density import Density
from .tone import SRGB, ToneCurve

Pair = tuple[Array, Array]


def like(values: Array, other: Array) -> Array:
    """`values` as the kind of array that `other` is, on its device."""
    if isinstance(other, np.ndarray):
        return np.asarray(values)
    return namespace(other).as_tensor(values, device=other.device)


@dataclass(frozen=True, eq=False)
class Measurement:
    """The total exposure at one size, and how far to trust it."""

    total: Array
    """HxWxC, in light."""
    mask: Array
    """TOE, VALID or SHOULDER, in the shape of `total`."""
    tone: ToneCurve = SRGB
    toe_light: float = 0.0
    """The most light that a TOE pixel can have had."""

    @classmethod
    def of(cls, density: Density, size: Size | None = None) -> "Measurement":
        """Of the photograph inside the scan's window, resized if a size is given."""
        return cls.of_picture(density, (density.resized(size) if size else density).picture)

    @classmethod
    def of_picture(cls, density: Density, picture: Picture) -> "Measurement":
        """Of any part or any resized copy of `density.positive`."""
        toe_light = float(density.tone.to_light(np.asarray(density.toe, np.float32)))
        return cls(density.tone.to_light(picture), confidence_mask(density, picture), density.tone, toe_light)

    def beside(self, other: Array) -> "Measurement":
        """The same, as the kind of array that `other` is and on its device."""
        return replace(self, total=like(self.total, other), mask=like(self.mask, other))

    def lights(self, layers: Array) -> Pair:
        """The light of a pair or a batch of two pictures. Grey film recorded no colour, so it is given none."""
        light = self.tone.to_light(namespace(layers[0]).stack([layers[0], layers[1]]))
        if self.total.shape[-1] == 1:
            light = luminance(light)
        return light[0], light[1]

    def sum_error(self, layers: Pair, balance: Balance) -> float:
        """`masked_sum_error` of two pictures."""
        return float(masked_sum_error(*self.lights(layers), self.total, self.mask, balance.weights))


def per_channel(mask: Array, light: Array) -> Array:
    """Lets an HxW mask serve HxWxC light."""
    return mask[..., None] if mask.ndim == light.ndim - 1 else mask


def masked_sum_error(h1: Array, h2: Array, h_total: Array, mask: Array, gains: tuple[float, float]) -> Array:
    """The L1 distance of the weighted sum from the total, relative to the total, over VALID. It stays on the device."""
    valid = per_channel(mask, h_total) == VALID
    distance = abs(mix((h1, h2), gains) - h_total)
    return (distance * valid).sum() / ((h_total * valid).sum() + 1e-12)
