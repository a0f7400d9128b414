"""Float pictures as the whole numbers that files and imaging libraries hold."""

from typing import Any

import numpy as np
from PIL import Image

from ..physics.arrays import Picture
from .optional import require


def quantise(picture: Picture, kind: type[np.unsignedinteger]) -> np.ndarray:
    scaled = picture.clip(0, 1)
    scaled *= np.iinfo(kind).max
    return np.rint(scaled, out=scaled).astype(kind, order="C")


def to_pillow(picture: Picture) -> Image.Image:
    """8 bits, in mode L or RGB."""
    samples = quantise(picture, np.uint8)
    return Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)


def to_vips(picture: Picture, profile: bytes) -> Any:
    """16 bits, tagged with `profile`."""
    pyvips = require("pyvips", "16-bit colour management")
    interpretation = "rgb16" if picture.shape[2] == 3 else "grey16"
    image = pyvips.Image.new_from_array(quantise(picture, np.uint16), interpretation=interpretation).copy()
    image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return image
