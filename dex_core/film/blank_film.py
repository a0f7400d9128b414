"""Unexposed film beside a negative's frame, up to a whole blank frame or the leader."""

import numpy as np

from ..physics.arrays import Picture
from ..physics.density import Window
from ..resizing import resize
from .borders import Frame

_SAMPLES = 48  # Along each row.
_ROUGHNESS = 0.012  # In sRGB values, as are the next two.
_UNEVEN_LIGHT = 0.05
_STEP = 0.025
_THINNEST = 0.02  # Of the shorter side. The same again may be a holder's ragged edge.
_SMALLEST_FRAME = 16


def without_blank_film(preview: Picture, frame: Frame) -> Frame:
    """`frame` less each margin that is even, as clear as anything in it, and ends in a straight step.

    On a positive the same description fits a white sky, so only a negative's window may be cut this way.
    """
    inside = preview[frame.window.slices]
    found = [_margin(side) for turned in (inside, inside.swapaxes(0, 1)) for side in (turned, turned[::-1])]
    top, bottom, left, right = (depth for depth, _ in found)
    if min(inside.shape[0] - top - bottom, inside.shape[1] - left - right) < _SMALLEST_FRAME:
        return frame
    window = Window(*np.add(frame.window, (top, left, -bottom, -right)).tolist())
    lines = tuple(None if depth else line for (depth, _), line in zip(found, frame.lines, strict=True))
    margins = frame.margins + [colour for depth, colour in found if depth]
    return frame._replace(window=window, margins=margins, lines=lines)


def _margin(picture: Picture) -> tuple[int, Picture]:
    """How many rows at the top are blank film, and its colour next to the frame."""
    height, width = picture.shape[:2]
    inset = width // 25  # Clear of round corners and a holder's shadow.
    strip = resize(picture[:, inset : width - inset], (height, _SAMPLES))
    grey = strip.mean(axis=2)
    along = np.vander(np.linspace(-1, 1, _SAMPLES), 3)
    roughness = np.percentile(np.abs(grey - grey @ along @ np.linalg.pinv(along)), 95, axis=1)
    level = np.median(grey, axis=1)
    jump = np.abs(level - np.concatenate([level[:1], level[:1], level])[:height])
    blank = (
        (roughness < _ROUGHNESS) & (jump < _ROUGHNESS) & (grey.min(axis=1) > np.percentile(grey, 99) - _UNEVEN_LIGHT)
    )
    start = max(round(_THINNEST * min(height, width)), 2)
    depth = start + int(blank[start:].argmin())
    if depth < 2 * start:
        return 0, strip[0, 0]
    # A tilted edge takes some rows to cross the whole width.
    beyond = grey[depth : depth + 3 + width // 16].min(axis=0)
    ends_in_a_step = (grey[depth - 2] - beyond > _STEP).mean() > 0.6
    return depth * bool(ends_in_a_step), np.median(strip[max(start, depth - 8) : depth - 1], axis=(0, 1))
