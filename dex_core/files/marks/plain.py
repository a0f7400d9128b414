"""Strokes on one flat colour, or on a transparent layer."""

import numpy as np
from scipy import ndimage

from ...errors import DexError
from ...physics.arrays import Picture, strips
from .strokes import Strokes, commonest_colour, distance, hue_of, largest, shrunk, thinnest_paint, without_fringes

_JUDGED_SIDE = 384
_FLAT, _SAME_COLOUR = 0.015, 0.06
_BLACK_OR_WHITE = 0.2


def strokes_on_plain(colours: Picture) -> Strokes | None:
    """None for a photograph."""
    if 0 < (brightest := colours.max()) < 0.25:  # Such as a mask of 0 and 1.
        colours = colours / brightest
    small = shrunk(colours, _JUDGED_SIDE)
    if _is_photograph(small, np.ones(small.shape[:2], bool)):
        return None
    ground = _ground(small)
    strength, hue = distance(colours, ground), np.empty(colours.shape[:2], np.uint8)
    if strength.max() <= _SAME_COLOUR and ground.max() > _BLACK_OR_WHITE:
        raise DexError("it is all one colour, which may mean no marks or all marked; an empty mask is black")
    for rows in strips(colours):
        hue[rows] = hue_of(thinnest_paint(colours[rows], ground)[1])
    return Strokes(without_fringes(strength * (strength > _SAME_COLOUR)), hue)


def strokes_on_layer(colours: Picture, opacity: np.ndarray) -> Strokes:
    covered = opacity > 0.5 * opacity.max()
    if not covered.any():
        return Strokes(opacity, hue_of(colours))
    inside = shrunk(covered[..., None].astype(np.float32), _JUDGED_SIDE)[..., 0] > 0.99
    if _is_photograph(shrunk(colours, _JUDGED_SIDE), inside):
        raise DexError("it is a photo with parts erased, and either part may be meant; paint over the photo instead")
    bright = largest(colours) > _BLACK_OR_WHITE
    if bright[covered].mean() > 0.02:  # Beside another colour, black is what rubs it out.
        opacity = opacity * bright
    elif covered.mean() > 0.5:
        raise DexError("it is black with parts erased, and either part may be meant; paint the marks in white or red")
    return Strokes(opacity, hue_of(colours))


def _is_photograph(small: Picture, where: np.ndarray) -> bool:
    """Paint is flat or fades smoothly, and most of a painting is bare ground or solid paint."""
    if not where.any():
        return False
    off_flat = np.where(where, np.inf, 0)
    for _ in range(3):
        if (loose := off_flat > _SAME_COLOUR).any():
            off_flat = np.minimum(off_flat, distance(small, commonest_colour(small[loose])))
    broad = ndimage.binary_erosion(off_flat > _SAME_COLOUR, iterations=2)  # Without rims and JPEG's fringes.
    grey, area = small.mean(-1), where.sum()
    rough = broad & (np.abs(grey - ndimage.gaussian_filter(grey, 1)) > 0.012)
    return bool((off_flat > _FLAT).sum() > 0.55 * area or rough.sum() > max(0.25 * broad.sum(), 0.005 * area))


def _ground(small: Picture) -> np.ndarray:
    black, white = distance(small, 0) < _BLACK_OR_WHITE, distance(small, 1) < _BLACK_OR_WHITE
    rim = np.ones(black.shape, bool)
    rim[1:-1, 1:-1] = False
    white_around = white[rim].mean() >= 0.75
    if black[rim].mean() >= 0.75 or (black.mean() >= 0.45 and not white_around):
        return commonest_colour(small[black])
    if white.mean() > 0.25 and black.mean() > 0.02:
        # Black from side to side is as likely the rest of a frame that was mostly painted white.
        across = max(black.all(0).mean(), black.all(1).mean()) > 0.04
        if across or not white_around or black.mean() > 0.5:
            raise DexError("either its black or its white may be the marks; paint them in red")
    commonest = commonest_colour(small[rim])
    if np.ptp(commonest) > _BLACK_OR_WHITE and (bare := max(white, black, key=np.sum)).mean() > 0.02:
        if (distance(small[rim], commonest) < _SAME_COLOUR).mean() > 0.95:
            raise DexError("either its colour or what that surrounds may be the marks; paint on black or on white")
        return commonest_colour(small[bare])
    return commonest
