"""What a user can say about a scan, in place of what densitometry would assume."""

import math
from dataclasses import dataclass

from ..errors import DexError

SCAN_TYPES = ("auto", "positive", "negative")
COLOURS = ("auto", "colour", "grey")
BORDERS = ("auto", "none")


@dataclass(frozen=True)
class FilmOptions:
    scan_type: str = "auto"
    curve: str = "auto"
    """`auto`, `srgb`, one of `profiles.curve_names()`, or the path of a profile."""
    film_base: tuple[float, ...] | None = None
    """Unexposed film as the file holds it, 0..1: one value, or red, green and blue."""
    crop: tuple[float, ...] | None = None
    """Left, top, right, bottom of the part to keep: in pixels, or in fractions of the scan if none is above 1."""
    border: str = "auto"
    """`none` takes all of the (cropped) scan as the photograph."""
    colour: str = "auto"

    def __post_init__(self) -> None:
        if self.curve.lower() in ("auto", "srgb"):
            object.__setattr__(self, "curve", self.curve.lower())
        for name, value, choices in (
            ("scan type", self.scan_type, SCAN_TYPES),
            ("border", self.border, BORDERS),
            ("colour", self.colour, COLOURS),
        ):
            if value not in choices:
                raise DexError(f"the {name} must be one of {', '.join(choices)}, not {value!r}")
        base, crop = self.film_base, self.crop
        if base is not None and (len(base) not in (1, 3) or not all(0 < value <= 1 for value in base)):
            raise DexError(f"the film base must be one value or three, each above 0 and at most 1, not {base}")
        if base is not None and self.scan_type == "positive":
            raise DexError("only a negative has a film base; leave it out, or set the scan type to negative")
        if self.curve == "srgb" and (self.scan_type == "negative" or base is not None):
            raise DexError("the srgb curve is for a positive, and a negative needs a film's curve; leave it on auto")
        if crop is not None and not (
            len(crop) == 4 and 0 <= crop[0] < crop[2] < math.inf and 0 <= crop[1] < crop[3] < math.inf
        ):
            raise DexError(f"a crop is left, top, right, bottom, with left < right and top < bottom, not {crop}")


def parse_numbers(text: str, what: str) -> tuple[float, ...] | None:
    """A crop or a film base as typed, such as `0.8, 0.5, 0.3`. Blank text gives None."""
    try:
        return tuple(float(word) for word in text.replace(",", " ").split()) or None
    except ValueError:
        raise DexError(f"the {what} must be numbers with commas between them, not {text!r}") from None
