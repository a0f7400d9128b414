"""What every way of separating returns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..physics.arrays import Picture
from ..physics.balance import Balance
from ..physics.gains import MAX_STOPS
from ..physics.measurement import Measurement
from ..physics.projection import settle_pair

_ALONE = Balance.from_weights(1, 2**-MAX_STOPS)


@dataclass(frozen=True, eq=False)
class SeparationResult:
    """Two pictures in sRGB, 0..1, each normally exposed. `balance` says how their light makes up the scan."""

    layer_a: Picture
    layer_b: Picture
    balance: Balance
    method: str
    candidate_id: str
    diagnostics: dict[str, Any] = field(default_factory=dict)
    """JSON values for the report, such as `sum_error`. Nothing is decided by them."""
    guessed: Picture | None = None
    """hxwx1 at working size: the error to expect in the layers' values, where the method can tell."""
    alone: Picture | None = None
    """hxwx2 at working size: 1 where only a, and where only b, reached the film."""
    marks: Picture | None = None
    """hxwx2 at working size: the user's marks on a and on b."""
    second_exposure_found: bool | None = None
    """None where the method cannot tell."""
    unreliable: str | None = None
    """Why the layers are not to be trusted, where that shows in them."""

    @property
    def layers(self) -> tuple[Picture, Picture]:
        return self.layer_a, self.layer_b

    @property
    def is_single_photo(self) -> bool:
        return self.second_exposure_found is False

    def with_layers(self, layers: tuple[Picture, Picture], balance: Balance, **diagnostics: Any) -> "SeparationResult":
        found = self.diagnostics | diagnostics
        return replace(self, layer_a=layers[0], layer_b=layers[1], balance=balance, diagnostics=found)

    def swapped(self) -> "SeparationResult":
        alone, marks = (None if planes is None else planes[..., ::-1] for planes in (self.alone, self.marks))
        return replace(self.with_layers(self.layers[::-1], self.balance.swapped()), alone=alone, marks=marks)

    def continuing(self, start: "SeparationResult") -> "SeparationResult":
        """With what `start`, from which it was refined and whose order it has, had found out."""
        return replace(
            start.with_layers(self.layers, self.balance, **self.diagnostics),
            method=self.method,
            candidate_id=self.candidate_id,
            guessed=start.guessed if self.guessed is None else self.guessed,
        )

    def as_single_photo(self, picture: Picture) -> "SeparationResult":
        """`picture` whole as layer a, and nothing in layer b."""
        whole = self.with_layers((picture, np.zeros_like(picture)), _ALONE, sum_error=0.0)
        guessed = None if self.guessed is None else np.zeros_like(self.guessed)
        return replace(whole, guessed=guessed, alone=None, second_exposure_found=False)


def settled(result: SeparationResult, measurement: Measurement, *, from_vae: bool = False) -> SeparationResult:
    """After `settle_pair`, with the sum error that is left."""
    layers, balance = settle_pair(result.layers, measurement, result.balance, from_vae=from_vae)
    return result.with_layers(layers, balance, sum_error=measurement.sum_error(layers, balance))
