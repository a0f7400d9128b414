"""Camera raw and scanner DNG, whose library is optional."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL.ExifTags import Base as Tag
from PIL.JpegImagePlugin import JpegImageFile

from ..metadata import NO_METADATA, Metadata
from ..physics.arrays import strips
from .colour_spaces import SRGB_PRIMARIES, to_xyz
from .highlights import restore_highlights
from .optional import require
from .samples import quantise
from .stored import Stored, check_size
from .tags import Tags, exif_tags, numbers, read_metadata
from .tiff_pages import Page, main_page

_MAGIC = (b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILM", b"\0MRM", b"II\x1a\0\0\0HEAPCCDR")
_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
_SENSOR_PHOTOMETRICS = (32803, 34892)  # A colour filter array, and DNG's linear raw.
_MAKERS_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)  # Sony, Samsung, Nikon, Kodak, Pentax.
_SONY_RAW_TYPE = 0x7000
_D65_XYZ = np.array([0.95046, 1, 1.08906])


def is_raw(header: bytes) -> bool:
    """The raw formats that their first bytes give away; the others look like any TIFF."""
    return header.startswith(_MAGIC) or header[4:12] == b"ftypcrx " or header[8:11] == b"CR\x02"


def sensor_tags(pages: list[Page], header: bytes) -> Tags | None:
    """None for an ordinary TIFF. In DNG and most camera raws, the first page is only a preview, or has no size."""
    first, sensor = pages[0].tags, [page for page in pages if _is_sensor_data(page.tags)]
    only_libraw_finds_it = Tag.Make in first and 0 in main_page(pages).size
    if sensor or only_libraw_finds_it or Tag.DNGVersion in first or is_raw(header):
        return {**first, **main_page(sensor or pages).tags}
    return None


def _is_sensor_data(tags: Tags) -> bool:
    return (
        tags.get(Tag.PhotometricInterpretation) in _SENSOR_PHOTOMETRICS
        or tags.get(Tag.Compression) in _MAKERS_COMPRESSIONS
        or _SONY_RAW_TYPE in tags
    )


def read_raw(path: Path, tags: Tags) -> Stored:
    """`tags` are those of the sensor's page, where the file is a TIFF."""
    rawpy = require("rawpy", "reading DNG and camera raw")
    with path.open("rb") as file, rawpy.RawPy() as raw:
        raw.open_buffer(file)
        sizes = raw.sizes
        check_size(sizes.raw_width, sizes.raw_height)
        raw.unpack()
        scanned = raw.num_colors == 1 or (raw.raw_type == rawpy.RawType.Stack and not _needs_white_balance(raw))
        samples = _scanner_samples(raw) if scanned else _developed(rawpy, raw, Tag.DNGVersion in tags)
        metadata = read_metadata(tags, tags.get(Tag.XMLPacket)) if tags else _maker_metadata(rawpy, raw)
    kind, orientation = "linear raw" if scanned else "camera raw", _ORIENTATION_OF_FLIP[sizes.flip % 8]
    return Stored(_default_crop(samples, sizes, tags), kind, orientation, encoding="linear", metadata=metadata)


def _needs_white_balance(raw: Any) -> bool:
    """Phones and raw converters write linear DNG too, but unlike a scanner's its channels are far from even."""
    gains = raw.camera_whitebalance[:3]
    return raw.num_colors == 3 and max(gains) > 1.3 * min(gains) > 0


def _scanner_samples(raw: Any) -> np.ndarray:
    """Every pixel has all its colours, so there is nothing to develop; LibRaw would mix infrared into green."""
    samples = np.atleast_3d(raw.raw_image_visible)[..., : raw.num_colors].astype(np.float32)
    black = np.array(raw.black_level_per_channel[: samples.shape[2]], np.float32)
    samples -= black
    samples *= 65535 / (raw.white_level - black)
    return np.rint(samples, out=samples).clip(0, 65535, out=samples).astype(np.uint16)


def _developed(rawpy: Any, raw: Any, is_dng: bool) -> np.ndarray:
    """Linear, with the camera's daylight white balance and no brightening, so that a roll's frames match."""
    settings = {
        "gamma": (1, 1),
        "no_auto_bright": True,
        "adjust_maximum_thr": 0,
        "highlight_mode": rawpy.HighlightMode.Ignore,  # White balance would otherwise clip an orange mask's red.
        "output_bps": 16,
        "user_flip": 0,
    }
    if raw.num_colors != 3:
        return raw.postprocess(**settings)
    ceilings, matrix = _ceilings(raw), _camera_to_srgb(raw, is_dng).T.astype(np.float32)
    samples = raw.postprocess(output_color=rawpy.ColorSpace.raw, **settings)
    for rows in strips(samples):
        samples[rows] = quantise(restore_highlights(samples[rows] / np.float32(65535), ceilings) @ matrix, np.uint16)
    return samples


def _ceilings(raw: Any) -> np.ndarray:
    """Where each colour clips after white balance. Many sensors clip below their largest number, and say so."""
    black, gains = min(raw.black_level_per_channel), np.array(raw.daylight_whitebalance[:3])
    stated = (min((raw.camera_white_level_per_channel or [0])[:3]) - black) / (raw.white_level - black)
    return gains / gains.max() * (stated if 0.5 < stated < 1 else 1)


def _camera_to_srgb(raw: Any, is_dng: bool) -> np.ndarray:
    """The matrix that LibRaw would apply: a DNG's own, or else the one from its table of cameras."""
    own, from_xyz = raw.color_matrix[:, :3], raw.rgb_xyz_matrix[:3]
    if own.any() and (is_dng or not from_xyz.any()):
        return own
    if not from_xyz.any():
        return np.eye(3)
    from_srgb = from_xyz @ to_xyz(SRGB_PRIMARIES, _D65_XYZ).T
    return np.linalg.inv(from_srgb / from_srgb.sum(axis=1, keepdims=True))


def _default_crop(samples: np.ndarray, sizes: Any, tags: Tags) -> np.ndarray:
    """Without the margin that is there only for demosaicing. The crop is counted from the active area."""
    size, origin = numbers(tags, Tag.DefaultCropSize), numbers(tags, Tag.DefaultCropOrigin) or [0, 0]
    if len(size) != 2 or len(origin) != 2:
        return samples
    active = numbers(tags, Tag.ActiveArea)[:2] or [0, 0]
    start = np.add(active, origin[::-1]) - (sizes.top_margin, sizes.left_margin)
    stretch = np.divide(samples.shape[:2], (sizes.height, sizes.width))  # LibRaw makes pixels square.
    (top, left), (bottom, right) = np.rint(stretch * [start, start + size[::-1]]).clip(0, None).astype(int)
    cropped = samples[top:bottom, left:right]
    return cropped if cropped.size else samples


def _maker_metadata(rawpy: Any, raw: Any) -> Metadata:
    """From the makers' own containers. LibRaw knows no copyright, but the JPEG preview may have the whole EXIF."""
    preview = NO_METADATA
    with suppress(rawpy.LibRawError, SyntaxError):
        if isinstance(jpeg := raw.extract_thumb().data, bytes):
            preview = read_metadata(exif_tags(JpegImageFile(io.BytesIO(jpeg))))
    date = raw.other.timestamp if raw.other.timestamp.year > 1970 else None
    return Metadata(None, date or preview.date, raw.other.artist or preview.artist, preview.copyright)
