"""The four files that a separated scan becomes."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ..files.write import encoder
from ..physics.arrays import Picture
from ..physics.density import Density
from ..separation.finishing import Finish, finish
from ..separation.result import SeparationResult
from .check_sheet import check_sheet
from .placing import Writer, place_results
from .record import REPORT_ENDING, Record, read_record, result_path
from .report import build_report

UNFINISHED = (Finish(), Finish())


class ResultPaths(NamedTuple):
    layer_a: Path
    layer_b: Path
    check: Path
    report: Path


def result_endings(picture_format: str) -> tuple[str, str, str, str]:
    return f"a.{picture_format}", f"b.{picture_format}", "check.jpg", REPORT_ENDING


def result_paths(folder: Path | str, stem: str, picture_format: str = "png") -> ResultPaths:
    return ResultPaths(*(result_path(folder, stem, ending) for ending in result_endings(picture_format)))


def save_results(
    folder: Path | str,
    stem: str,
    density: Density,
    result: SeparationResult,
    *,
    seed: int | None = None,
    picture_format: str = "png",
    finishes: tuple[Finish, Finish] = UNFINISHED,
    overwrite: bool | Record = False,
    notes: dict[str, Any] | None = None,
) -> ResultPaths:
    """Write a scan-size result: all four files, or none. `notes` are further entries for the report.

    `overwrite` replaces the results that this stem's report lists, or those of the given record, and no other file.
    """
    encode = encoder(picture_format)
    replaced = read_record(Path(folder), stem) if overwrite is True else overwrite or None
    if replaced:
        replaced.check_version()
    finishing = {side: asdict(settings) for side, settings in zip("ab", finishes, strict=True)}
    report = {**build_report(density, result, seed), "finishing": finishing, **(notes or {})}

    def write_layer(layer: Picture, settings: Finish, file: BinaryIO) -> None:
        encode(file, finish(layer, settings, density.tone), density.metadata.turned(settings.turn))

    layer_a, layer_b, check, _ = result_endings(picture_format)
    pictures: dict[str, Writer] = {
        layer_a: partial(write_layer, result.layer_a, finishes[0]),
        layer_b: partial(write_layer, result.layer_b, finishes[1]),
        check: lambda file: encoder("jpg")(file, check_sheet(density, result)),
    }
    place_results(Path(folder), stem, pictures, report, replaced)
    return result_paths(folder, stem, picture_format)
