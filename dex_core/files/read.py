"""Scans and masks from files. The format is told by the content, never by the name."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import DexError
from ..physics.density import Density
from ..resizing import Size
from ..separation.hints import Hints
from .bmp_reader import BMP_MAGIC, read_bmp
from .colour_spaces import apply_colour_space
from .common_reader import read_common
from .heic_reader import is_heic, read_heic
from .icc import apply_profile
from .marks.placing import Painting, check_shape, find_strokes
from .png_reader import PNG_MAGIC, read_png
from .raw_reader import is_raw, read_raw, sensor_tags
from .scan import Encoding, Scan
from .stored import Stored
from .tiff_pages import TIFF_MAGIC, list_pages, open_tiff
from .tiff_reader import read_tiff

SCAN_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".heic", ".heif", ".dng"),
    *(".arw", ".cr2", ".cr3", ".crw", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw"),
)


def read_scan(path: Path | str, encoding: Encoding | None = None) -> Scan:
    """Decode a scan and turn it upright. `encoding` overrides whatever the file says, its ICC profile included."""
    with _blamed_on(path):
        return _as_scan(_decode(Path(path)), str(path), encoding)


def read_mask(path: Path | str, scan: Scan | Size | None = None, density: Density | None = None) -> NDArray[np.float32]:
    """HxW, 1 where painted, in any colour on any ground.

    scan: needed for strokes over a copy of it. Its size alone only checks the mask's shape.
    density: the scan's. The mask then follows its crop.
    """
    with _blamed_on(path):
        painting = _read_painting(Path(path))
        if isinstance(scan, Scan):
            return find_strokes(painting, scan, density).as_mask()
        if scan:
            check_shape(painting.samples, scan)
        return find_strokes(painting, None, None).as_mask()


def read_marks(path: Path | str, scan: Scan | None = None, density: Density | None = None) -> Hints:
    """Red on what belongs to photo a, and blue on b. Otherwise as `read_mask`."""
    with _blamed_on(path):
        return Hints(*find_strokes(_read_painting(Path(path)), scan, density).as_red_and_blue())


def check_mask(mask: np.ndarray, scan_size: Size, name: str) -> None:
    with _blamed_on(name):
        check_shape(mask, scan_size)


def _as_scan(stored: Stored, name: str, encoding: Encoding | None) -> Scan:
    stored = _fit_float_range(stored) if stored.samples.dtype.kind == "f" else stored
    scan = Scan.from_array(stored.upright(), name, encoding or stored.encoding)
    assumed = {"file_format": stored.kind, "bit_depth": scan.bit_depth, "orientation": stored.orientation}
    if stored.samples.shape[2] in (2, 4):
        assumed["extra_channel"] = "ignored (alpha or infrared)"
    scan = replace(scan, assumed=assumed | stored.notes, metadata=stored.metadata)
    if encoding is None and stored.profile:
        return apply_profile(scan, stored.profile)
    if encoding is None and stored.colour_space:
        return apply_colour_space(scan, stored.colour_space)
    return scan


def _read_painting(path: Path) -> Painting:
    stored = _decode(path)
    with suppress(DexError):  # Marks need no true colours.
        return Painting(stored.upright(), _as_scan(stored, str(path), None).pixels)
    return Painting(stored.upright(), _as_scan(stored, str(path), "srgb").pixels)


def _decode(path: Path) -> Stored:
    with path.open("rb") as file:
        header = file.read(32)
    if header.startswith(TIFF_MAGIC):
        with open_tiff(path) as file:
            pages = list_pages(file)
            tags = sensor_tags(pages, header)
            return read_raw(path, tags) if tags else read_tiff(path, pages)
    if not header:
        raise DexError("the file is empty")
    if is_heic(header):
        return read_heic(path)
    if header.startswith(PNG_MAGIC):
        return read_png(path)
    if header.startswith(BMP_MAGIC):
        return read_bmp(path)
    return read_raw(path, {}) if is_raw(header) else read_common(path, header)


def _fit_float_range(stored: Stored) -> Stored:
    """Floating-point files may run to 255 or 65535 like integers, or hold linear light above white."""
    colours = stored.samples[..., : 3 if stored.samples.shape[2] >= 3 else 1]
    step = 1 + min(colours.shape[:2]) // 512
    white = float(np.quantile(colours[::step, ::step], 0.9999))  # Not the maximum, which may be one hot pixel.
    if not 1.1 < white < np.inf:
        return stored
    encoding = stored.encoding
    if white > 32:
        white = 255 if white < 280 else max(white, 65535)
    else:
        encoding = "linear"
    notes = {**stored.notes, "float_white": round(white, 4)}
    return replace(stored, samples=stored.samples / white, encoding=encoding, notes=notes)


@contextmanager
def _blamed_on(path: Path | str) -> Iterator[None]:
    """Turns whatever a decoder raises into one line that names the file."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # About metadata that we do not use.
            yield
    except DexError as error:
        raise DexError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
    except MemoryError as error:
        raise DexError(f"{path}: there is not enough memory to read it") from error
    except Exception as error:  # Each decoder has errors of its own, and damage brings out the built-in ones too.
        if isinstance(error, OSError) and error.filename and error.strerror:
            raise DexError(f"{path}: {error.strerror.lower()}") from error
        detail = " ".join(str(error).split()).removeprefix("b'").removesuffix("'")[:160]  # LibRaw's are bytes.
        raise DexError(f"{path}: the file is damaged, cut off or of an unsupported kind ({detail})") from error
