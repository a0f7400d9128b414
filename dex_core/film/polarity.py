"""Telling a negative from a positive: by the picture, by its levels, and by the film around it."""

import numpy as np

from ..physics.arrays import Picture
from ..resizing import resize
from .borders import Frame
from .judge import odds_from_levels, odds_from_picture

CLUE = 2.5
"""The log odds that one good sign from outside the picture is worth."""
DOUBT = 2.5
"""Log odds nearer to even than this are reported as doubtful."""
_SURE = 4.0
_LOOKS = ((96, 0.5), (208, 0.7), (288, 2.0))  # Side and weight. Larger thumbnails give smaller odds, but truer ones.
_LEVELS_WEIGHT = 0.45
_MOST_FROM_LEVELS = 6.0  # Real scans have levels that no simulation had.
_DARK = 0.32  # Night scenes are darker than this far more often than a negative that was exposed for.
_MOST_IF_UNMASKED = 2.0  # A lab's scan of a thin negative is as flat as a negative, and grey or green.


def negative_odds(picture: Picture, maybe_linear: bool, prior: float) -> float:
    """The log odds that `picture` is a negative. It is in sRGB or, if `maybe_linear`, as an untagged file holds it."""
    rows, columns = (side // 25 for side in picture.shape[:2])  # Clear of any sliver of holder or bare light.
    middle = resize(picture[rows : len(picture) - rows, columns : picture.shape[1] - columns], (32, 32))
    may_be_masked = maybe_linear or (middle.shape[2] == 3 and (np.diff(np.median(middle, axis=(0, 1))) < 0).all())
    most = _MOST_FROM_LEVELS if may_be_masked else _MOST_IF_UNMASKED
    from_levels = min(max(odds_from_levels(middle, maybe_linear), -_MOST_FROM_LEVELS), most)
    odds = prior + _LEVELS_WEIGHT * from_levels
    if not may_be_masked and np.median(middle) < _DARK:
        odds -= CLUE / 2
    # The network takes the empty dark of a night scene for a negative's sky.
    trust = min(2 * _share_above_darkest(np.sqrt(middle) if maybe_linear else middle), 1)
    for side, weight in _LOOKS:
        odds += trust * weight * odds_from_picture(picture, maybe_linear, side)
        if abs(odds) > _SURE:
            break
        picture = picture[:, ::-1]
    return odds


def _share_above_darkest(picture: Picture) -> float:
    grey = picture.mean(axis=2)
    return float((grey > np.percentile(grey, 5) + 0.04 * np.ptp(grey)).mean())


def margin_odds(frame: Frame, picture: Picture) -> float:
    """What the margins add to those odds. A light margin alone says nothing, since a print has one too."""
    darker, lighter, lightest = np.percentile(picture.mean(axis=2), [25, 75, 98])
    light = [margin for margin in frame.margins if margin.mean() > lightest - 0.02]
    if frame.sprockets:  # Some cameras expose the film between the holes too, and then it says nothing.
        rebate = np.mean(frame.margins)
        return 3 * CLUE * (float(rebate > lighter) - float(rebate < darker))
    if any(margin[0] - margin[-1] > 0.25 for margin in light):  # The orange mask.
        return 2 * CLUE
    in_holder = any(margin.mean() < 0.1 for margin in frame.margins)
    return CLUE if light and in_holder else 0.0
