"""Pictures to 16-bit PNG, 16-bit TIFF or JPEG, each with its colour profile."""

import io
from pathlib import Path
from typing import BinaryIO, Protocol

from ..errors import DexError
from ..metadata import NO_METADATA, Metadata
from ..physics.arrays import Picture
from .atomic import written_together
from .descriptions import exif_block, png_chunks, tiff_tags
from .optional import require
from .samples import to_pillow, to_vips
from .srgb_profiles import srgb_profile
from .tiff_pages import list_pages

_JPEG_LONGEST_SIDE = 65500
_PNG_HEADER_BYTES = 33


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
    if name != "jpg":
        require("pyvips", f"writing 16-bit {name.upper()}")
    if name == "tiff":
        require("tifftools", "writing TIFF")
    return _ENCODERS[name]


def _encode_png(file: BinaryIO, picture: Picture, metadata: Metadata = NO_METADATA) -> None:
    # Grain leaves few repeats to find, so a harder search for them costs more than it saves.
    encoded = to_vips(picture).pngsave_buffer(compression=1, keep=0)
    # libvips would invent a resolution and turn names into ASCII, so only its header and pixels are kept.
    file.write(encoded[:_PNG_HEADER_BYTES])
    file.write(png_chunks(metadata, srgb_profile(picture.shape[2])))
    file.write(memoryview(encoded)[encoded.index(b"IDAT", _PNG_HEADER_BYTES) - 4 :])


def _encode_tiff(file: BinaryIO, picture: Picture, metadata: Metadata = NO_METADATA) -> None:
    image = to_vips(picture, srgb_profile(picture.shape[2]))
    (page,) = list_pages(io.BytesIO(image.tiffsave_buffer(compression="deflate", predictor="horizontal", level=1)))
    page.write(file, tiff_tags(metadata))  # libvips writes no date, artist or copyright.


def _encode_jpeg(file: BinaryIO, picture: Picture, metadata: Metadata = NO_METADATA) -> None:
    if max(picture.shape) > _JPEG_LONGEST_SIDE:
        raise DexError(f"JPEG holds at most {_JPEG_LONGEST_SIDE} pixels a side; choose PNG or TIFF")
    described = {"icc_profile": srgb_profile(picture.shape[2]), "exif": exif_block(metadata)}
    to_pillow(picture).save(file, "JPEG", quality=95, subsampling=0, dpi=metadata.dpi or (0, 0), **described)


_ENCODERS: dict[str, Encoder] = {"png": _encode_png, "tiff": _encode_tiff, "jpg": _encode_jpeg}
FORMATS = tuple(_ENCODERS)
