"""From the upright window inside a tilted frame to the one around it."""

import math

import numpy as np

from ..physics.density import Window
from ..physics.wedges import Wedges
from ..resizing import Size
from .borders import Line

_CLEARANCE = 1.0  # Preview pixels. A line is found to within one.


def around_tilted(inside: Window, lines: tuple[Line | None, ...], preview: Size, size: Size) -> tuple[Window, Wedges]:
    """`lines` were found on a preview; the rest is at the scan's `size`."""
    if not any(lines):
        return inside, ()
    step = min(size[0] // preview[0], size[1] // preview[1])
    spares = [0, size[0] - step * preview[0], 0, size[1] - step * preview[1]]  # What the preview left off.
    upright = [inside.top, size[0] - inside.bottom, inside.left, size[1] - inside.right]
    edges = [
        Line((line.depth + _CLEARANCE) * step + spare, line.slope) if line else Line(depth, 0)
        for line, spare, depth in zip(lines, spares, upright, strict=True)
    ]

    def depths_at_ends(window: Window) -> np.ndarray:
        spans = [(window.left, window.right - 1)] * 2 + [(window.top, window.bottom - 1)] * 2
        return np.array([edge.depth + edge.slope * np.array(span) for edge, span in zip(edges, spans, strict=True)])

    top, bottom, left, right = margins = [max(math.floor(ends.min()), 0) for ends in depths_at_ends(inside)]
    window = Window(top, left, size[0] - bottom, size[1] - right)
    wedges = (depths_at_ends(window) - np.array(margins)[:, None]).tolist()
    return window, tuple((start, end) for start, end in wedges)
