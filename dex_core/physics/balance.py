"""How strong each exposure was."""

import math
from dataclasses import dataclass

from .arrays import Array


def mix(lights: Array, weights: tuple[float, float]) -> Array:
    """The light on a frame that was exposed to both of a pair."""
    return weights[0] * lights[0] + weights[1] * lights[1]


@dataclass(frozen=True)
class Balance:
    """`scale * total = gains[0] * light_a + gains[1] * light_b`, for layers that are each normally exposed.

    The gains' product is 1, and `scale` takes up the rest.
    """

    gains: tuple[float, float] = (1.0, 1.0)
    scale: float = 2.0

    @classmethod
    def from_weights(cls, weight_a: float, weight_b: float) -> "Balance":
        """From `total = weight_a * light_a + weight_b * light_b`."""
        scale = 1 / math.sqrt(weight_a * weight_b)
        return cls((weight_a * scale, weight_b * scale), scale)

    @property
    def weights(self) -> tuple[float, float]:
        return self.gains[0] / self.scale, self.gains[1] / self.scale

    @property
    def stops(self) -> float:
        """How much stronger exposure a was than exposure b."""
        return math.log2(self.gains[0] / self.gains[1])

    def swapped(self) -> "Balance":
        return Balance((self.gains[1], self.gains[0]), self.scale)
