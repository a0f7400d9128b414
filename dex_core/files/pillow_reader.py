"""JPEG, PNG, WebP, BMP and GIF. Only 16-bit colour PNG needs more than Pillow."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFile

from ..errors import DexError
from .optional import require
from .srgb_profiles import srgb_profile
from .stored import Stored, check_size

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
_PNG_DEPTH_AND_COLOUR = slice(24, 26)
_PNG_DEEP_COLOUR = (b"\x10\x02", b"\x10\x04", b"\x10\x06")  # Pillow cuts these to 8 bits.


def read_with_pillow(path: Path, header: bytes) -> Stored:
    with _pillow_setting(Image, "MAX_IMAGE_PIXELS", None):  # Pillow's limit is lower than ours.
        try:
            image = Image.open(path, formats=_FORMATS)
        except Image.UnidentifiedImageError as error:
            raise DexError("not a picture in a known format, or its start is damaged") from error
    with image:
        check_size(*image.size)
        # Other ComfyUI packs turn this on for the whole process, and a cut-off file then ends in grey.
        with _pillow_setting(ImageFile, "LOAD_TRUNCATED_IMAGES", False):
            image.load()
        kind = "JPEG" if image.format == "MPO" else str(image.format)
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        profile = image.info.get("icc_profile") or None
        if image.mode == "CMYK":
            return Stored(_cmyk_to_srgb(image, profile), kind, orientation, encoding="srgb")
        deep = kind == "PNG" and header[_PNG_DEPTH_AND_COLOUR] in _PNG_DEEP_COLOUR
        samples = _deep_png_samples(path) if deep else _samples(image)
        gamma = 1 / image.info["gamma"] if image.info.get("gamma") else None
        if "srgb" in image.info or (gamma and abs(gamma - 2.2) < 0.05):  # Programs write 2.2 to mean sRGB.
            return Stored(samples, kind, orientation, profile, "srgb")
        return Stored(samples, kind, orientation, profile, gamma=gamma)


@contextmanager
def _pillow_setting(module: object, name: str, value: object) -> Iterator[None]:
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)


def _samples(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):
        return np.asarray(image, np.uint16)[..., None]
    if image.mode not in ("L", "LA", "RGB", "RGBA"):
        image = image.convert("RGBA" if "transparency" in image.info else "RGB")
    return np.atleast_3d(np.asarray(image))


def _deep_png_samples(path: Path) -> np.ndarray:
    pyvips = require("pyvips", "reading 16-bit colour PNG")
    content = path.read_bytes()  # Named, since libvips only borrows it.
    return pyvips.Image.pngload_source(pyvips.Source.new_from_memory(content), access="sequential").numpy()


def _cmyk_to_srgb(image: Image.Image, profile: bytes | None) -> np.ndarray:
    if profile is None:
        return np.asarray(image.convert("RGB"))
    return np.asarray(
        ImageCms.profileToProfile(image, io.BytesIO(profile), io.BytesIO(srgb_profile()), outputMode="RGB")
    )
