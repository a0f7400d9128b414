"""Colour spaces as a curve and three primaries, and the way from one to sRGB."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import DexError
from ..physics.arrays import strips
from ..physics.colour import linear_to_srgb, srgb_to_linear
from .samples import quantise
from .scan import ENCODINGS, Encoding, Scan

Curve = Callable[[np.ndarray], np.ndarray]
"""From values in 0..1 to light."""
Chromaticities = Sequence[float]
"""x and y of white, red, green and blue."""

LEVELS = np.linspace(0, 1, 65536, dtype=np.float32)
D65 = (0.3127, 0.3290)
SRGB_PRIMARIES = (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_D50_XYZ = np.array([0.9642, 1, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


@dataclass(frozen=True)
class ColourSpace:
    """What a file declares by other means than an ICC profile. A part that dex cannot honour is None."""

    name: str
    curve: Curve | None = srgb_to_linear
    primaries: Chromaticities | None = SRGB_PRIMARIES


def power(gamma: float) -> Curve:
    return lambda values: values**gamma


ADOBE_RGB = ColourSpace("Adobe RGB", power(563 / 256), (*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06))


def are_srgb(primaries: Chromaticities) -> bool:
    return np.allclose(primaries, SRGB_PRIMARIES, rtol=0, atol=0.002)


def apply_colour_space(scan: Scan, space: ColourSpace) -> Scan:
    if space.curve is None or space.primaries is None or not _span_a_space(space.primaries):
        raise DexError(f"its colours ({space.name}) are not supported; export it as sRGB, or choose the encoding")
    channels = scan.pixels.shape[2]
    matrix = to_xyz(space.primaries) @ np.linalg.inv(to_xyz(SRGB_PRIMARIES)) if channels == 3 else np.eye(1)
    return convert(scan, space.curve(LEVELS)[:, None].repeat(channels, axis=1), matrix, space.name)


def convert(scan: Scan, curves: np.ndarray, matrix: np.ndarray, name: str) -> Scan:
    """`curves` holds the light of `LEVELS` in each channel, and `matrix` leads from there to linear sRGB."""
    scan = replace(scan, assumed={**scan.assumed, "colour_profile": name})
    curves, matrix = curves.astype(np.float32), matrix.astype(np.float32)
    if plain := _plain_encoding(curves, matrix):
        return replace(scan, encoding=plain)
    pixels = np.empty_like(scan.pixels)
    for rows in strips(pixels):
        light = curves[quantise(scan.pixels[rows], np.uint16), np.arange(len(matrix))] @ matrix
        pixels[rows] = linear_to_srgb(light).clip(0, 1)
    return replace(scan, pixels=pixels, encoding="srgb")


def to_xyz(primaries: Chromaticities, white: np.ndarray = _D50_XYZ) -> np.ndarray:
    """The XYZ of red, green and blue as rows, adapted so that they add up to `white`."""
    x, y = np.reshape(primaries, (4, 2)).T
    own_white, *colours = np.stack([x, y, 1 - x - y], -1)
    xyz = np.linalg.solve(np.transpose(colours), own_white)[:, None] * colours
    return xyz @ _BRADFORD.T * (_BRADFORD @ white) / (_BRADFORD @ own_white) @ np.linalg.inv(_BRADFORD.T)


def lightness_to_light(lightness: np.ndarray) -> np.ndarray:
    """From CIE L*, 0 to 100."""
    return np.where(lightness > 8, ((lightness + 16) / 116) ** 3, lightness * 27 / 24389)


def lab_to_srgb(lab: np.ndarray) -> np.ndarray:
    """CIELAB under D50, as ICC and Photoshop mean it."""
    xyz = _D50_XYZ * lightness_to_light(lab @ np.array([[1, 1, 1], [116 / 500, 0, 0], [0, 0, -116 / 200]]))
    return linear_to_srgb(xyz @ np.linalg.inv(to_xyz(SRGB_PRIMARIES))).clip(0, 1)


def _span_a_space(primaries: Chromaticities) -> bool:
    white, red, green, blue = np.reshape(primaries, (4, 2))
    return bool(white[1] > 0 and abs(np.linalg.det([green - red, blue - red])) > 1e-3)


def _plain_encoding(curves: np.ndarray, matrix: np.ndarray) -> Encoding | None:
    """The encoding that the space amounts to, if any. The samples are then kept as they are, at no cost."""
    if np.abs(matrix - np.eye(len(matrix))).max() > 0.002:
        return None
    shown = linear_to_srgb(curves)
    matches = (name for name in ENCODINGS if np.abs(Scan(LEVELS[:, None], name).to_srgb() - shown).max() < 0.5 / 255)
    return next(matches, None)
