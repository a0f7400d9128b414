"""Telling a negative from a positive by the picture alone.

A negative never reaches black, a colour negative has its mask, and in a photograph the light and the dark parts
differ in shape and in colour. No one sign is safe, so a tiny network, from training/fit_scan_type.py, weighs them.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..physics.arrays import Picture
from ..resizing import resize
from ..weighing import log_odds
from .borders import Frame

WEIGHTS_FILE = Path(__file__).with_name("polarity.json")
CLUE = 4.0
"""The log odds that one good sign from outside the picture is worth."""
PRIOR_ODDS = {False: -3.0, True: 0.5}
"""Most files are positives, and inverting one is the worse mistake. Untagged 16-bit files are often negatives."""
_OPAQUE = {False: 0.025, True: 0.002}
_SIDE = 96


def negative_odds(picture: Picture, maybe_linear: bool) -> float:
    """The log odds that `picture` is a negative. It is in sRGB or, if `maybe_linear`, as an untagged file holds it."""
    if np.median(picture[::4, ::4].max(axis=2)) < _OPAQUE[maybe_linear]:
        return -CLUE  # The network has seen no such picture, and no negative is that dense.
    odds = log_odds(WEIGHTS_FILE, describe(picture, maybe_linear)) + PRIOR_ODDS[maybe_linear]
    return odds + 1.5 * CLUE * _looks_masked(picture)


def _looks_masked(picture: Picture) -> bool:
    """Orange even where it is lightest, and hardly anywhere dark. Cameras exaggerate that beyond any simulation."""
    pixels = resize(picture, (_SIDE, _SIDE)).reshape(-1, picture.shape[2])
    grey = pixels.mean(axis=1)
    dark, light = np.percentile(grey, [3, 98])
    lightest = pixels[grey >= light]
    orange = np.percentile(lightest[:, 0] - lightest[:, -1], 10) > 0.4
    return bool(orange and dark > 0.15 and np.median(lightest[:, 0]) < 0.99)


def margin_odds(frame: Frame, picture: Picture) -> float:
    """What the margins add to those odds. A light margin alone says nothing, since a print has one too."""
    lightest = np.percentile(picture.mean(axis=2), 98)
    light = [margin for margin in frame.margins if margin.mean() > lightest - 0.02]
    if frame.sprockets:
        return 3 * CLUE if np.mean(frame.margins) > np.median(picture) else -3 * CLUE
    if any(margin[0] - margin[-1] > 0.25 for margin in light):  # The orange mask.
        return 2 * CLUE
    in_holder = any(margin.mean() < 0.1 for margin in frame.margins)
    return CLUE if light and in_holder else 0.0


def describe(picture: Picture, maybe_linear: bool) -> NDArray[np.float32]:
    """The signs that the network weighs. None changes when the picture is turned."""
    small = resize(picture, (_SIDE, _SIDE))
    logs = np.log(np.broadcast_to(small, (_SIDE, _SIDE, 3)) + 0.01)
    grey, log_grey = small.mean(axis=2), logs.mean(axis=2)
    warmth, green = logs[..., 0] - logs[..., 2], logs[..., 1] - log_grey
    signs = [float(maybe_linear), float(picture.shape[2] == 1)]
    signs += [*np.percentile(log_grey, [0, 1, 10, 50, 90, 99, 100]), *np.percentile(grey, [50, 99, 100])]
    signs += [*np.percentile(logs, [0.2, 99.8], axis=(0, 1)).ravel()]
    for chroma in (warmth, green):
        signs += [*np.percentile(chroma, [1, 20, 50, 80, 99]), _correlation(chroma, log_grey)]
        signs.append(_correlation(np.abs(chroma - np.median(chroma)), log_grey))
    signs.append(_correlation(warmth, green))
    for plane in (grey, log_grey):
        for _ in range(3):
            middle = plane[1:-1, 1:-1]
            around = (plane[:-2, 1:-1] + plane[2:, 1:-1] + plane[1:-1, :-2] + plane[1:-1, 2:]) / 4
            detail = middle - around
            size = np.abs(detail)
            signs += [np.sign(detail).mean(), (detail * size).sum() / (np.square(detail).sum() + 1e-9)]
            signs += [_correlation(np.sqrt(size), around), np.log(size.mean() + 1e-4)]
            plane = (plane[::2, ::2] + plane[1::2, ::2] + plane[::2, 1::2] + plane[1::2, 1::2]) / 4
    return np.array(signs, np.float32)


def _correlation(first: Picture, second: Picture) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float((first * second).mean() / (first.std() * second.std() + 1e-4))
