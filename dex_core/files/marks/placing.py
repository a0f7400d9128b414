"""What a painting was made on, and so where its strokes lie on the frame."""

from typing import NamedTuple

import numpy as np

from ...errors import DexError
from ...physics.arrays import Picture
from ...physics.density import Density, Window
from ...resizing import Size
from ..scan import Scan
from ..stored import Stored
from .matching import LEAST_LIKENESS, likeness
from .over_copy import strokes_over_copy
from .plain import strokes_on_layer, strokes_on_plain
from .strokes import Strokes, shrunk

_ASPECT_TOLERANCE = 0.02
_COPY_SIDE, _GLANCE_SIDE = 1280, 384


class Painting(NamedTuple):
    samples: np.ndarray
    """Upright, as stored."""
    shown: Picture
    """After colour management, as a scan's pixels are."""


def find_strokes(painting: Painting, scan: Scan | None, density: Density | None) -> Strokes:
    """Over `density.positive`, or without a density over the whole scan."""
    if scan is None:
        return _without_scan(painting.samples, "it is a photo, and marks on that can only be found beside its scan")
    crop, scan_size = _crop(density), scan.pixels.shape[:2]
    positives = [] if density is None or density.positive is scan.pixels else [density.positive]
    views = [[scan.pixels], [scan.pixels[crop.slices], *positives]] if crop else [[scan.pixels, *positives]]
    if _opacity(painting.samples) is None and (match := _best_match(painting.shown, views)):
        copy, originals = match
        strokes, whole = strokes_over_copy(copy, originals), originals is views[0]
    else:
        # With a crop, a mask covers the whole scan, unless it has the crop's very size or only the crop's shape.
        mask, frame_size = painting.samples, views[-1][0].shape[:2]
        whole = not (mask.shape[:2] == frame_size or (fits(mask, frame_size) and not fits(mask, scan_size)))
        if whole:
            check_shape(mask, scan_size)
        strokes = _without_scan(mask, "it is a photo, but no copy of this scan; it may be resized, but not trimmed")
    return _cropped(strokes, crop, scan_size) if crop and whole else strokes


def check_shape(mask: np.ndarray, scan_size: Size) -> None:
    if not fits(mask, scan_size):
        (height, width), (scan_height, scan_width) = mask.shape[:2], scan_size
        raise DexError(f"the mask is {width}x{height}, not the shape of the scan ({scan_width}x{scan_height})")


def fits(mask: np.ndarray, scan_size: Size) -> bool:
    """A mask may have any size, but must have the scan's shape, to within 2% and a pixel of rounding."""
    height, width = mask.shape[:2]
    return abs(width * scan_size[0] / (height * scan_size[1]) - 1) <= _ASPECT_TOLERANCE + 0.5 / height + 0.5 / width


def _without_scan(samples: np.ndarray, if_photo: str) -> Strokes:
    colours, opacity = Scan.from_array(samples).pixels, _opacity(samples)
    strokes = strokes_on_plain(colours) if opacity is None else strokes_on_layer(colours, opacity)
    if strokes is None:
        raise DexError(if_photo)
    return strokes


def _opacity(samples: np.ndarray) -> np.ndarray | None:
    """Only of a layer with bare parts. Any other extra channel dims the whole, or is a scanner's infrared."""
    if samples.shape[2] not in (2, 4):
        return None
    opacity = Scan.from_array(samples[..., -1]).pixels[..., 0]
    return opacity if (opacity == 0).mean() > 0.01 else None


def _best_match(shown: Picture, views: list[list[Picture]]) -> tuple[Picture, list[Picture]] | None:
    """The copy, turned as the scan is: some paint programs drop the EXIF orientation without applying it."""
    copy = shrunk(shown, _COPY_SIDE)
    glance = shrunk(copy, _GLANCE_SIDE)
    best, match = LEAST_LIKENESS, None
    for originals in views:
        original = shrunk(originals[0], _GLANCE_SIDE)
        for orientation in range(1, 9):
            turned = _turned(glance, orientation)
            if fits(turned, originals[0].shape[:2]) and (score := likeness(turned, original)) > best:
                best, match = 1.2 * score, (_turned(copy, orientation), originals)  # A near tie is no reason to turn.
    return match


def _turned(picture: Picture, orientation: int) -> Picture:
    return Stored(picture, "", orientation).upright()


def _crop(density: Density | None) -> Window | None:
    if density is None or "crop" not in density.assumed:
        return None
    left, top, right, bottom = density.assumed["crop"]
    return Window(top, left, bottom, right)


def _cropped(strokes: Strokes, crop: Window, scan_size: Size) -> Strokes:
    corners = np.reshape(crop, (2, 2)) * np.divide(strokes.strength.shape, scan_size)
    inside = Window(*np.floor(corners[0]).astype(int), *np.ceil(corners[1]).astype(int)).slices
    if strokes.strength.any() and not strokes.strength[inside].any():
        raise DexError("every mark lies outside the crop")
    return Strokes(strokes.strength[inside], strokes.hue[inside])
