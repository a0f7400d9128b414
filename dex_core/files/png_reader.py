"""PNG. Its chunks are read here, since libvips passes on only some, and Pillow none of over 1 MB."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL.ExifTags import Base as Tag
from PIL.PngImagePlugin import ChunkStream

from ..physics.colour import srgb_to_linear
from .code_points import coded_colour_space
from .colour_spaces import SRGB_PRIMARIES, ColourSpace, are_srgb, power
from .libvips import load, samples_of
from .stored import Stored
from .tags import read_metadata, tagged_colour_space, tags_in

PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
METRES_PER_INCH = 0.0254
_XMP = "XML:com.adobe.xmp"
_KEYWORDS = (_XMP, "Raw profile type exif", "Author", "Copyright", "Creation Time")
_MOST_INFLATED_BYTES = 2**26


def read_png(path: Path) -> Stored:
    content = path.read_bytes()
    image = load("PNG", content)
    listed = list(_chunks(content))
    chunks, text = dict(listed), _text(listed)
    tags = tags_in({**text, "exif": chunks.get(b"eXIf")})
    metadata = read_metadata(tags, text.get(_XMP, "").encode(), _dpi(chunks.get(b"pHYs", b"")), text)
    stored = Stored(samples_of(image), "PNG", tags.get(Tag.Orientation, 1), metadata=metadata)
    # In the order of priority that the specification gives.
    if b"cICP" in chunks:
        space = _coded_space(chunks[b"cICP"], depth=8 * stored.samples.itemsize)
        if (space.curve and space.primaries) or b"iCCP" not in chunks:
            return replace(stored, colour_space=space)
    if b"iCCP" in chunks:
        packed = chunks[b"iCCP"].partition(b"\0")[2][1:]
        return replace(stored, profile=_inflated(packed) or packed)  # Damage counts only if the profile is used.
    if b"sRGB" in chunks:
        return replace(stored, encoding="srgb")
    return replace(stored, colour_space=_measured_space(chunks) or tagged_colour_space(tags))


def _chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """All but the pixels."""
    file = io.BytesIO(content)
    stream, kind = ChunkStream(file), b""
    file.seek(len(PNG_MAGIC))
    while kind != b"IEND" and file.tell() + 8 <= len(content):
        kind, start, length = stream.read()
        if kind != b"IDAT":
            yield kind, file.read(length)
        file.seek(start + length + 4)


def _text(chunks: list[tuple[bytes, bytes]]) -> dict[str, str]:
    bodies = {
        keyword: (kind, data[len(keyword) + 1 :])
        for kind, data in chunks
        for keyword in _KEYWORDS
        if kind in (b"tEXt", b"zTXt", b"iTXt") and data.startswith(f"{keyword}\0".encode())
    }
    return {keyword: _decoded(kind, body) for keyword, (kind, body) in bodies.items()}


def _decoded(kind: bytes, body: bytes) -> str:
    if kind != b"iTXt":
        return (_inflated(body[1:]) if kind == b"zTXt" else body).decode("latin-1")
    text = body[2:].split(b"\0", 2)[-1]  # After the language and the translated keyword.
    return (_inflated(text) if body.startswith(b"\1") else text).decode(errors="replace")


def _inflated(data: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(data, _MOST_INFLATED_BYTES)
    return b""


def _dpi(chunk: bytes) -> tuple[float, ...]:
    in_metres = chunk[8:] == b"\1"
    return tuple(METRES_PER_INCH * value for value in struct.unpack_from(">II", chunk)) if in_metres else ()


def _coded_space(chunk: bytes, depth: int) -> ColourSpace:
    primaries, transfer, matrix, full_range = chunk
    space = coded_colour_space(primaries, transfer)
    if matrix:
        return ColourSpace(f"H.273 matrix {matrix}", None)
    if full_range or not (curve := space.curve):
        return space
    white = (2**depth - 1) / 2 ** (depth - 8)
    return replace(space, curve=lambda values: curve(((values * white - 16) / 219).clip(0, 1)))


def _measured_space(chunks: dict[bytes, bytes]) -> ColourSpace | None:
    """From gAMA and cHRM."""
    exponent = int.from_bytes(chunks.get(b"gAMA", b""), "big") / 1e5
    stated = [value / 1e5 for value in struct.unpack(">8I", chunks.get(b"cHRM", bytes(32)))]
    primaries = stated if any(stated) and not are_srgb(stated) else None
    if not exponent:
        return ColourSpace("PNG cHRM", srgb_to_linear, primaries) if primaries else None
    if not primaries and abs(1 / exponent - 2.2) < 0.05:  # Programs write 2.2 to mean sRGB.
        return ColourSpace("sRGB")
    return ColourSpace("PNG gAMA" + " and cHRM" * bool(primaries), power(1 / exponent), primaries or SRGB_PRIMARIES)
