"""What the user knows of a frame, and how it is to be separated."""

import math
from dataclasses import dataclass, field

from ..errors import DexError
from ..physics.arrays import Picture
from ..physics.gains import MAX_STOPS
from .hints import Hints, Mask, is_painted

METHODS = ("guided", "fast", "dip")


@dataclass(frozen=True, eq=False)
class SeparationOptions:
    method: str = "guided"
    hints: Hints = field(default_factory=Hints)
    single: Mask | None = None
    """Painted where only one exposure reached the film. Without it, the frames' edges are looked for."""
    known: Picture | None = None
    """A clean copy of one of the photographs, which becomes layer a."""
    stops: float | None = None
    """How much stronger exposure a was than b, where that is known."""
    seed: int = 0
    device: str = "cpu"
    split: bool = False
    """Split the frame even if it looks like a single photo."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise DexError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}")
        if self.stops is not None and not (math.isfinite(self.stops) and abs(self.stops) <= MAX_STOPS):
            raise DexError(f"stops must be between {-MAX_STOPS:g} and {MAX_STOPS:g}, not {self.stops}")
        if self.known is not None and (told := self._told):
            raise DexError(f"a known photo settles the split by itself, so leave out {' and '.join(told)}")

    @property
    def surely_double(self) -> bool:
        """A user who gives marks or stops has seen two photographs."""
        return self.split or bool(self._told)

    @property
    def _told(self) -> list[str]:
        given = {
            "stops": self.stops is not None,
            "the hints": is_painted(self.hints.a) or is_painted(self.hints.b),
            "the singly exposed part": is_painted(self.single),
        }
        return [name for name, is_given in given.items() if is_given]
