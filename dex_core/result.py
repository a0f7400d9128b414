"""What every way of separating returns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .physics.arrays import Picture
from .physics.balance import Balance
from .physics.gains import MAX_STOPS

_ALONE = Balance.from_weights(1, 2**-MAX_STOPS)


@dataclass(frozen=True, eq=False)
class SingleBand:
    """The part of the frame that only one exposure reached."""

    mask: Picture
    """hxwx1 over `density.picture`: 1 in the band."""
    layer: int
    """Which layer it belongs to: 0 for a, 1 for b."""


@dataclass(frozen=True, eq=False)
class SeparationResult:
    """Two pictures in sRGB, 0..1, each normally exposed. `balance` says how their light makes up the scan."""

    layer_a: Picture
    layer_b: Picture
    balance: Balance
    method: str
    candidate_id: str
    diagnostics: dict[str, Any] = field(default_factory=dict)
    """JSON values, such as `sum_error`."""
    guessed: Picture | None = None
    """hxwx1 at working size: the error to expect in the layers' values, where the method can tell."""
    band: SingleBand | None = None

    @property
    def layers(self) -> tuple[Picture, Picture]:
        return self.layer_a, self.layer_b

    def swapped(self) -> "SeparationResult":
        band = self.band and replace(self.band, layer=1 - self.band.layer)
        return replace(self, layer_a=self.layer_b, layer_b=self.layer_a, balance=self.balance.swapped(), band=band)

    def continuing(self, start: "SeparationResult") -> "SeparationResult":
        """With what `start`, from which it was refined, had found out."""
        guessed = start.guessed if self.guessed is None else self.guessed
        return replace(self, diagnostics=start.diagnostics | self.diagnostics, guessed=guessed, band=start.band)

    def as_single_photo(self, picture: Picture) -> "SeparationResult":
        """`picture` whole as layer a, and nothing in layer b."""
        diagnostics = self.diagnostics | {"second_exposure_found": False, "sum_error": 0.0}
        guessed = None if self.guessed is None else np.zeros_like(self.guessed)
        return replace(
            self,
            layer_a=picture,
            layer_b=np.zeros_like(picture),
            balance=_ALONE,
            diagnostics=diagnostics,
            guessed=guessed,
        )
