"""The separator as the diffusion model of the two chains. Each step of a chain is a later look at its own layer."""

import math

import numpy as np
import torch
from torch import Tensor

from ..physics.density import Density
from ..physics.tone import ToneCurve
from ..resizing import resize
from ..separation.result import SeparationResult
from .chain_noise import believable
from .looks import View, told_numbers
from .separator import Givens, Separator
from .sharing import share_of
from .tensors import in_colour, to_batch
from .trunk import PATCH

SIGMA_MIN, SIGMA_MAX = 0.002, 8.0
_PULL_TO_START = 0.4
"""Each look builds on the last one's mistakes too. Unheld, a long run drifts to a worse pair than it began with."""
_PLANES = (3, 3, 2, 1, 1, 1, 1, 1, 1)


def prompts(density: Density, start: SeparationResult, stops: float | None = None) -> Tensor:
    """2xKxHxW: all that each chain is told, as one picture. `density` has the size of `start`."""
    scan = in_colour(to_batch(density.picture, "cpu"))

    def prompt(own: SeparationResult, mirrored: bool) -> Tensor:
        marks = np.zeros((*density.size, 2), np.float32) if own.marks is None else resize(own.marks, density.size)
        tone, weight = density.tone, own.balance.weights[0]
        numbers = torch.tensor([*told_numbers(density, stops), tone.contrast, tone.shoulder, weight, mirrored])
        planes = in_colour(to_batch(own.layer_a, "cpu")), to_batch(marks, "cpu")
        return torch.cat([scan, *planes, numbers.float().view(1, -1, 1, 1).expand(-1, -1, *density.size)], 1)

    return torch.cat([prompt(start, False), prompt(start.swapped(), True)])


def denoise(separator: Separator, noisy: Tensor, sigma: float, prompt: Tensor) -> Tensor:
    """Each row's clean layer in -1..1, from `noisy = clean + sigma * noise`."""
    rows = zip(noisy.split(1), prompt.split(1), strict=True)
    return torch.cat([_later_look(separator, row, sigma, own) for row, own in rows])


def _later_look(separator: Separator, noisy: Tensor, sigma: float, prompt: Tensor) -> Tensor:
    scan, start, marks, *constants = prompt.split(_PLANES, 1)
    additive, stops, contrast, shoulder, weight, mirrored = (plane[..., :1, :1] for plane in constants)
    tone = ToneCurve(contrast, shoulder)
    light = tone.to_light(scan)
    layer = start + believable(noisy - (2 * start - 1), noisy.new_tensor(sigma)) / 2
    last = share_of(torch.minimum(weight * tone.to_light(layer), light), light)

    # A denoiser is told only its noise level, so that picks the view.
    view = View(bool(mirrored > 0.5), round(3 * math.log2(max(sigma, 1e-9))) % PATCH)
    givens = Givens(marks, additive, stops, last, torch.ones_like(additive))
    split, _ = separator(view.of(scan), view.of_givens(givens))
    found = tone.to_display(view.undone(split.share) * light / weight).clamp(0, 1)
    return 2 * torch.lerp(found, start, _PULL_TO_START) - 1
