"""Float pictures as the whole numbers that files and imaging libraries hold."""

from typing import Any

import numpy as np
from PIL import Image

from ..physics.arrays import Picture, strips
from .optional import require


def quantise(picture: Picture, kind: type[np.unsignedinteger]) -> np.ndarray:
    scaled = picture.clip(0, 1)
    scaled *= np.iinfo(kind).max
    return np.rint(scaled, out=scaled).astype(kind, order="C")


def to_pillow(picture: Picture) -> Image.Image:
    """8 bits, in mode L or RGB."""
    samples = quantise(picture, np.uint8)
    return Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)


def to_vips(picture: Picture, profile: bytes | None = None) -> Any:
    """16 bits, tagged with `profile`."""
    pyvips = require("pyvips", "16-bit colour management")
    samples = np.empty(picture.shape, np.uint16)
    for rows in strips(picture):
        samples[rows] = quantise(picture[rows], np.uint16)
    height, width, channels = picture.shape
    image = pyvips.Image.new_from_memory(samples.data, width, height, channels, "ushort")
    image = image.copy(interpretation="rgb16" if channels == 3 else "grey16")
    if profile:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return image
