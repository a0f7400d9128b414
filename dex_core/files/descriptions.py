"""Metadata in the forms that the written formats hold."""

import io
import struct
import zlib
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from PIL.PngImagePlugin import PngInfo, putchunk

from ..metadata import Metadata
from .png_reader import METRES_PER_INCH
from .tags import INCH

_NO_UNIT = 1
_EXIF_MARK = b"Exif\0\0"


def tiff_tags(metadata: Metadata) -> dict[int, Any]:
    """TIFF must state a resolution, but may leave it without a unit."""
    return {Tag.XResolution: 1, Tag.YResolution: 1, Tag.ResolutionUnit: _NO_UNIT, **_tags(metadata)}


def exif_block(metadata: Metadata) -> bytes:
    """As JPEG holds it. Empty where there is nothing to say."""
    exif = Image.Exif()
    exif.update(_tags(metadata))
    return exif.tobytes() if exif else b""


def _tags(metadata: Metadata) -> dict[int, Any]:
    """Names are in UTF-8, which readers expect although the specifications say ASCII."""
    names = {Tag.Artist: metadata.artist, Tag.Copyright: metadata.copyright}
    tags: dict[int, Any] = {tag: name.encode() for tag, name in names.items() if name}
    if metadata.dpi:
        tags |= {Tag.XResolution: metadata.dpi[0], Tag.YResolution: metadata.dpi[1], Tag.ResolutionUnit: INCH}
    if metadata.date:
        date = f"{metadata.date.year:04}:{metadata.date:%m:%d %H:%M:%S}"
        tags |= {Tag.DateTime: date, IFD.Exif: {Tag.DateTimeOriginal: date}}
    return tags


def png_chunks(metadata: Metadata, profile: bytes) -> bytes:
    """All that comes between the header and the pixels. Some programs read only the EXIF, others only the text."""
    info = PngInfo()
    info.add(b"iCCP", b"sRGB\0\0" + zlib.compress(profile))
    if metadata.dpi:
        info.add(b"pHYs", struct.pack(">IIB", *(round(dpi / METRES_PER_INCH) for dpi in metadata.dpi), 1))
    if exif := exif_block(metadata):
        info.add(b"eXIf", exif.removeprefix(_EXIF_MARK))
    date = metadata.date and metadata.date.isoformat(timespec="seconds")
    texts = {"Author": metadata.artist, "Copyright": metadata.copyright, "Creation Time": date, **metadata.png_text}
    for keyword, text in texts.items():
        if text:
            info.add_text(keyword, text)
    written = io.BytesIO()
    for kind, data, *_ in info.chunks:
        putchunk(written, kind, data)
    return written.getvalue()
