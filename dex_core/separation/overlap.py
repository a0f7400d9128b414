"""Partial overlaps: where one frame ends or has its gap, the film holds the other photograph alone."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..physics.arrays import Picture
from ..physics.density import Density
from ..physics.measurement import Measurement
from ..physics.projection import render_pair
from ..resizing import resize
from ..result import SeparationResult, SingleBand
from ..weighing import log_odds
from .band_signs import WEIGHTS_FILE, Mask, possible_bands
from .hints import mask_on_picture

_RIM = 6
_SURE = -0.3  # Log odds.
_SAY_OF_SPLIT = (-1.0, 2.5)  # It often misses a true band, so it has no veto.
_TELLING_LEFT_OVER = 0.25  # Less than this speaks for a band, and more against.


def find_single_band(density: Density, start: SeparationResult) -> SingleBand | None:
    """`start` is a first split, at working size. It is a second witness, beside the scan's own signs."""
    if not start.diagnostics.get("second_exposure_found", True):
        return None
    parts = _parts(density, start)
    found, best = None, _SURE
    for mask, signs in possible_bands(density.picture_at(start.layer_a.shape[:2])):
        odds = log_odds(WEIGHTS_FILE, signs)
        if odds + _SAY_OF_SPLIT[1] > best:
            layer, left_over = _owner(parts, mask)
            odds += np.clip(np.log(_TELLING_LEFT_OVER / (left_over + 0.002)), *_SAY_OF_SPLIT)
            if odds > best:
                found, best = SingleBand(mask[..., None].astype(np.float32), layer), odds
    return found


def band_from_mask(density: Density, start: SeparationResult, mask: NDArray[np.float32]) -> SingleBand | None:
    """`mask` is HxW over all of `density.positive`, at any size, and 1 where painted. None if it is empty."""
    painted = mask_on_picture(mask, density, start.layer_a.shape[:2]) > 0.5
    if not painted.any():
        return None
    return SingleBand(painted[..., None].astype(np.float32), _owner(_parts(density, start), painted)[0])


def apply_band(density: Density, result: SeparationResult, band: SingleBand) -> SeparationResult:
    """Give all of the band's light to its own layer. `result` covers `density.picture`, at any size."""
    size = result.layer_a.shape[:2]
    measurement, inside = Measurement.of(density, size), resize(band.mask, size) > 0.5
    alone = measurement.total / result.balance.weights[band.layer]
    light_a, light_b = (
        np.where(inside, alone if index == band.layer else 0, light)
        for index, light in enumerate(measurement.lights(result.layers))
    )
    (layer_a, layer_b), balance = render_pair((light_a, light_b), density.tone, result.balance)
    guessed = result.guessed
    if guessed is not None:
        guessed = guessed * (1 - resize(band.mask, guessed.shape[:2]))
    diagnostics = {**result.diagnostics, "singly_exposed_share": round(float(inside.mean()), 3)}
    return replace(
        result, layer_a=layer_a, layer_b=layer_b, balance=balance, guessed=guessed, diagnostics=diagnostics, band=band
    )


def _parts(density: Density, result: SeparationResult) -> list[Picture]:
    """The light that each layer adds to the scan."""
    pairs = zip(result.balance.weights, result.layers, strict=True)
    return [weight * density.tone.to_light(layer).mean(axis=2) for weight, layer in pairs]


def _owner(parts: list[Picture], band: Mask) -> tuple[int, float]:
    """The layer that runs on into the band, and how much of its share just outside the other one keeps in there."""
    rim = ndimage.maximum_filter(band, 2 * _RIM + 1) & ~band
    shares = [np.array([part[where].sum() for part in parts]) + 1e-9 for where in (band, rim)]
    inside, outside = (share / share.sum() for share in shares)
    kept = inside / outside
    layer = int((kept * inside).argmax())
    return layer, float(kept[1 - layer])
