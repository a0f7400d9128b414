"""The two chains on the bundled prior, started from a first split."""

import numpy as np
import torch
from torch import Tensor

from ..networks import load_prior
from ..networks.prior import condition
from ..networks.tensors import in_colour, to_batch, to_picture
from ..physics.arrays import Picture
from ..physics.density import Density
from ..physics.measurement import Measurement
from ..progress import Progress
from ..resizing import resize
from ..result import SeparationResult
from ..sampling.config import GuidedSamplingConfig
from ..sampling.guided import guided_separate

_USUAL_GUESS = 0.12


def conditions(density: Density, start: SeparationResult) -> tuple[Picture, Picture]:
    """Each chain's prompt, HxWxK, at the size of `start`."""
    size = start.layer_a.shape[:2]
    scan, a, b = (in_colour(to_batch(picture, "cpu")) for picture in (density.picture_at(size), *start.layers))
    guessed = np.full((*size, 1), _USUAL_GUESS, np.float32) if start.guessed is None else resize(start.guessed, size)
    doubt, stops = to_batch(guessed, "cpu"), torch.full((1, 1, 1, 1), start.balance.stops)
    return to_picture(condition(a, b, scan, doubt, stops)), to_picture(condition(b, a, scan, doubt, -stops))


@torch.inference_mode()
def refine(
    density: Density,
    start: SeparationResult,
    config: GuidedSamplingConfig | None = None,
    device: str = "cpu",
    progress: Progress = None,
    stops: float | None = None,
) -> SeparationResult:
    """The prompts hold `start`, so its hints and its order carry through."""
    prior = load_prior(device)
    prompts = torch.cat([to_batch(prompt, device) for prompt in conditions(density, start)])

    def predict_x0(noisy: Tensor, sigma: float) -> Tensor:
        return prior(noisy, noisy.new_full((2,), sigma), prompts)

    measurement = Measurement.of(density, start.layer_a.shape[:2]).beside(prompts)
    result = guided_separate(measurement, predict_x0, config, start=start, stops=stops, progress=progress)
    return result.continuing(start)
