"""From a file's ICC profile to sRGB."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image, ImageCms

from ..errors import DexError
from .optional import require
from .scan import ENCODINGS, Encoding, Scan
from .srgb_profiles import srgb_profile
from .write import quantise

_COLOUR_SPACE = slice(16, 20)
_PROBE_LEVELS = np.array([0, 6, 20, 60, 128, 200, 255], np.uint8)


def apply_profile(scan: Scan, profile: bytes) -> Scan:
    """The scan in sRGB's primaries. Grey stays grey."""
    channels = scan.pixels.shape[2]
    if profile[_COLOUR_SPACE] == b"GRAY" and channels == 3:
        return replace(scan, assumed={**scan.assumed, "colour_profile": "ignored: it is grey, and the picture is not"})
    try:
        name = ImageCms.getProfileDescription(io.BytesIO(profile)).strip()
        plain = _plain_encoding(profile)
    except ImageCms.PyCMSError as error:
        raise DexError("its colour profile cannot be used; choose the encoding yourself to ignore it") from error
    scan = replace(scan, assumed={**scan.assumed, "colour_profile": name})
    if plain:
        return replace(scan, encoding=plain)
    if channels == 1:
        return replace(scan, pixels=_grey_to_srgb(scan, profile), encoding="srgb")
    return replace(scan, pixels=_to_srgb(scan.pixels, profile, scan.bit_depth), encoding="srgb")


def _plain_encoding(profile: bytes) -> Encoding | None:
    """The encoding that the profile amounts to, if any. The samples are then kept exactly, at no cost."""
    if profile[_COLOUR_SPACE] == b"GRAY":
        probe = np.arange(256, dtype=np.uint8).reshape(1, -1, 1)
    else:
        probe = np.stack(np.meshgrid(*[_PROBE_LEVELS] * 3), -1).reshape(1, -1, 3)
    shown = _convert_8_bits(probe, profile)
    errors = {name: np.abs(255 * Scan.from_array(probe, encoding=name).to_srgb() - shown) for name in ENCODINGS}
    best = min(errors, key=lambda name: errors[name].mean())
    # Rounding in a profile's primaries shows as a few levels in the darkest channel of a pure colour.
    return best if errors[best].mean() < 0.5 and errors[best].max() < 5 else None


def _grey_to_srgb(scan: Scan, profile: bytes) -> np.ndarray:
    """Through a table of every level, which costs the same for any size of scan."""
    kind = np.uint8 if scan.bit_depth == 8 else np.uint16
    ramp = np.linspace(0, 1, np.iinfo(kind).max + 1, dtype=np.float32).reshape(-1, 256, 1)
    if profile[_COLOUR_SPACE] != b"GRAY":
        ramp = ramp.repeat(3, axis=2)
    return _to_srgb(ramp, profile, scan.bit_depth)[..., 1].ravel()[quantise(scan.pixels, kind)]


def _to_srgb(pixels: np.ndarray, profile: bytes, bit_depth: int) -> np.ndarray:
    if bit_depth == 8:
        return _convert_8_bits(quantise(pixels, np.uint8), profile) / np.float32(255)
    return _convert_16_bits(quantise(pixels, np.uint16), profile) / np.float32(65535)


def _convert_8_bits(samples: np.ndarray, profile: bytes) -> np.ndarray:
    grey = samples.shape[2] == 1
    converted = ImageCms.profileToProfile(
        Image.fromarray(samples[..., 0] if grey else samples),
        io.BytesIO(profile),
        io.BytesIO(srgb_profile()),
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        outputMode="RGB",
        flags=ImageCms.Flags.NOOPTIMIZE if grey else ImageCms.Flags.NONE,  # The quick table is wrong in linear darks.
    )
    return np.asarray(converted)


def _convert_16_bits(samples: np.ndarray, profile: bytes) -> np.ndarray:
    pyvips = require("pyvips", "applying a colour profile in 16 bits")
    image = pyvips.Image.new_from_array(samples, interpretation="rgb16" if samples.shape[2] == 3 else "grey16").copy()
    image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return image.icc_transform("srgb", embedded=True, intent="relative", depth=16).numpy()
