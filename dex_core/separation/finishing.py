"""Optional touches to a separated layer. Finished layers no longer add up to the scan."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import DexError
from ..physics.arrays import Picture
from ..physics.colour import luminance
from ..physics.tone import SRGB, ToneCurve

TURNS = (0, 90, 180, 270)
MOST_STOPS = 10.0
_MOST_AUTOMATIC_GAIN = 2.0
_SAMPLED_SIDE = 512


@dataclass(frozen=True)
class Finish:
    exposure: float = 0.0
    """Stops brighter."""
    warmth: float = 0.0
    """Stops of red over blue."""
    tint: float = 0.0
    """Stops of magenta over green."""
    auto_white_balance: bool = False
    """Make the layer's average colour neutral, before `warmth` and `tint`."""
    turn: int = 0
    """Degrees clockwise."""

    def __post_init__(self) -> None:
        if self.turn not in TURNS:
            raise DexError(f"turn must be 0, 90, 180 or 270 degrees, not {self.turn}")
        for name in ("exposure", "warmth", "tint"):
            stops = getattr(self, name)
            if math.isnan(stops) or abs(stops) > MOST_STOPS:
                raise DexError(f"{name} must be between -{MOST_STOPS:g} and {MOST_STOPS:g} stops, not {stops}")


def finish(layer: Picture, settings: Finish, tone: ToneCurve = SRGB) -> Picture:
    """Gains act on light, as they would have in the camera, so `tone` is the scan's. Grey stays grey."""
    gains = 2.0**settings.exposure * _white_balance(layer, settings, tone)
    if (gains != 1).any():
        layer = tone.to_display((tone.to_light(layer) * gains).clip(0, 1)).clip(0, 1)
    return np.ascontiguousarray(np.rot90(layer, -settings.turn // 90))


def _white_balance(layer: Picture, settings: Finish, tone: ToneCurve) -> np.ndarray:
    """A gain for each channel, which together leave white as bright as it was."""
    if layer.shape[2] == 1 or not (settings.warmth or settings.tint or settings.auto_white_balance):
        return np.ones(1, np.float32)
    gains = np.exp2([settings.warmth / 2, -settings.tint, -settings.warmth / 2])
    if settings.auto_white_balance:
        step = max(1, min(layer.shape[:2]) // _SAMPLED_SIDE)
        average = tone.to_light(layer[::step, ::step]).mean((0, 1), np.float64)
        gains *= (luminance(average) / average).clip(1 / _MOST_AUTOMATIC_GAIN, _MOST_AUTOMATIC_GAIN)
    return (gains / luminance(gains)).astype(np.float32)
