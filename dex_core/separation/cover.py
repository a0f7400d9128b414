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
from .frame import Look
from .frame_edges import bands_of_columns
from .hints import Mask
from .result import SeparationResult


def find_alone(look: Look, working: Density) -> Picture | None:
    """`SeparationResult.alone`, from the separator's chances for each column and row."""
    upright = bands_of_columns(look.alone_by_column, working.picture)
    lying = [band.T for band in bands_of_columns(look.alone_by_row, working.picture.swapaxes(0, 1))]
    return _with_owners([*upright, *lying], look, working)


def marked_alone(mask: Mask, look: Look, working: Density) -> Picture | None:
    """The same from the user's mask, at working size. Each patch of it may belong to either layer."""
    patches, count = ndimage.label(mask > 0.5)
    return _with_owners([patches == patch for patch in range(1, count + 1)], look, working)


def with_alone_parts_whole(result: SeparationResult, density: Density) -> SeparationResult:
    """Gives all the light of each singly exposed part to its own layer. `density` has the size of the layers."""
    if result.alone is None:
        return result
    measurement, alone = Measurement.of(density), resize(result.alone, density.size) > 0.5
    anywhere = alone.any(-1, keepdims=True)
    light_a, light_b = (
        np.where(anywhere, alone[..., index, None] * measurement.total / result.balance.weights[index], light)
        for index, light in enumerate(measurement.lights(result.layers))
    )
    share = round(float(anywhere.mean()), 3)
    whole = result.with_layers(
        *render_pair((light_a, light_b), density.tone, result.balance), singly_exposed_share=share
    )
    if result.guessed is None:
        return whole
    known = resize(result.alone, result.guessed.shape[:2]).max(-1, keepdims=True)
    return replace(whole, guessed=result.guessed * (1 - known))


def _with_owners(parts: list[NDArray[np.bool_]], look: Look, working: Density) -> Picture | None:
    """Each part goes to the layer that has more of its light, against what that layer has elsewhere."""
    if not parts:
        return None
    light, alone = working.tone.to_light(working.picture), np.zeros((*working.size, 2), np.float32)
    lights = np.stack([look.share * light, (1 - look.share) * light]).mean(-1)
    for part in parts:
        rim = ndimage.maximum_filter(part, 13) & ~part
        inside, outside = (lights[:, where].sum(1) + 1e-9 for where in (part, rim))
        alone[part] = np.eye(2)[(inside * inside / outside).argmax()]
    return alone
