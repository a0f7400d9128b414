"""How a chain's noisy picture reaches the separator: as a change to the last look."""

import torch
from torch import Tensor

from .sharing import bands

_OCTAVES = 5
_ERRORS = (0.05, 0.05, 0.06, 0.07, 0.08, 0.12)
"""A first look's usual error in each octave, and in all that is coarser, for pictures in -1..1."""
_NOISES = (0.8, 0.28, 0.12, 0.06, 0.03, 0.025)
"""What white noise of unit strength leaves in each."""


def believable(change: Tensor, sigma: Tensor) -> Tensor:
    """The part of a Bx3xHxW `change` that noise of `sigma` does not explain: a Wiener filter, octave by octave."""
    octaves = bands(change, _OCTAVES)
    octaves.append(change - torch.stack(octaves).sum(0))
    trusts = (error**2 / (error**2 + (noise * sigma) ** 2) for error, noise in zip(_ERRORS, _NOISES, strict=True))
    return torch.stack([trust * octave for trust, octave in zip(trusts, octaves, strict=True)]).sum(0)
