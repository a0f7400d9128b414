"""Brush marks that say which photograph a thing belongs to."""

from dataclasses import dataclass
from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray

from ..physics.arrays import Picture
from ..physics.density import Density
from ..resizing import Size, resize

Mask = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Hints:
    """Each mask is HxW over all of `Density.positive`, at any size, and 1 where painted. It may be empty."""

    a: Mask | None = None
    b: Mask | None = None

    def planes(self, density: Density, size: Size) -> Picture | None:
        """Both masks over `density.picture`, as hxwx2. None if nothing there is painted."""
        masks = [
            np.zeros(size, np.float32) if m is None else mask_on_picture(m, density, size) for m in (self.a, self.b)
        ]
        # The network learnt from broad marks, and a fine pen on a large scan all but vanishes when it is shrunk.
        planes = np.stack([_broadened(mask > max(0.02, 0.25 * mask.max())) for mask in masks], -1)
        return planes.astype(np.float32) if planes.any() else None


def is_painted(mask: Mask | None) -> TypeGuard[Mask]:
    return mask is not None and bool(mask.any())


def mask_on_picture(mask: Mask, density: Density, size: Size) -> Mask:
    """The part of a mask that lies over `density.picture`, at `size`."""
    zoom = np.divide(mask.shape, density.positive.shape[:2])
    corners = np.reshape(density.window, (2, 2)) * zoom
    (top, left), (bottom, right) = np.floor(corners[0]), np.ceil(corners[1])
    return resize(mask[int(top) : int(bottom), int(left) : int(right), None], size)[..., 0]


def _broadened(painted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.lib.stride_tricks.sliding_window_view(np.pad(painted, 1), (3, 3)).max(axis=(2, 3))
