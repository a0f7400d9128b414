"""Pictures to 16-bit PNG, 16-bit TIFF or JPEG, each with its colour profile."""

import struct
import zlib
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np
from PIL.PngImagePlugin import putchunk

from ..errors import DexError
from ..metadata import NO_METADATA, Metadata
from ..physics.arrays import Picture, strips
from .atomic import written_together
from .optional import require
from .samples import quantise, to_pillow, to_vips
from .srgb_profiles import srgb_profile

_JPEG_LONGEST_SIDE = 65500
_PNG_FILTER_SUB = 1


class Encoder(Protocol):
    def __call__(self, file: BinaryIO, picture: Picture, metadata: Metadata = NO_METADATA) -> None: ...


def write_picture(
    path: Path | str, picture: Picture, overwrite: bool = False, metadata: Metadata = NO_METADATA
) -> None:
    """Write an sRGB picture atomically, in the format that the suffix names."""
    path = Path(path)
    encode = encoder(path.suffix[1:])
    with written_together([path], overwrite) as (draft,), draft.open("wb") as file:
        encode(file, picture, metadata)


def encoder(picture_format: str) -> Encoder:
    """What writes a picture to an open file. Fails at once where the format cannot be written here."""
    name = {"tif": "tiff", "jpeg": "jpg"}.get(picture_format.lower(), picture_format.lower())
    if name not in _ENCODERS:
        raise DexError(f"cannot write the format {picture_format!r}; choose from {', '.join(FORMATS)}")
    if name == "tiff":
        require("pyvips", "writing TIFF")
    return _ENCODERS[name]


def _encode_png(file: BinaryIO, picture: Picture, metadata: Metadata = NO_METADATA) -> None:
    # Pillow cannot write 16-bit colour, and the default format must need nothing that ComfyUI lacks.
    height, width, channels = picture.shape
    file.write(b"\x89PNG\r\n\x1a\n")
    putchunk(file, b"IHDR", struct.pack(">IIBB3x", width, height, 16, 2 if channels == 3 else 0))
    putchunk(file, b"iCCP", b"sRGB\0\0", zlib.compress(srgb_profile(channels)))
    for keyword, text in metadata.png_text.items():
        putchunk(file, b"tEXt", f"{keyword}\0{text}".encode("latin-1"))
    # Grain leaves few repeats to find, so a search for them costs time and saves nothing.
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)
    pixel_bytes = 2 * channels
    for rows in strips(picture):
        strip = quantise(picture[rows], np.uint16).astype(">u2").reshape(-1, width * channels).view("u1")
        lines = np.insert(strip, 0, _PNG_FILTER_SUB, axis=1)
        lines[:, 1 + pixel_bytes :] -= strip[:, :-pixel_bytes]
        if compressed := deflate.compress(lines.tobytes()):
            putchunk(file, b"IDAT", compressed)
    putchunk(file, b"IDAT", deflate.flush())
    putchunk(file, b"IEND")


def _encode_tiff(file: BinaryIO, picture: Picture, metadata: Metadata = NO_METADATA) -> None:
    image = to_vips(picture, srgb_profile(picture.shape[2]))
    file.write(image.tiffsave_buffer(compression="deflate", predictor="horizontal", level=1))


def _encode_jpeg(file: BinaryIO, picture: Picture, metadata: Metadata = NO_METADATA) -> None:
    if max(picture.shape) > _JPEG_LONGEST_SIDE:
        raise DexError(f"JPEG holds at most {_JPEG_LONGEST_SIDE} pixels a side; choose PNG or TIFF")
    to_pillow(picture).save(file, "JPEG", quality=95, subsampling=0, icc_profile=srgb_profile(picture.shape[2]))


_ENCODERS: dict[str, Encoder] = {"png": _encode_png, "tiff": _encode_tiff, "jpg": _encode_jpeg}
FORMATS = tuple(_ENCODERS)
