"""The one-pass split: the bundled splitter, run on the whole frame at working size."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..networks import load_splitter
from ..networks.splitter import UNKNOWN, Split
from ..networks.tensors import in_colour, to_batch, to_picture, with_channels
from ..networks.trunk import PATCH
from ..physics.arrays import Picture
from ..physics.balance import Balance
from ..physics.density import Density
from ..physics.gains import balance_from_stops
from ..physics.measurement import Measurement
from ..physics.tone import SRGB, ToneCurve
from ..resizing import Size, resize, size_with_area
from ..result import SeparationResult
from .brightness import white_level
from .ensemble import is_swapped
from .hints import Hints

_AREAS = (128 * 128, 256 * 256)
_SURELY_SINGLE = 0.5


def working_size(density: Density) -> Size:
    height, width = density.picture.shape[:2]
    return size_with_area((height, width), int(np.clip(height * width, *_AREAS)), PATCH)


def estimate_tone(density: Density, device: str = "cpu") -> Density:
    """A lab's tone curve shows in how each photo's contrast changes where the other one is bright."""
    if density.tone_known or "tone_from" in density.assumed:
        return density
    picture = resize(density.picture, working_size(density))
    tone = _run(density, picture, np.zeros((*picture.shape[:2], 2), np.float32), None, device).tone
    estimate = ToneCurve(round(tone.contrast.item(), 3), round(tone.shoulder.item(), 3))
    return replace(density, tone=estimate, assumed={**density.assumed, "tone_from": "estimate"})


def split_once(
    density: Density, hints: Hints | None = None, stops: float | None = None, device: str = "cpu", views: int = 1
) -> SeparationResult:
    """Layer a is the stronger exposure, unless hints or negative `stops` say otherwise.

    views: 2 also splits the mirrored frame, and averages the answers.
    """
    picture = resize(density.picture, working_size(density))
    marks = (hints or Hints()).planes(density, picture.shape[:2])
    hinted = bool(marks.any())
    measurement = Measurement.of_picture(density, picture)
    light = in_colour(to_batch(measurement.total, device))

    answers: list[tuple[Tensor, ...]] = []
    for axes in ((), (1,))[:views]:
        split = _run(density, np.flip(picture, axes), np.flip(marks, axes), stops, device)
        mirror = [axis + 2 for axis in axes]
        part, log_weights = split.light_a(light.flip(mirror)).flip(mirror), split.log_weights[0]
        if answers and not hinted and is_swapped(_shown(part, light), _shown(answers[0][0], light)):
            part, log_weights = light - part, log_weights.flip(0)
        answers.append((part, log_weights, split.log_error.flip(mirror).exp(), split.single_logit))
    part, log_weights, guessed, single_logit = (torch.stack(each).mean(0) for each in zip(*answers, strict=True))

    parts = [to_picture(with_channels(each, picture.shape[2])) for each in (part, light - part)]
    balance = Balance.from_weights(*map(max, log_weights.exp().tolist(), map(white_level, parts)))
    if not hinted and (balance.stops < 0) != (stops is not None and stops < 0):
        parts, balance = parts[::-1], balance.swapped()
    if stops is not None:
        balance = balance_from_stops(stops, sum(balance.weights))
    layer_a, layer_b = (density.tone.to_display(parts[n] / balance.weights[n]).clip(0, 1) for n in (0, 1))

    single_chance = single_logit.sigmoid().item()
    diagnostics = {
        "sum_error": measurement.sum_error((layer_a, layer_b), balance),
        "second_exposure_found": True,
        "single_exposure_chance": round(single_chance, 3),
        "hinted": hinted,
    }
    result = SeparationResult(layer_a, layer_b, balance, "one_pass", "one_pass", diagnostics, to_picture(guessed))
    # A user who gives hints or stops has seen two photographs.
    single = single_chance > _SURELY_SINGLE and not hinted and stops is None
    return result.as_single_photo(picture) if single else result


@torch.inference_mode()
def _run(density: Density, picture: Picture, marks: Picture, stops: float | None, device: str) -> Split:
    additive = density.tone_known and density.tone == SRGB
    givens = torch.tensor([additive, UNKNOWN if stops is None else min(abs(stops), 4.0)], device=device)
    planes = in_colour(to_batch(picture, device)), to_batch(marks, device)
    return load_splitter(device)(*planes, *givens.view(2, 1, 1, 1, 1))


def _shown(part: Tensor, light: Tensor) -> tuple[Tensor, Tensor]:
    a, b = part.sqrt(), (light - part).sqrt()
    return a / a.mean(), b / b.mean()
