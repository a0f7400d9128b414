"""A film's characteristic curve: optical density against the logarithm of exposure."""

from dataclasses import dataclass

import numpy as np

from ..errors import DexError
from ..physics.arrays import Array, namespace

_CLOSEST = 1e-9  # Base and d_max are only reached at infinity; the inverse stops this share short of them.


@dataclass(frozen=True)
class FilmCurve:
    """A straight line of slope `gamma` between the densities `toe` and `shoulder`.

    Outside them it bends away without a kink, and nears `base` and `d_max` exponentially. Logarithms are to base
    10, and log exposure is 0 where the toe meets the line. On `reversal` film, density falls as exposure rises.
    """

    gamma: float
    base: float
    toe: float
    shoulder: float
    d_max: float
    reversal: bool = False

    def __post_init__(self) -> None:
        if not 0.1 <= self.gamma <= 10:
            raise DexError(f"gamma must lie between 0.1 and 10, not {self.gamma}")
        if not 0 <= self.base < self.toe <= self.shoulder < self.d_max <= 10:
            raise DexError(
                "densities must rise as 0 <= base < toe <= shoulder < d_max <= 10, "
                f"not {self.base}, {self.toe}, {self.shoulder}, {self.d_max}"
            )

    def density(self, log_exposure: Array) -> Array:
        exp = namespace(log_exposure).exp
        line = self.toe + self._slope * log_exposure
        foot, head = self.toe - self.base, self.d_max - self.shoulder
        in_toe = foot * (exp((line - self.toe).clip(None, 0) / foot) - 1)
        in_shoulder = head * (1 - exp((self.shoulder - line).clip(None, 0) / head))
        return line.clip(self.toe, self.shoulder) + in_toe + in_shoulder

    def log_exposure(self, density: Array) -> Array:
        """The inverse of `density`. It stays finite at and beyond the curve's ends."""
        log = namespace(density).log
        foot, head = self.toe - self.base, self.d_max - self.shoulder
        in_toe = foot * log(((density - self.base) / foot).clip(_CLOSEST, 1))
        in_shoulder = -head * log(((self.d_max - density) / head).clip(_CLOSEST, 1))
        return (density.clip(self.toe, self.shoulder) + in_toe + in_shoulder - self.toe) / self._slope

    def exposure(self, density: Array) -> Array:
        return 10 ** self.log_exposure(density).clip(-12, 12)

    @property
    def _slope(self) -> float:
        return -self.gamma if self.reversal else self.gamma


def optical_density(transmittance: Array) -> Array:
    return -np.log10(transmittance.clip(1e-5, None))
