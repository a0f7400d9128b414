"""Puts a scan's pictures and their report into a folder, at the cost of no file that is the user's."""

import hashlib
import json
import re
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import DexError
from .record import REPORT_ENDING, Record, read_record, result_path, sha256

Writer = Callable[[BinaryIO], object]

_DRAFT_NAME = re.compile(r"\.dex-[0-9a-f]{32}\.part")
_ABANDONED_AFTER_SECONDS = 900  # A younger draft may be that of a run which is still going.


def place_results(
    folder: Path,
    stem: str,
    pictures: Mapping[str, Writer],
    report: dict[str, Any],
    replaced: Record | None = None,
) -> None:
    """`pictures` has a writer for each ending. Nothing is moved or removed until all of them are written.

    Only the files of `replaced` give way. Any other picture that is there must equal the new one, which lets a
    cut-short set be completed.
    """
    drafts = {
        ending: folder / f"{_draft_prefix(stem)}{uuid.uuid4().hex[:16]}.part" for ending in (REPORT_ENDING, *pictures)
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        remove_abandoned_drafts(folder, stem)
        for ending, write in pictures.items():
            with drafts[ending].open("wb") as file:
                write(file)
        report = report | {"files": {ending: sha256(drafts[ending]) for ending in pictures}}
        drafts[REPORT_ENDING].write_text(json.dumps(report, indent=2) + "\n", encoding="ascii")

        moves = {result_path(folder, stem, ending): draft for ending, draft in drafts.items()}
        outdated = [*replaced.replaceable(), replaced.path] if replaced else []
        there = read_record(folder, stem)
        for path in [path for path in moves if path.exists() and path not in outdated]:
            if path.is_file() and sha256(path) == sha256(moves[path]):
                del moves[path]
            elif not (there and path == there.path and _is_completed_by(there, report)):
                raise DexError(f"{path}: this file exists already{_way_out(path, there)}")
        # A report goes last and comes first, so that wherever a run is killed, no picture is left without one.
        for path in outdated:
            path.unlink()
        for path, draft in moves.items():
            draft.replace(path)
    except OSError as error:
        raise DexError(f"{folder}: cannot write here: {error.strerror or error}") from error
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()


def remove_abandoned_drafts(folder: Path, stem: str | None = None) -> None:
    """Those that a killed run left: any old one, and any of the `stem` that is about to be written again."""
    for path in folder.glob(".dex-*.part"):
        with suppress(OSError):  # Another run has just moved it, or it is another user's.
            is_old = time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS
            if _DRAFT_NAME.fullmatch(path.name) and (is_old or (stem and path.name.startswith(_draft_prefix(stem)))):
                path.unlink()


def _draft_prefix(stem: str) -> str:
    return f".dex-{hashlib.sha256(stem.encode(errors='replace')).hexdigest()[:16]}"


def _is_completed_by(there: Record, report: dict[str, Any]) -> bool:
    """Whether the new report may stand in for that of the same scan, whose set lacks a picture."""
    return there.scan is not None and there.scan == report.get("scan", {}).get("sha256") and not there.is_complete()


def _way_out(path: Path, there: Record | None) -> str:
    if there and path in (there.path, *there.replaceable()):
        return ", from an earlier separation; ask to overwrite it, or choose another folder"
    return ", and is not as dex wrote it, so it is never replaced; move it, or choose another folder"
