"""The ICC profiles that results carry."""

import struct
from functools import cache

import numpy as np
from PIL import ImageCms

from ..physics.colour import srgb_to_linear

_HEADER_BYTES = 128
_CREATED = struct.pack(">6H", 2027, 1, 1, 0, 0, 0)  # Fixed, so that the same picture gives the same file.


@cache
def srgb_profile(channels: int = 3) -> bytes:
    """sRGB, or for one channel a grey profile with sRGB's curve: viewers ignore an RGB profile in a grey file."""
    colour = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    colour = colour[:24] + _CREATED + colour[36:]
    return colour if channels == 3 else _grey_profile(colour[:_HEADER_BYTES])


def _grey_profile(colour_header: bytes) -> bytes:
    curve = np.rint(65535 * srgb_to_linear(np.linspace(0, 1, 1024))).astype(">u2")
    tags = {
        b"desc": _text_tag("Grey, sRGB curve"),
        b"cprt": _text_tag("No copyright"),
        b"wtpt": b"XYZ \0\0\0\0" + colour_header[68:80],
        b"kTRC": struct.pack(">4s4xI", b"curv", len(curve)) + curve.tobytes(),
    }
    table, body = struct.pack(">I", len(tags)), b""
    start = _HEADER_BYTES + len(table) + 12 * len(tags)
    for signature, content in tags.items():
        table += struct.pack(">4sII", signature, start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    return struct.pack(">I", start + len(body)) + colour_header[4:16] + b"GRAY" + colour_header[20:] + table + body


def _text_tag(text: str) -> bytes:
    encoded = text.encode("utf-16-be")
    return struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", len(encoded), 28) + encoded
