"""The four files that a separated scan becomes."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from ..files.atomic import written_together
from ..files.write import encoder
from ..physics.density import Density
from ..result import SeparationResult
from ..separation.finishing import Finish, finish
from .check_sheet import check_sheet
from .report import build_report

UNFINISHED = (Finish(), Finish())


class ResultPaths(NamedTuple):
    layer_a: Path
    layer_b: Path
    check: Path
    report: Path


def result_paths(folder: Path | str, stem: str, picture_format: str = "png") -> ResultPaths:
    endings = (f"a.{picture_format}", f"b.{picture_format}", "check.jpg", "report.json")
    return ResultPaths(*(Path(folder, f"{stem}_{ending}") for ending in endings))


def save_results(
    folder: Path | str,
    stem: str,
    density: Density,
    result: SeparationResult,
    *,
    seed: int | None = None,
    picture_format: str = "png",
    finishes: tuple[Finish, Finish] = UNFINISHED,
    overwrite: bool = False,
    notes: dict[str, Any] | None = None,
) -> ResultPaths:
    """Write a scan-size result: all four files, or none. `notes` are further entries for the report."""
    paths, encode = result_paths(folder, stem, picture_format), encoder(picture_format)
    finishing = {side: asdict(settings) for side, settings in zip("ab", finishes, strict=True)}
    report = {**build_report(density, result, seed), "finishing": finishing, **(notes or {})}
    with written_together(paths, overwrite) as (*layer_drafts, check_draft, report_draft):
        for draft, layer, settings in zip(layer_drafts, result.layers, finishes, strict=True):
            with draft.open("wb") as file:
                encode(file, finish(layer, settings, density.tone), density.metadata.turned(settings.turn))
        with check_draft.open("wb") as file:
            encoder("jpg")(file, check_sheet(density, result))
        report_draft.write_text(json.dumps(report, indent=2) + "\n", encoding="ascii")
    return paths
