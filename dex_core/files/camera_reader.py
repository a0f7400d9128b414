"""Camera raw, scanner DNG and HEIC, whose libraries are optional."""

from pathlib import Path
from typing import Any

import numpy as np

from .optional import require
from .stored import Stored, check_size

_RAW_MAGIC = (b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILM", b"\0MRM", b"II\x1a\0\0\0HEAPCCDR")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)


def is_raw(header: bytes) -> bool:
    """The raw formats that their first bytes give away; the others look like any TIFF."""
    return header.startswith(_RAW_MAGIC) or header[4:12] == b"ftypcrx " or header[8:11] == b"CR\x02"


def is_heic(header: bytes) -> bool:
    return header[4:8] == b"ftyp" and header[8:12] in _HEIF_BRANDS


def read_raw(path: Path) -> Stored:
    """Linear, with the camera's daylight white balance and no brightening, so that a roll's frames match."""
    rawpy = require("rawpy", "reading DNG and camera raw")
    with path.open("rb") as file, rawpy.RawPy() as raw:
        raw.open_buffer(file)
        check_size(raw.sizes.raw_width, raw.sizes.raw_height)
        orientation = _ORIENTATION_OF_FLIP[raw.sizes.flip % 8]
        raw.unpack()
        if raw.num_colors == 1 or (raw.raw_type == rawpy.RawType.Stack and not _needs_white_balance(raw)):
            return Stored(_scanner_samples(raw), "linear raw", orientation, encoding="linear")
        samples = raw.postprocess(
            gamma=(1, 1),
            no_auto_bright=True,
            adjust_maximum_thr=0,
            highlight_mode=rawpy.HighlightMode.Ignore,  # White balance would otherwise clip an orange mask's red.
            output_bps=16,
            user_flip=0,
        )
    return Stored(samples, "camera raw", orientation, encoding="linear")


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


def read_heic(path: Path) -> Stored:
    """libheif joins the tiles and turns the picture upright."""
    with path.open("rb") as file:
        image = require("pillow_heif", "reading HEIC").open_heif(file, convert_hdr_to_8bit=False)
    check_size(*image.size)
    samples = np.atleast_3d(np.array(image))
    return Stored(samples, "HEIC", profile=image.info.get("icc_profile") or None, encoding="srgb")
