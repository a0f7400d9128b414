"""From a file's ICC profile to sRGB.

Most profiles are three curves and a matrix. Those are applied here, exactly: LittleCMS interpolates in a coarse table,
which is off by several levels in the dense parts of a negative. Profiles that are tables themselves do go to it.
"""

import io
import struct
from dataclasses import replace

import numpy as np
from PIL import ImageCms

from ..errors import DexError
from ..physics.arrays import Picture
from .colour_spaces import LEVELS, convert, lightness_to_light
from .samples import to_pillow, to_vips
from .scan import Scan
from .srgb_profiles import srgb_profile

_COLOUR_SPACE = slice(16, 20)
_SPACES = slice(16, 24)  # Of the samples, then of the connection.
_CURVE_PARAMETERS = (1, 3, 4, 5, 7)


def apply_profile(scan: Scan, profile: bytes) -> Scan:
    """The scan in sRGB's primaries. Grey stays grey."""
    if profile[_COLOUR_SPACE] == b"GRAY" and scan.pixels.shape[2] == 3:
        return replace(scan, assumed={**scan.assumed, "colour_profile": "ignored: it is grey, and the picture is not"})
    try:
        name, tags = ImageCms.getProfileDescription(io.BytesIO(profile)).strip(), _tags(profile)
        if b"A2B0" in tags:
            assumed = {**scan.assumed, "colour_profile": name}
            return replace(scan, pixels=_through_tables(scan, profile), encoding="srgb", assumed=assumed)
        curves, matrix = _curves_and_matrix(tags, scan.pixels.shape[2])
        if profile[_SPACES] == b"GRAYLab ":  # Its curve gives lightness (ICC.1, annex F.2).
            curves = lightness_to_light(100 * curves)
    except (ImageCms.PyCMSError, struct.error, LookupError) as error:
        raise DexError("its colour profile cannot be used; choose the encoding yourself to ignore it") from error
    return convert(scan, curves, matrix, name)


def _tags(profile: bytes) -> dict[bytes, bytes]:
    (count,) = struct.unpack_from(">I", profile, 128)
    entries = struct.iter_unpack(">4sII", profile[132 : 132 + 12 * count])
    return {signature: profile[start : start + size] for signature, start, size in entries}


def _curves_and_matrix(tags: dict[bytes, bytes], channels: int) -> tuple[np.ndarray, np.ndarray]:
    """The light of every 16-bit level in each channel, and the matrix from there to linear sRGB."""
    if channels == 1:
        return _curve(tags.get(b"kTRC") or tags[b"gTRC"])[:, None], np.eye(1, dtype=np.float32)
    curves = np.stack([_curve(tags[name]) for name in (b"rTRC", b"gTRC", b"bTRC")], -1)
    matrix = _primaries(tags) @ np.linalg.inv(_primaries(_tags(srgb_profile())))
    return curves, (matrix / matrix.sum(axis=0)).astype(np.float32)  # White stays white.


def _primaries(tags: dict[bytes, bytes]) -> np.ndarray:
    return np.array([struct.unpack_from(">3i", tags[name], 8) for name in (b"rXYZ", b"gXYZ", b"bXYZ")]) / 65536


def _curve(tag: bytes) -> np.ndarray:
    """A curveType or a parametricCurveType (ICC.1, section 10), at `LEVELS`."""
    if tag[:4] == b"curv":
        (count,) = struct.unpack_from(">I", tag, 8)
        points = np.array(struct.unpack_from(f">{count}H", tag, 12))
        if count > 1:
            return np.interp(LEVELS, np.linspace(0, 1, count), points / 65535).astype(np.float32)
        return LEVELS ** (float(points[0]) / 256 if count else 1)
    (kind,) = struct.unpack_from(">H", tag, 8)
    given = [value / 65536 for value in struct.unpack_from(f">{_CURVE_PARAMETERS[kind]}i", tag, 12)]
    gamma, a, b, c, d, e, f = given + [1, 1, 0, 0, 0, 0, 0][len(given) :]
    power = (a * LEVELS + b).clip(0, None) ** gamma
    return power + c if kind < 3 else np.where(d <= LEVELS, power + e, c * LEVELS + f)


def _through_tables(scan: Scan, profile: bytes) -> Picture:
    channels = 1 if profile[_COLOUR_SPACE] == b"GRAY" else 3
    pixels = np.broadcast_to(scan.pixels, (*scan.pixels.shape[:2], channels))
    if scan.bit_depth == 8:
        profiles = io.BytesIO(profile), io.BytesIO(srgb_profile())
        converted = ImageCms.profileToProfile(
            to_pillow(pixels), *profiles, ImageCms.Intent.RELATIVE_COLORIMETRIC, "RGB"
        )
    else:
        converted = to_vips(pixels, profile).icc_transform("srgb", embedded=True, intent="relative", depth=16).numpy()
    samples = np.asarray(converted)
    return Scan.from_array(samples if scan.pixels.shape[2] == 3 else samples[..., 1]).pixels
