"""JPEG, WebP and GIF."""

import struct
from pathlib import Path

from PIL.ExifTags import Base as Tag

from ..errors import DexError
from .libvips import block, load, samples_of
from .stored import Stored
from .tags import read_metadata, tagged_colour_space, tags_in

_FORMATS = {b"\xff\xd8\xff": "JPEG", b"RIFF": "WEBP", b"GIF8": "GIF"}


def read_common(path: Path, header: bytes) -> Stored:
    kind = next((kind for magic, kind in _FORMATS.items() if header.startswith(magic)), None)
    if kind is None:
        raise DexError("not a picture in a known format, or its start is damaged")
    content = path.read_bytes()
    image = load(kind, content)
    xmp = block(image, "xmp-data")
    tags = tags_in({"exif": block(image, "exif-data"), "xmp": xmp})
    orientation, metadata = tags.get(Tag.Orientation, 1), read_metadata(tags, xmp, _jfif_dpi(header))
    if image.interpretation == "cmyk":
        return Stored(samples_of(image), kind, orientation, encoding="srgb", metadata=metadata)
    profile, space = block(image, "icc-profile-data"), tagged_colour_space(tags)
    return Stored(samples_of(image), kind, orientation, profile, colour_space=space, metadata=metadata)


def _jfif_dpi(header: bytes) -> tuple[float, ...]:
    """libvips does not tell a stated resolution from its own default."""
    mark, unit, across, down = struct.unpack_from(">5s2xBHH", header, 6)
    per_inch = {1: 1, 2: 2.54}.get(unit)
    return (per_inch * across, per_inch * down) if mark == b"JFIF\0" and per_inch else ()
