"""Lets one formula serve numpy arrays and tensors, importing torch only once it is handed a tensor."""

from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A numpy array or a tensor, channels last. Results keep its kind, precision and device."""

Picture: TypeAlias = NDArray[np.float32]
"""HxWxC, where C is 1 for grey and 3 for colour."""


def namespace(array: Array) -> ModuleType:
    """numpy or torch, whichever made `array`."""
    if isinstance(array, (np.ndarray, np.generic, float, int)):
        return np
    import torch

    return torch
