"""Decoding by libvips. Unlike Pillow it keeps 16 bits, and takes its limits with each call, not for the process."""

from typing import Any

import numpy as np

from .optional import require
from .stored import check_size


def load(kind: str, content: bytes, fail_on: str = "error", **options: Any) -> Any:
    """Reads only the header. The image borrows `content`, which must outlive it."""
    pyvips = require("pyvips", f"reading {kind}")
    loader = getattr(pyvips.Image, f"{kind.lower()}load_source")
    if kind in ("JPEG", "PNG", "TIFF"):
        options["unlimited"] = True  # Large strips, profiles and text are ordinary in scans.
    image = loader(pyvips.Source.new_from_memory(content), access="sequential", fail_on=fail_on, **options)
    check_size(image.width, image.height)
    return image


def block(image: Any, name: str) -> bytes | None:
    """A block of metadata, as the file holds it."""
    return image.get(name) if image.get_typeof(name) else None


def samples_of(image: Any) -> np.ndarray:
    """HxWxC. Inks become sRGB: by the file's profile, or else as browsers show them."""
    white = 255 if image.format == "uchar" else 65535
    if image.interpretation == "cmyk" and block(image, "icc-profile-data"):
        image = image.icc_transform("srgb", embedded=True, depth=white.bit_length())
    elif image.interpretation == "cmyk":
        image = ((white - image[:3]) * (1 - image[3] / white) + 0.5).cast(image.format)
    return image.numpy().reshape(image.height, image.width, image.bands)
