"""TIFF in any layout. libvips decodes it; a layout that it refuses or alters is handed to it as plain numbers."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL.ExifTags import Base as Tag

from ..errors import DexError
from ..physics.arrays import strips
from .colour_spaces import lab_to_srgb
from .libvips import load, samples_of
from .optional import require
from .samples import quantise
from .stored import Stored, check_size
from .tags import Tags, numbers, read_metadata, tagged_colour_space
from .tiff_pages import Page, main_page

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _INKS, _YCBCR, _CIELAB, _ICCLAB = 0, 1, 2, 5, 6, 8, 9
_ASSOCIATED_ALPHA = 1
_SEPARATE_PLANES = 2
_UNSIGNED = 1
_SEGMENT_TAGS = (Tag.StripOffsets, Tag.StripByteCounts, Tag.TileOffsets, Tag.TileByteCounts)
_CODING_TAGS = (
    *(Tag.ImageLength, Tag.RowsPerStrip, Tag.TileLength),
    *(Tag.Compression, Tag.Predictor, Tag.FillOrder, Tag.JPEGTables),
)


def read_tiff(path: Path, pages: list[Page]) -> Stored:
    page = main_page(pages)
    tags, photometric = page.tags, page.tags.get(Tag.PhotometricInterpretation)
    check_size(*page.size)
    if 0 in page.size or any(tag <= Tag.JPEGTables or tag == Tag.InterColorProfile for tag in page.lost_tags):
        raise DexError("the file is damaged or cut off: its TIFF directory is incomplete")
    if _needs_plain_reading(tags):
        samples = _interpreted(_plain_samples(page), tags)
    else:
        samples = _decoded(path.read_bytes(), tags, **page.address)
        if photometric == _WHITE_IS_ZERO and samples.dtype.kind == "f":
            samples = 1 - samples  # libvips inverts only integers.
    grey = photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO) and samples.shape[2] - len(_extras(tags)) < 3
    samples, orientation = samples[..., : 2 if grey else 4], tags.get(Tag.Orientation, 1)
    notes = {"pages": len(pages), "page_read": pages.index(page) + 1} if len(pages) > 1 else {}
    if _is_packed(tags):
        notes["bit_depth"] = _bits(tags)
    described = {**pages[0].tags, **tags}
    metadata = read_metadata(described, described.get(Tag.XMLPacket))
    if photometric in (_INKS, _CIELAB, _ICCLAB):
        return Stored(samples, "TIFF", orientation, encoding="srgb", metadata=metadata, notes=notes)
    profile, space = tags.get(Tag.InterColorProfile) or None, tagged_colour_space(tags)
    return Stored(samples, "TIFF", orientation, profile, colour_space=space, metadata=metadata, notes=notes)


def _needs_plain_reading(tags: Tags) -> bool:
    return (
        _is_packed(tags)
        or (_planes(tags) > 1 and tags.get(Tag.PhotometricInterpretation) != _YCBCR)
        or tags.get(Tag.PhotometricInterpretation) in (_CIELAB, _ICCLAB)
        or _ASSOCIATED_ALPHA in _extras(tags)  # Often infrared, and libvips would divide the picture by it.
    )


def _decoded(content: bytes, tags: Tags, **address: int) -> np.ndarray:
    # A missing or damaged tile is only a warning, and comes out black.
    return samples_of(load("TIFF", content, "warning" if Tag.TileOffsets in tags else "error", **address))


def _plain_samples(page: Page) -> np.ndarray:
    """Each plane is described as a grey picture of its own, and each packed sample as a few smaller ones."""
    tags, bits, planes = page.tags, _bits(page.tags), _planes(page.tags)
    channels, number_format = tags.get(Tag.SamplesPerPixel, 1) // planes, _first(tags, Tag.SampleFormat, _UNSIGNED)
    packed = _is_packed(tags)
    if packed and (bits > 16 or number_format != _UNSIGNED):
        raise DexError(f"TIFF with such samples of {bits} bits is not supported; save it with 16")
    piece_bits = math.gcd(bits, 4) if packed else bits
    widening, bands = (channels * bits // piece_bits, 1) if packed else (1, channels)
    layout: dict[int, Any] = {
        **{tag: tags[tag] * widening for tag in (Tag.ImageWidth, Tag.TileWidth) if tag in tags},
        Tag.PhotometricInterpretation: _BLACK_IS_ZERO,
        Tag.SamplesPerPixel: bands,
        Tag.ExtraSamples: [0] * (bands - 1) or None,
        Tag.BitsPerSample: [piece_bits] * bands,
        Tag.SampleFormat: [number_format] * bands,
    }
    decoded = []
    for plane in range(planes):
        segments = {
            int(tag): np.reshape(tags[tag], (planes, -1))[plane].tolist() for tag in _SEGMENT_TAGS if tag in tags
        }
        _refuse_cut_off(segments, page.directory["size"])
        described = io.BytesIO()
        page.write(described, {**layout, **segments}, _CODING_TAGS)
        decoded.append(_decoded(described.getvalue(), tags))
    if packed:
        decoded = [_unpacked(pieces, piece_bits, bits).reshape(len(pieces), -1, channels) for pieces in decoded]
    return np.concatenate(decoded, axis=2)


def _refuse_cut_off(segments: dict[int, Any], file_size: int) -> None:
    if len(segments) != 2 or np.sum(list(segments.values()), axis=0).max() > file_size:
        raise DexError("the file is damaged: it is cut off")


def _unpacked(pieces: np.ndarray, piece_bits: int, bits: int) -> np.ndarray:
    """In 16 bits. libvips has spread each piece over 0..255, and the most significant comes first."""
    pieces = pieces.reshape(len(pieces), -1, bits // piece_bits)
    values = np.zeros(pieces.shape[:2], np.uint16)
    for index in range(pieces.shape[2]):
        values <<= piece_bits
        values |= pieces[..., index] >> (8 - piece_bits)
    return np.rint(np.linspace(0, 65535, 2**bits)).astype(np.uint16)[values]


def _interpreted(samples: np.ndarray, tags: Tags) -> np.ndarray:
    """Plain numbers as grey or RGB."""
    photometric = tags.get(Tag.PhotometricInterpretation, _BLACK_IS_ZERO)
    if photometric == _WHITE_IS_ZERO:
        samples[..., 0] = 1 - samples[..., 0] if samples.dtype.kind == "f" else ~samples[..., 0]
    elif photometric in (_CIELAB, _ICCLAB) and samples.shape[2] >= 3:
        return _from_lab(samples[..., :3], signed=photometric == _CIELAB)
    elif photometric == _INKS:
        pyvips = require("pyvips", "reading TIFF")
        inks = pyvips.Image.new_from_array(samples[..., :4], interpretation="cmyk").copy()
        if profile := tags.get(Tag.InterColorProfile):
            inks.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
        return samples_of(inks)
    elif photometric not in (_BLACK_IS_ZERO, _RGB):
        raise DexError("TIFF in this layout is supported only in grey, RGB, CMYK and Lab")
    return samples


def _from_lab(samples: np.ndarray, signed: bool) -> np.ndarray:
    """Lab needs no profile: the one that such a file may carry says only that it is Lab."""
    srgb = np.empty(samples.shape, np.uint16)
    for rows in strips(samples):
        lab = samples[rows].astype(np.float32)
        if samples.dtype.kind == "u":
            step = 256 ** (samples.itemsize - 1)
            lab[..., 0] *= 100 / (256 * step - 1 if signed else 255 * step)
            lab[..., 1:] = (lab[..., 1:] / step + 128 * signed) % 256 - 128
        srgb[rows] = quantise(lab_to_srgb(lab), np.uint16)
    return srgb


def _first(tags: Tags, tag: int, default: int) -> int:
    return int((numbers(tags, tag) or [default])[0])


def _bits(tags: Tags) -> int:
    return _first(tags, Tag.BitsPerSample, 1)


def _is_packed(tags: Tags) -> bool:
    """In a way that libvips does not undo."""
    return _bits(tags) not in ((8, 16, 32) if tags.get(Tag.SamplesPerPixel, 1) > 1 else (1, 2, 4, 8, 16, 32))


def _planes(tags: Tags) -> int:
    return tags.get(Tag.SamplesPerPixel, 1) if tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES else 1


def _extras(tags: Tags) -> list[float]:
    return numbers(tags, Tag.ExtraSamples)
