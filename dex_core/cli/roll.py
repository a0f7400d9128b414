"""A roll: which scans to take, and under what name the results of each go."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from ..export.results import ResultPaths, result_paths
from ..files.read import SCAN_SUFFIXES

_LONGEST_STEM_BYTES = 230  # Leaves room for an ending in a name of 255.


def find_scans(argument: Path) -> list[Path]:
    """A file, the scans in a folder, or those that match a pattern, which shells on Windows leave to us."""
    if argument.is_dir():
        files = [path for path in argument.iterdir() if path.suffix.lower() in SCAN_SUFFIXES]
    elif not argument.exists() and {"*", "?"} & set(argument.name):
        files = list(argument.parent.glob(argument.name))
    else:
        return [argument]
    scans = sorted(path for path in files if not (path.is_dir() or path.name.startswith(".") or _is_result(path)))
    return scans or [argument]  # Which then fails in its turn, like any other scan that cannot be read.


def fingerprint(path: Path) -> dict[str, str]:
    """Tells a later run whether results came from this very file."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return {"name": path.name, "sha256": digest.hexdigest()}


def read_report(path: Path) -> dict[str, Any]:
    """Empty where there is none of ours."""
    try:
        report = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return report if isinstance(report, dict) and isinstance(report.get("scan"), dict) else {}


@dataclass
class Namer:
    """Gives each scan its own stem: the scan's, or that with _2, _3... where another scan has it."""

    folder: Path
    picture_format: str
    overwrite: bool
    inputs: Sequence[Path]
    """No result may take the place of one of these, even with `overwrite`."""
    _given: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._inputs = {_folded(path) for path in self.inputs}
        self._stems = {path.stem.casefold() for path in self.inputs}

    def paths(self, stem: str) -> ResultPaths:
        return result_paths(self.folder, stem, self.picture_format)

    def stem_for(self, scan: Path, source: dict[str, str]) -> str:
        of_other_scans: list[str] = []
        for stem in self._available(scan):
            earlier = read_report(self.paths(stem).report).get("scan")
            if earlier is None or earlier.get("sha256") == source["sha256"]:
                break
            of_other_scans.append(stem)
        if earlier is None and self.overwrite and of_other_scans:
            stem = of_other_scans[0]  # The scan has changed since.
        self._given.add(stem.casefold())
        return stem

    def _available(self, scan: Path) -> Iterator[str]:
        own = scan.stem
        while len(own.encode(errors="replace")) > _LONGEST_STEM_BYTES:
            own = own[:-1]
        for number in count(1):
            stem = own if number == 1 else f"{own}_{number}"
            taken = stem.casefold() in self._given or (number > 1 and stem.casefold() in self._stems)
            if not taken and self._inputs.isdisjoint(map(_folded, self.paths(stem))):
                yield stem


def _is_result(path: Path) -> bool:
    stem, _, ending = path.stem.rpartition("_")
    return ending in ("a", "b", "check") and bool(read_report(result_paths(path.parent, stem).report))


def _folded(path: Path) -> str:
    # Windows and macOS do not tell names apart by case.
    return str(path.resolve()).casefold()
