"""A roll: which scans to take."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..export.record import is_result
from ..files.read import SCAN_SUFFIXES


class Roll(NamedTuple):
    scans: list[Path]
    results: list[Path]
    """Results of an earlier run that were named among the scans, as a shell's `*.jpg` does."""


def gather_roll(named: Sequence[Path], aids: Sequence[Path] = ()) -> Roll:
    """`aids` are files, such as a mask, that a folder may hold beside its scans."""
    found = list({scan.resolve(): scan for argument in named for scan in find_scans(argument, aids)}.values())
    results = [path for path in found if path in named and is_result(path)]
    if len(results) == len(found):  # Named on purpose, such as a layer that still holds two exposures.
        return Roll(found, [])
    return Roll([path for path in found if path not in results], results)


def find_scans(argument: Path, aids: Sequence[Path] = ()) -> list[Path]:
    """A file, the scans in a folder, or those that match a pattern, which shells on Windows leave to us."""
    if argument.is_dir():
        files = [path for path in argument.iterdir() if path.suffix.lower() in SCAN_SUFFIXES]
    elif not argument.exists() and {"*", "?"} & set(argument.name):
        files = list(argument.parent.glob(argument.name))
    else:
        return [argument]
    not_scans = {path.resolve() for path in aids}
    visible = (path for path in files if not (path.is_dir() or path.name.startswith(".")))
    scans = sorted(path for path in visible if not (path.resolve() in not_scans or is_result(path)))
    return scans or [argument]  # Which then fails in its turn, like any other scan that cannot be read.
