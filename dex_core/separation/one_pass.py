"""The one-pass split: the bundled splitter, run on the whole frame at working size."""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..candidates.ensemble import is_swapped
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
from ..resizing import Size, size_with_area
from ..result import SeparationResult
from .brightness import white_level
from .hints import Hints

_AREAS = (128 * 128, 256 * 256)
_SURELY_SINGLE = {128**2: 0.97, 224**2: 0.4}
"""By area. The network was taught that single photos are rare, but in a small scan it overlooks the second one."""
_first_looks: WeakKeyDictionary[Density, dict[str, Split]] = WeakKeyDictionary()
"""By device. The pass that estimated a frame's tone curve is also its first split, if the user adds nothing."""


class _View(NamedTuple):
    """Another look at the same frame, in which the network makes other mistakes."""

    mirrored: bool
    margin: int

    def of(self, picture: Picture) -> Picture:
        padded = np.pad(picture, [(self.margin, self.margin)] * 2 + [(0, 0)], "reflect")
        return padded[:, ::-1] if self.mirrored else padded

    def undone(self, planes: Tensor) -> Tensor:
        return F.pad(planes.flip(-1) if self.mirrored else planes, [-self.margin] * 4)


_VIEWS = _View(False, 0), _View(True, PATCH // 2), _View(True, 0), _View(False, PATCH // 2)


def working_size(density: Density) -> Size:
    height, width = density.picture.shape[:2]
    return size_with_area((height, width), int(np.clip(height * width, *_AREAS)), PATCH)


def estimate_tone(density: Density, device: str = "cpu") -> Density:
    """A lab's tone curve shows in how each photo's contrast changes where the other one is bright."""
    if density.tone_known or "tone_from" in density.assumed:
        return density
    picture = density.picture_at(working_size(density))
    split = _run(density, picture, np.zeros((*picture.shape[:2], 2), np.float32), None, device)
    estimate = ToneCurve(round(split.tone.contrast.item(), 3), round(split.tone.shoulder.item(), 3))
    density = replace(density, tone=estimate, assumed={**density.assumed, "tone_from": "estimate"})
    _first_looks[density] = {device: split}
    return density


def split_once(
    density: Density,
    hints: Hints | None = None,
    stops: float | None = None,
    device: str = "cpu",
    thorough: bool = False,
    surely_double: bool = False,
) -> SeparationResult:
    """Layer a is the stronger exposure, unless hints or negative `stops` say otherwise.

    thorough: also split mirrored and shifted copies, and average the four answers.
    surely_double: split even what looks like a single photo.
    """
    picture = density.picture_at(working_size(density))
    marks = (hints or Hints()).planes(density, picture.shape[:2])
    hinted = bool(marks.any())
    measurement = Measurement.of_picture(density, picture)
    light = in_colour(to_batch(measurement.total, device))

    answers: list[tuple[Tensor, ...]] = []
    for view in _VIEWS if thorough else _VIEWS[:1]:
        plain = view is _VIEWS[0] and not hinted and stops is None
        seen = _first_looks.get(density, {}).get(device) if plain else None
        split = seen or _run(density, view.of(picture), view.of(marks), stops, device)
        part = view.undone(split.light_a(in_colour(to_batch(view.of(measurement.total), device))))
        log_weights = split.log_weights[0]
        if answers and not hinted and is_swapped(_shown(part, light), _shown(answers[0][0], light)):
            part, log_weights = light - part, log_weights.flip(0)
        answers.append((part, log_weights, view.undone(split.log_error).exp(), split.single_logit))
    part, log_weights, guessed, single_logit = (torch.stack(each).mean(0) for each in zip(*answers, strict=True))
    part = torch.minimum(part, light)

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
    enough = np.interp(picture[..., 0].size, list(_SURELY_SINGLE), list(_SURELY_SINGLE.values()))
    # A user who gives hints or stops has seen two photographs.
    single = single_chance > enough and not (surely_double or hinted) and stops is None
    return result.as_single_photo(picture) if single else result


@torch.inference_mode()
def _run(density: Density, picture: Picture, marks: Picture, stops: float | None, device: str) -> Split:
    planes = in_colour(to_batch(picture, device)), to_batch(marks, device)
    givens = density.tone_known and density.tone == SRGB, UNKNOWN if stops is None else min(abs(stops), 4.0)
    return load_splitter(device)(*planes, *planes[0].new_tensor(givens).view(2, 1, 1, 1, 1))


def _shown(part: Tensor, light: Tensor) -> tuple[Tensor, Tensor]:
    a, b = part.sqrt(), (light - part).sqrt()
    return a / a.mean(), b / b.mean()
