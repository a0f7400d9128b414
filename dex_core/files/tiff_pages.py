"""The pages of a TIFF file and their tags, through tifftools.

Not tifffile: it reads LZW only with imagecodecs, and installing either would replace a user's numpy 1.26.
"""

import io
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from PIL.TiffTags import ASCII, LONG, RATIONAL, SIGNED_RATIONAL, lookup

from ..errors import DexError
from .optional import require
from .tags import Tags

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_MOST_VISITS = 200
_MOST_NONSENSE_TAGS = 32
_BLOCKS = (Tag.InterColorProfile, Tag.XMLPacket)


@dataclass(frozen=True)
class Page:
    directory: dict[str, Any]
    """As tifftools holds it."""
    address: dict[str, int]
    """How libvips is asked for this page."""

    @cached_property
    def tags(self) -> Tags:
        return _values(self.directory)

    @property
    def size(self) -> tuple[int, int]:
        return self.tags.get(Tag.ImageWidth, 0), self.tags.get(Tag.ImageLength, 0)

    @property
    def lost_tags(self) -> list[int]:
        """Listed, but without a value that could be read."""
        return [tag for tag in self.directory["tags"] if tag not in self.tags]

    def write(self, file: BinaryIO, changes: Mapping[int, Any], kept: Iterable[int] | None = None) -> None:
        """As a TIFF of its own with other tags, its pixels copied as they are. A change to None removes a tag."""
        entries = self.directory["tags"]
        tags = {tag: entries[tag] for tag in kept or entries if tag in entries and tag not in changes}
        tags |= {int(tag): _entry(tag, value) for tag, value in changes.items() if value is not None}
        require("tifftools", "TIFF").write_tiff({**self.directory, "tags": tags}, file, ifdsFirst=True)


class _Finite(io.BufferedReader):
    """tifftools would follow a circle of directories for ever."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self._visits: Counter[int] = Counter()

    def seek(self, target: int, whence: int = 0) -> int:
        self._visits[target] += 1
        if self._visits[target] > _MOST_VISITS:
            raise DexError("the file is damaged: its TIFF directories run in a circle")
        return super().seek(target, whence)


def open_tiff(path: Path) -> BinaryIO:
    return _Finite(path)


def list_pages(file: BinaryIO) -> list[Page]:
    """The chain of pages, then those nested under the first. `file` must stay open while they are used."""
    chain = require("tifftools", "TIFF").read_tiff(file, maxUnknown=_MOST_NONSENSE_TAGS)["ifds"]
    if not chain:
        raise DexError("the file is damaged or cut off: it lacks its TIFF directory")
    nested = _nested(chain[0], Tag.SubIFDs)
    return [
        *(Page(directory, {"page": index}) for index, directory in enumerate(chain)),
        *(Page(directory, {"subifd": index}) for index, directory in enumerate(nested)),
    ]


def main_page(pages: list[Page]) -> Page:
    """The frame, among previews and infrared pages: the first of the largest, with the most channels."""
    return max(pages, key=lambda page: (page.size[0] * page.size[1], page.tags.get(Tag.SamplesPerPixel, 1)))


def _nested(directory: dict[str, Any], tag: int) -> list[dict[str, Any]]:
    return [chain[0] for chain in directory["tags"].get(tag, {}).get("ifds", ()) if chain]


def _values(directory: dict[str, Any]) -> dict[int, Any]:
    """With the EXIF tags, and in the forms that Pillow gives for other formats."""
    values: dict[int, Any] = {}
    for nested in _nested(directory, IFD.Exif) + _nested(directory, IFD.Interop):
        values |= _values(nested)
    return values | {tag: _value(tag, entry) for tag, entry in directory["tags"].items() if "data" in entry}


def _value(tag: int, entry: dict[str, Any]) -> Any:
    data = entry["data"]
    if isinstance(data, str):
        return data.encode()
    if isinstance(data, bytes) or tag in _BLOCKS:
        return bytes(data)
    if entry["datatype"] in (RATIONAL, SIGNED_RATIONAL):
        data = [top / bottom if bottom else 0 for top, bottom in zip(data[::2], data[1::2], strict=True)]
    return data[0] if len(data) == 1 else tuple(data)


def _entry(tag: int, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {
            "datatype": LONG,
            "ifds": [[{"tags": {key: _entry(key, each) for key, each in value.items()}, "size": 0}]],
        }
    if isinstance(value, str | bytes):
        return {"datatype": ASCII, "data": value}
    datatype = lookup(tag).type or LONG
    if datatype == RATIONAL:
        return {"datatype": datatype, "data": [round(1000 * value), 1000]}
    return {"datatype": datatype, "data": value if isinstance(value, list) else [value]}
