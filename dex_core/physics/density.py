"""A scan after densitometry: all that the separation knows of the frame."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from ..metadata import NO_METADATA, Metadata
from ..resizing import Size, resize
from .arrays import Picture
from .tone import SRGB, ToneCurve
from .wedges import Wedges, copy_into, mirror_into


class Window(NamedTuple):
    """A rectangle of pixels; `bottom` and `right` lie just outside it."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


@dataclass(frozen=True, eq=False)
class Density:
    """The frame as a positive, and how to read light from it: `tone.to_light(picture)` is the total exposure."""

    positive: Picture
    """Scan size, sRGB values in 0..1."""
    window: Window
    """Where the photograph lies, inside any border, holder or sprocket holes."""
    tone: ToneCurve = SRGB
    tone_known: bool = True
    """False where the scan does not fix `tone`, so that it is an estimate or still awaits one."""
    toe: float = 0.5 / 255
    """At or below this value of `positive`, the film recorded nothing but fog."""
    shoulder: float = 254.5 / 255
    """At or above this value of `positive`, the true exposure may be any amount higher."""
    assumed: dict[str, Any] = field(default_factory=dict)
    """What was assumed on the way, as JSON values, for the report."""
    metadata: Metadata = NO_METADATA
    """The scan's, for the saved layers."""
    wedges: Wedges = ()
    """The border inside `window`, if the photograph is tilted."""

    @property
    def picture(self) -> Picture:
        return self._without_wedges if self.wedges else self.positive[self.window.slices]

    @cached_property
    def _without_wedges(self) -> Picture:
        picture = self.positive[self.window.slices].copy()
        mirror_into(picture, self.wedges)
        return picture

    def restore_wedges(self, *layers: Picture) -> None:
        """Gives layers at scan size their border back."""
        for layer in layers:
            copy_into(layer[self.window.slices], self.positive[self.window.slices], self.wedges)

    @property
    def size(self) -> Size:
        """Of `picture`."""
        return self.window.bottom - self.window.top, self.window.right - self.window.left

    def resized(self, size: Size) -> "Density":
        """The photograph alone, at another size."""
        return replace(self, positive=resize(self.picture, size), window=Window(0, 0, *size), wedges=())
