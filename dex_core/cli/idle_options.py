"""Options that have nothing to act on. The result is right without them, so they are named and the scan goes on."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..files.marks.names import goes_with
from .arguments import default_options, flag

_WHITE_BALANCE = [f"{name}_{side}" for side in "ab" for name in ("warmth", "tint", "auto_white_balance")]


def idle_on_roll(arguments: Namespace) -> Iterator[str]:
    if arguments.known:
        yield from _idle(arguments, ["method", "seed", "device"], "--known subtracts the photo, with no network")


def idle_marks(arguments: Namespace, marks: Sequence[Path], scans: Sequence[Path]) -> Iterator[str]:
    """Of the files named STEM.marks.png that were found among the scans or beside them."""
    instead = [flag(name) for name in ("marks", "hint_a", "hint_b", "known") if getattr(arguments, name)]
    for path in marks:
        if not any(goes_with(path, scan) for scan in scans):
            yield f"not applied: {path}, since no scan of that name is being separated"
        elif instead:
            yield f"not applied: {path}, since {instead[0]} was given"


def idle_on_frame(arguments: Namespace, report: dict[str, Any]) -> Iterator[str]:
    if reason := report["assumed"].get("curve_ignored"):
        yield from _idle(arguments, ["curve"], reason)
    if report["assumed"]["colour"] == "grey":
        yield from _idle(arguments, _WHITE_BALANCE, "the frame is black and white")
        if arguments.colour == "colour":
            yield from _idle(arguments, ["colour"], "the file holds no colour")


def _idle(arguments: Namespace, names: list[str], reason: str) -> Iterator[str]:
    defaults = default_options()
    if given := [flag(name) for name in names if getattr(arguments, name) != defaults[name]]:
        yield f"not applied: {', '.join(given)}, since {reason}"
