"""Film profiles: the bundled ones by name, and a user's own from JSON."""

import difflib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import DexError
from .curve import FilmCurve

FORMAT_VERSION = 1
STOCKS_FILE = Path(__file__).with_name("stocks.json")
CURVE_KEYS = ("gamma", "base", "toe", "shoulder", "d_max")
_LARGEST_FILE = 2**20


@dataclass(frozen=True)
class FilmProfile:
    name: str
    curves: tuple[FilmCurve, ...]
    """One, or red, green and blue."""

    @property
    def reversal(self) -> bool:
        return self.curves[0].reversal

    def for_channels(self, count: int) -> tuple[FilmCurve, ...]:
        """A curve for each of `count` channels. Green stands for grey."""
        return self.curves if len(self.curves) == count else (self.curves[len(self.curves) // 2],) * count


def curve_names() -> list[str]:
    """The generic curves, then the named stocks."""
    return list(_stocks())


def load_profile(name_or_path: str) -> FilmProfile:
    name = name_or_path.lower().replace("-", "_").replace(" ", "_")
    if name in _stocks():
        return _parse_profile(_stocks()[name], name)
    path = Path(name_or_path)
    try:
        if not path.is_file():
            near = [known for known in _stocks() if name in known] or difflib.get_close_matches(name, _stocks())
            hint = f"did you mean {' or '.join(near[:3])}?" if near else "docs/scanning.md lists the names"
            raise DexError(f"neither a known curve nor a file; {hint}")
        if path.stat().st_size > _LARGEST_FILE:
            raise DexError("over 1 MiB, so not a film profile")
        return _parse_profile(json.loads(path.read_bytes(), object_pairs_hook=_without_repeats), path.name)
    except DexError as error:
        raise DexError(f"{name_or_path}: {error}") from None
    except (OSError, ValueError, OverflowError, RecursionError) as error:
        raise DexError(f"{name_or_path}: cannot be read as a JSON film profile: {error}") from None


@cache
def _stocks() -> dict[str, Any]:
    return json.loads(STOCKS_FILE.read_bytes())["profiles"]


def _parse_profile(stored: Any, name: str) -> FilmProfile:
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if version != FORMAT_VERSION or isinstance(version, bool):
        raise DexError(
            f'a film profile is an object with "format_version": {FORMAT_VERSION}, not {json.dumps(version)}'
        )
    film_type, curves = stored.get("film_type"), stored.get("curves")
    if film_type not in ("negative", "positive"):
        raise DexError(f'"film_type" must be "negative" or "positive", not {json.dumps(film_type)}')
    if not isinstance(curves, list) or len(curves) not in (1, 3):
        raise DexError('"curves" must list one curve, or three for red, green and blue')
    return FilmProfile(name, tuple(_parse_curve(curve, film_type == "positive") for curve in curves))


def _parse_curve(stored: Any, reversal: bool) -> FilmCurve:
    numbers = []
    for key in CURVE_KEYS:
        value = stored.get(key) if isinstance(stored, dict) else None
        if not isinstance(value, int | float) or isinstance(value, bool):
            raise DexError(f'each curve needs "{key}" as a number, not {json.dumps(value)}')
        numbers.append(float(value))
    gamma, base, toe, shoulder, d_max = numbers
    return FilmCurve(gamma, base, toe, shoulder, d_max, reversal)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if key in merged and merged[key] != value:
            raise DexError(f"{json.dumps(key)} is given twice, with different values")
        merged[key] = value
    return merged
