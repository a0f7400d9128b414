"""Which files are results, of which scan. A report says so; a name never does.

Needs the standard library alone, as do naming.py and placing.py, so that the headless client can share them.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import DexError

REPORT_ENDING = "report.json"
_READABLE_VERSIONS = (1,)
_PICTURE_ENDING = re.compile(r"(a|b|check)\.[A-Za-z]+")
_COARSEST_CLOCK_SECONDS = 2  # FAT's.


@dataclass(frozen=True)
class Record:
    """A report, read for what it says of the files beside it."""

    folder: Path
    stem: str
    report: dict[str, Any]

    @property
    def path(self) -> Path:
        return result_path(self.folder, self.stem, REPORT_ENDING)

    @property
    def scan(self) -> str | None:
        """The SHA-256 of the scan, where the report has it."""
        return self.section("scan").get("sha256")

    @property
    def pictures(self) -> dict[Path, str | None]:
        """The SHA-256 of each. Reports from dex 0.1 have none."""
        listed = self.section("files") or dict.fromkeys(self._implied_endings())
        return {
            result_path(self.folder, self.stem, ending): digest
            for ending, digest in listed.items()
            if _PICTURE_ENDING.fullmatch(ending)
        }

    def section(self, key: str) -> dict[str, Any]:
        found = self.report.get(key)
        return found if isinstance(found, dict) else {}

    def check_version(self) -> None:
        if (version := self.report["format_version"]) not in _READABLE_VERSIONS:
            raise DexError(
                f"{self.path} has format version {version!r}, which this dex does not know; "
                "update dex, or choose another folder"
            )

    def is_complete(self) -> bool:
        return all(path.exists() for path in self.pictures)

    def wrote(self, path: Path) -> bool:
        pictures = self.pictures
        return path in pictures and path.is_file() and (pictures[path] is None or pictures[path] == sha256(path))

    def replaceable(self) -> list[Path]:
        """The pictures that are still as they were written. A retouched one is the user's work."""
        latest = self.path.stat().st_mtime + _COARSEST_CLOCK_SECONDS
        return [
            path
            for path, digest in self.pictures.items()
            if self.wrote(path) and (digest or path.stat().st_mtime <= latest)
        ]

    def _implied_endings(self) -> list[str]:
        """dex 0.1 gave the layers' format among the command's options, and from a node not at all."""
        pairs = {name: [f"a.{name}", f"b.{name}"] for name in ("png", "tiff", "jpg")}
        found = (pair for pair in pairs.values() if all(result_path(self.folder, self.stem, e).exists() for e in pair))
        return [*(pairs.get(str(self.section("options").get("format"))) or next(found, [])), "check.jpg"]


def result_path(folder: Path | str, stem: str, ending: str) -> Path:
    return Path(folder, f"{stem}_{ending}")


def read_record(folder: Path, stem: str) -> Record | None:
    """None where the stem has no report of dex's."""
    try:
        report = json.loads(result_path(folder, stem, REPORT_ENDING).read_bytes())
    except (OSError, ValueError):
        return None
    is_ours = isinstance(report, dict) and "format_version" in report and {"assumed", "scan", "frames"} & set(report)
    return Record(folder, stem, report) if is_ours else None


def is_result(path: Path) -> bool:
    record = read_record(path.parent, path.name.rpartition("_")[0])
    return record is not None and (path == record.path or record.wrote(path))


def fingerprint(path: Path) -> dict[str, str]:
    """Tells a later run whether results came from this very file."""
    return {"name": path.name, "sha256": sha256(path)}


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
