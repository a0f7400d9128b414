"""What every way of separating returns."""

from dataclasses import dataclass, field, replace
from typing import Any

from .physics.arrays import Picture
from .physics.balance import Balance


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

    @property
    def layers(self) -> tuple[Picture, Picture]:
        return self.layer_a, self.layer_b

    def swapped(self) -> "SeparationResult":
        return replace(self, layer_a=self.layer_b, layer_b=self.layer_a, balance=self.balance.swapped())
