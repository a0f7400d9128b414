"""A roll's frames, the likeliest double exposures first: as one contact sheet, and as JSON."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageOps

from ..errors import DexError
from ..files.samples import to_pillow
from ..physics.arrays import Picture
from .placing import place_results
from .record import Record, read_record, result_path
from .report import REPORT_VERSION

STEM = "find"
_TILE, _GAP, _CAPTION_HEIGHT = 256, 6, 22
_LONGEST_NAME = 28


class Found(NamedTuple):
    scan: Path
    double_chance: float
    second_exposure_found: bool
    thumbnail: Image.Image


def thumbnail(picture: Picture) -> Image.Image:
    return ImageOps.pad(to_pillow(picture).convert("RGB"), (_TILE, _TILE), color=(32, 32, 32))


def earlier_sheet(folder: Path, overwrite: bool) -> Record | None:
    """The ranking that a new one would replace. Asked first, so that a refusal costs no wait."""
    earlier = read_record(folder, STEM)
    if earlier and not (overwrite and "frames" in earlier.report):
        way_out = "pass --overwrite or " * ("frames" in earlier.report)
        raise DexError(f"{earlier.path} exists; {way_out}choose another folder")
    return earlier


def save_roll_sheet(folder: Path, ranked: Sequence[Found], replaced: Record | None) -> Path:
    frames = [
        {"scan": str(scan), "double_chance": round(chance, 4), "second_exposure_found": found}
        for scan, chance, found, _ in ranked
    ]
    write = partial(_sheet(ranked).save, format="JPEG", quality=88)
    place_results(folder, STEM, {"check.jpg": write}, {"format_version": REPORT_VERSION, "frames": frames}, replaced)
    return result_path(folder, STEM, "check.jpg")


def _sheet(ranked: Sequence[Found]) -> Image.Image:
    columns = math.ceil(math.sqrt(len(ranked)))
    width, height = _TILE + _GAP, _TILE + _CAPTION_HEIGHT + _GAP
    sheet = Image.new("RGB", (columns * width + _GAP, math.ceil(len(ranked) / columns) * height), (32, 32, 32))
    draw = ImageDraw.Draw(sheet)
    for index, frame in enumerate(ranked):
        left, top = _GAP + index % columns * width, index // columns * height
        sheet.paste(frame.thumbnail, (left, top + _CAPTION_HEIGHT))
        colour = (255, 190, 60) if frame.second_exposure_found else (200, 200, 200)
        name = frame.scan.name[-_LONGEST_NAME:].encode(errors="replace").decode()
        draw.text((left, top + 4), f"{frame.double_chance:.0%}  {name}", colour, font_size=14)
    return sheet
