"""Bands of a scan that one exposure may have missed, and the signs for and against each.

Past a frame's edge the other photo's detail runs on unchanged, and its shadows reach true black.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..networks import load_edge_judge
from ..networks.edge_judge import REACH
from ..physics.arrays import Picture
from ..physics.colour import srgb_to_linear
from .straight_lines import NARROWEST_BAND, upright_lines

Mask = NDArray[np.bool_]

WEIGHTS_FILE = Path(__file__).with_name("band_signs.json")
_WIDEST_GAP, _WIDEST_END = 0.3, 0.82
_NO_EDGE = -4.0  # Log odds.


class _Edge(NamedTuple):
    dark_side: Mask
    signs: NDArray[np.float64]


def possible_bands(picture: Picture) -> Iterator[tuple[Mask, NDArray[np.float32]]]:
    """Each band from a line to the frame's side, or between two lines, with its signs. `picture` is at working size."""
    if min(picture.shape[:2]) < 4 * REACH:
        return
    for turned in (False, True):
        upright = picture.transpose(1, 0, 2) if turned else picture
        darkest = srgb_to_linear(upright[::3].min(axis=2))
        left = list(_edges(upright))
        right = [_Edge(mask[:, ::-1], signs) for mask, signs in _edges(upright[:, ::-1])]
        for one, other in [*((edge, edge) for edge in left + right), *product(left, right)]:
            mask, is_gap = one.dark_side & other.dark_side, one is not other
            if mask.sum(axis=1).min() < NARROWEST_BAND or mask.mean() > (_WIDEST_GAP if is_gap else _WIDEST_END):
                continue
            inside, outside = (np.percentile(darkest[part[::3]], [0.5, 5]) + 1e-3 for part in (mask, ~mask))
            whole = [turned, is_gap, picture.shape[2] == 1, *np.log([mask.mean(), *inside, *outside])]
            signs = np.concatenate([whole, np.minimum(one.signs, other.signs), np.maximum(one.signs, other.signs)])
            yield (mask.T if turned else mask), signs.astype(np.float32)


def _edges(picture: Picture) -> Iterator[_Edge]:
    for line in upright_lines(picture):
        strip = torch.tensor(line.strip, dtype=torch.float32)
        odds = load_edge_judge()(torch.stack([strip, strip.flip(0)])).mean().item()
        if odds > _NO_EDGE:
            dark_side = np.arange(picture.shape[1]) < line.ends[:, None]
            yield _Edge(dark_side, np.array([odds, line.agreement, np.log(line.step + 1e-3)]))
