"""Pictures as arrays. One formula serves numpy and torch, which is imported only once a tensor is handed over."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A numpy array or a tensor, channels last. Results keep its kind, precision and device."""

Picture: TypeAlias = NDArray[np.float32]
"""HxWxC, where C is 1 for grey and 3 for colour."""

_STRIP_SAMPLES = 2**17
_SAMPLES_ACROSS = 256


def namespace(array: Array) -> ModuleType:
    """numpy or torch, whichever made `array`."""
    if isinstance(array, (np.ndarray, np.generic, float, int)):
        return np
    import torch

    return torch


def strips(picture: Picture) -> Iterator[slice]:
    """Rows in runs that fit the processor's cache, so that steps on a large picture need no copies of it."""
    rows = max(1, _STRIP_SAMPLES // picture[0].size)
    return (slice(top, top + rows) for top in range(0, len(picture), rows))


def sparse_grid(picture: Picture) -> tuple[slice, ...]:
    """Evenly spread pixels, enough for an estimate that costs the same at any size."""
    return tuple(slice(None, None, max(1, side // _SAMPLES_ACROSS)) for side in picture.shape[:2])
