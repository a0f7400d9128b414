"""A frame on its way through the pipeline, and what a look at it finds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..physics.arrays import Picture
from ..physics.density import Density
from ..physics.tone import ToneCurve
from ..resizing import Size


@dataclass(frozen=True, eq=False)
class Look:
    """The separator's answer at working size. It assumes two photographs, whatever its verdicts."""

    share: Picture
    """Layer a's share of the light."""
    weights: tuple[float, float]
    """Each layer's light, against a normal exposure."""
    guessed: Picture
    """hxwx1: the error to expect in the layers' values."""
    tone: ToneCurve
    single_odds: float
    """Log odds that there is only one photograph."""
    negative_odds: float
    """Log odds that the picture is a film negative."""
    alone_by_column: NDArray[np.float32]
    """wx2: the chance that only a, and that only b, reached each column."""
    alone_by_row: NDArray[np.float32]

    def swapped(self) -> "Look":
        return replace(
            self,
            share=1 - self.share,
            weights=self.weights[::-1],
            alone_by_column=self.alone_by_column[:, ::-1],
            alone_by_row=self.alone_by_row[:, ::-1],
        )

    @classmethod
    def mean(cls, looks: Sequence["Look"]) -> "Look":
        """They must be in one order. The tone is the first one's."""
        averaged = {name: np.mean([vars(look)[name] for look in looks], 0) for name in vars(looks[0]) if name != "tone"}
        averaged["weights"] = tuple(averaged["weights"].tolist())
        return cls(tone=looks[0].tone, **averaged)


@dataclass(frozen=True, eq=False)
class Frame:
    """A scan that has been shrunk, once, and has had its first look. All three densities have its tone curve."""

    density: Density
    """At scan size."""
    reduced: Density
    """The photograph alone, at the finest size that a network sees."""
    working: Density
    """The photograph alone, at the separator's size."""
    look: Look
    """Without any help from the user."""

    def at(self, size: Size) -> Density:
        if size == self.working.size:
            return self.working
        fits = all(wanted <= held for wanted, held in zip(size, self.reduced.size, strict=True))
        return (self.reduced if fits else self.density).resized(size)
