"""A roll: which scans to take."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import DexError
from ..export.record import is_result
from ..files.marks.names import goes_with, is_marks
from ..files.read import SCAN_SUFFIXES


class Roll(NamedTuple):
    scans: list[Path]
    results: list[Path]
    """Results of an earlier run that were named among the scans, as a shell's `*.jpg` does."""
    marks: list[Path]
    """Files named STEM.marks.png, among the scans or beside them."""


def gather_roll(named: Sequence[Path], aids: Sequence[Path] = ()) -> Roll:
    """`aids` are files, such as a mask, that a folder may hold beside its scans."""
    found = list({scan.resolve(): scan for argument in named for scan in find_scans(argument, aids)}.values())
    not_scans = {path.resolve() for path in aids}
    beside = (path for folder in {scan.parent for scan in found} for path in folder.glob("*") if is_marks(path))
    marks = [path for path in beside if path in found or any(goes_with(path, scan) for scan in found)]
    marks = sorted(path for path in marks if path.resolve() not in not_scans)
    if all(map(_is_marks_file, found)):
        raise DexError(f"{found[0]} holds marks, and is no scan; name the scan that it goes with")
    found = [path for path in found if not _is_marks_file(path)]
    results = [path for path in found if path in named and is_result(path)]
    if len(results) == len(found):  # Named on purpose, such as a layer that still holds two exposures.
        return Roll(found, [], marks)
    return Roll([path for path in found if path not in results], results, marks)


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


def _is_marks_file(path: Path) -> bool:
    return is_marks(path) and not path.is_dir()
