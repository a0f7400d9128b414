"""TIFF in any layout, through libvips. Pillow reads only the tags."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from ..errors import DexError
from .optional import require
from .stored import Stored

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_MOST_PAGES = 16
_SENSOR_PHOTOMETRICS = (32803, 34892)  # A colour filter array, and DNG's linear raw.
_ASSOCIATED_ALPHA = 1
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _CIELAB = 0, 1, 2, 8
_SEPARATE_PLANES = 2
_SHORT = 3
_CLASSIC_VERSION = 42
_LAYOUT_TAGS = (Tag.ImageWidth, Tag.ImageLength, Tag.TileWidth, Tag.TileLength, Tag.Compression, Tag.Predictor)


@dataclass(frozen=True)
class Page:
    tags: ImageFileDirectory_v2
    offset: int
    address: dict[str, int]
    """How libvips is asked for this page."""

    @property
    def size(self) -> tuple[int, int]:
        return self.tags.get(Tag.ImageWidth, 0), self.tags.get(Tag.ImageLength, 0)

    @property
    def extent(self) -> tuple[int, int]:
        return self.size[0] * self.size[1], self.tags.get(Tag.SamplesPerPixel, 1)


def list_pages(file: BinaryIO, header: bytes) -> list[Page]:
    """`file` must stay open while the pages are used: from version 13, Pillow reads a tag when it is asked for."""
    # Pillow knows BigTIFF only by its little-endian magic, but takes the byte order apart from that.
    start = b"II+\0" + header[4:16] if _is_big(header) else header[:8]

    def page_at(offset: int, **address: int) -> Page:
        tags = ImageFileDirectory_v2(start, prefix=header[:2])
        file.seek(offset)
        tags.load(file)
        return Page(tags, offset, address)

    pages: list[Page] = []
    offset = ImageFileDirectory_v2(start, prefix=header[:2]).next
    while offset and len(pages) < _MOST_PAGES and all(offset != page.offset for page in pages):
        pages.append(page_at(offset, page=len(pages)))
        offset = pages[-1].tags.next
    if not pages or 0 in pages[0].size:
        raise DexError("the file is damaged or cut off: it lacks its TIFF directory")
    nested = np.atleast_1d(pages[0].tags.get(Tag.SubIFDs, ()))[:_MOST_PAGES]
    return pages + [page_at(int(offset), subifd=index) for index, offset in enumerate(nested)]


def holds_sensor_data(pages: list[Page]) -> bool:
    """DNG and most camera raws are TIFF files, whose first page is only a preview."""
    return any(
        Tag.DNGVersion in page.tags or page.tags.get(Tag.PhotometricInterpretation) in _SENSOR_PHOTOMETRICS
        for page in pages
    )


def main_page(pages: list[Page]) -> Page:
    """The frame, among previews and infrared pages: the first of the largest, with the most channels."""
    return max(pages, key=lambda page: page.extent)


def read_tiff(path: Path, header: bytes, pages: list[Page]) -> Stored:
    page = main_page(pages)
    tags = page.tags
    bits = tags.get(Tag.BitsPerSample, (1,))[0]
    if bits not in (1, 2, 4, 8, 16, 32):
        raise DexError(f"TIFF with {bits} bits a sample is not supported; save it with 16")
    if tags.get(Tag.PhotometricInterpretation) == _CIELAB and bits == 8:
        with Image.open(path) as lab:  # libvips fails on this one layout.
            return Stored(np.asarray(lab.convert("RGB")), "TIFF", encoding="srgb")
    content = bytearray(path.read_bytes())
    orientation, profile = tags.get(Tag.Orientation, 1), tags.get(Tag.InterColorProfile) or None
    notes = {"pages": len(pages), "page_read": pages.index(page) + 1} if len(pages) > 1 else {}
    if tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES and Tag.TileOffsets in tags:
        return Stored(_tiled_planes(content, tags), "TIFF", orientation, profile, notes=notes)
    _untag_associated_alpha(content, header, page)
    image = _open(content, tiled=Tag.TileOffsets in tags, **page.address)
    if image.interpretation in ("cmyk", "lab", "labs"):
        return Stored(image.colourspace("rgb16").numpy(), "TIFF", orientation, encoding="srgb", notes=notes)
    samples = np.atleast_3d(image.numpy())[..., :4]
    if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO and samples.dtype.kind == "f":
        samples = 1 - samples  # libvips inverts only integers.
    return Stored(samples, "TIFF", orientation, profile, notes=notes)


def _open(content: bytearray, tiled: bool, **address: int) -> Any:
    """The image only borrows `content`, which must outlive it."""
    pyvips = require("pyvips", "reading TIFF")
    source = pyvips.Source.new_from_memory(content)
    fail_on = "warning" if tiled else "error"  # A missing or damaged tile is only a warning, and comes out black.
    return pyvips.Image.tiffload_source(source, access="sequential", fail_on=fail_on, unlimited=True, **address)


def _tiled_planes(content: bytearray, tags: ImageFileDirectory_v2) -> np.ndarray:
    """libvips refuses tiles in separate planes, so each plane is described to it as a grey picture of its own."""
    count, photometric = tags.get(Tag.SamplesPerPixel, 1), tags.get(Tag.PhotometricInterpretation, _BLACK_IS_ZERO)
    if photometric > _RGB:
        raise DexError("tiled TIFF in separate planes is supported only in grey and RGB")
    tiles = len(tags[Tag.TileOffsets]) // count
    planes = []
    for index in range(min(count, 4)):
        plane = ImageFileDirectory_v2(prefix=tags.prefix)
        plane.update({tag: tags[tag] for tag in _LAYOUT_TAGS if tag in tags})
        plane.update({tag: tags[tag][0] for tag in (Tag.BitsPerSample, Tag.SampleFormat) if tag in tags})
        plane[Tag.PhotometricInterpretation] = min(photometric, _BLACK_IS_ZERO)
        for tag in (Tag.TileOffsets, Tag.TileByteCounts):
            plane[tag] = tags[tag][index * tiles : (index + 1) * tiles]
        described = content + plane.tobytes(len(content))
        described[2:8] = struct.pack(_byte_order(tags.prefix) + "HI", _CLASSIC_VERSION, len(content))
        planes.append(_open(described, tiled=True).numpy())
    return np.stack(planes, -1)


def _byte_order(header: bytes) -> str:
    return "<" if header[:2] == b"II" else ">"


def _is_big(header: bytes) -> bool:
    return b"+" in header[2:4]


def _untag_associated_alpha(content: bytearray, header: bytes, page: Page) -> None:
    """Some scanners tag infrared as associated alpha, and libvips would then divide the picture by it."""
    if page.tags.get(Tag.ExtraSamples) != (_ASSOCIATED_ALPHA,):
        return
    layout = _byte_order(header) + ("HHQH" if _is_big(header) else "HHIH")
    at = content.find(struct.pack(layout, Tag.ExtraSamples, _SHORT, 1, _ASSOCIATED_ALPHA), page.offset)
    if at >= 0:
        struct.pack_into(layout, content, at, Tag.ExtraSamples, _SHORT, 1, 0)
