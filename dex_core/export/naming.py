"""Under what name the results of each scan of a roll go."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path

from .record import REPORT_ENDING, Record, read_record, result_path

_LONGEST_STEM_BYTES = 230  # Leaves room for an ending in a name of 255.


class Namer:
    """Gives each scan its own stem: the one it asks for, or that with _2, _3... where another scan has it."""

    def __init__(self, folder: Path, endings: Iterable[str], inputs: Sequence[Path]) -> None:
        """No result with one of these `endings` takes the name of one of the `inputs`."""
        self.folder, self._endings = folder, list(endings)
        self._inputs = {_folded(path) for path in inputs}
        self._input_stems = {path.stem.casefold() for path in inputs}
        self._given: set[str] = set()
        reported = sorted(path.name.rpartition("_")[0] for path in folder.glob(f"*_{REPORT_ENDING}"))
        self._records = [record for stem in reported if (record := read_record(folder, stem))]

    def earlier(self, wanted: str, scan_sha256: str) -> Record | None:
        """Claims the results that this very scan has from an earlier run."""
        family = re.compile(re.escape(shortened(wanted)) + r"(_\d+)?", re.IGNORECASE)
        for record in self._records:
            if (
                record.scan == scan_sha256
                and family.fullmatch(record.stem)
                and record.stem.casefold() not in self._given
            ):
                self._given.add(record.stem.casefold())
                return record
        return None

    def stem_for(self, wanted: str, earlier: Record | None) -> str:
        if earlier and self._spares_inputs(earlier.stem):
            return earlier.stem
        wanted = shortened(wanted)
        numbered = (f"{wanted}_{number}" for number in count(2))
        stems = chain([wanted], (stem for stem in numbered if stem.casefold() not in self._input_stems))
        taken = self._given | {record.stem.casefold() for record in self._records}
        stem = next(stem for stem in stems if stem.casefold() not in taken and self._spares_inputs(stem))
        self._given.add(stem.casefold())
        return stem

    def _spares_inputs(self, stem: str) -> bool:
        return self._inputs.isdisjoint(_folded(result_path(self.folder, stem, ending)) for ending in self._endings)


def shortened(stem: str) -> str:
    while len(stem.encode(errors="replace")) > _LONGEST_STEM_BYTES:
        stem = stem[:-1]
    return stem


def _folded(path: Path) -> str:
    # Windows and macOS do not tell names apart by case.
    return str(path.resolve()).casefold()
