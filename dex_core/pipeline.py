"""The whole way from a measured frame to its two photographs. The command line, nodes and benchmarks all call this.

Density -> look_at -> first_split -> a method's own step -> to_scan_size
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from .candidates.dip import DipConfig, split_with_dip
from .candidates.heuristic import split_heuristically
from .known.subtraction import separate_known, tone_from_known
from .networks import chains
from .networks.enlarging import enlarge
from .networks.loading import Networks, bundled
from .networks.looks import View, first_look, views, working_size
from .networks.tensors import device_of
from .physics.arrays import Picture
from .physics.density import Density
from .physics.measurement import Measurement
from .progress import Progress
from .resizing import size_with_area
from .sampling.config import GuidedSamplingConfig
from .sampling.guided import guided_separate
from .separation.cover import find_alone, marked_alone, with_alone_parts_whole
from .separation.first_split import agreed_look, double_chance, split_by
from .separation.frame import Frame, Look
from .separation.hints import Hints, is_painted, mask_on_picture
from .separation.options import SeparationOptions
from .separation.order import align_order
from .separation.reliability import why_unreliable
from .separation.result import SeparationResult, settled

FIRST_LOOKS = 4
ROUTED_PIXELS = 2_000_000
"""Detail finer than this, mostly grain, follows the finest detail that was routed."""


def separate(
    density: Density,
    options: SeparationOptions | None = None,
    progress: Progress = None,
    networks: Networks | None = None,
) -> tuple[Density, SeparationResult]:
    """Both layers at scan size, and the frame with the tone curve under which they add up to it.

    networks: the bundled ones on `options.device`, unless the caller holds its own.
    """
    options = options or SeparationOptions()
    if options.known is not None:
        return _with_known_photo(density, options.known)
    networks = networks or bundled(options.device)
    frame = look_at(density, networks, _METHODS[options.method].routed_pixels)
    return frame.density, to_scan_size(frame, split_frame(frame, options, networks, progress), networks, progress)


def look_at(density: Density, networks: Networks, routed_pixels: int = ROUTED_PIXELS) -> Frame:
    """Shrinks the scan and takes the first look, which also gives the tone curve where the scan does not fix it."""
    too_large = math.prod(density.size) > routed_pixels
    reduced = density.resized(size_with_area(density.size, routed_pixels, 1) if too_large else density.size)
    working = reduced.resized(working_size(density.size))
    look = first_look(networks.separator, working, View())
    if density.tone_known:
        return Frame(density, reduced, working, look)
    estimated = partial(replace, tone=look.tone, assumed={**density.assumed, "tone_from": "estimate"})
    return Frame(estimated(density), estimated(reduced), estimated(working), look)


def judge(density: Density, networks: Networks) -> tuple[Frame, float]:
    """The frame, and the chance that it holds two exposures, by the looks that the default method takes."""
    frame = look_at(density, networks, _METHODS["fast"].routed_pixels)
    return frame, double_chance(_first_looks(frame, SeparationOptions(), networks, FIRST_LOOKS)[0])


def split_frame(
    frame: Frame, options: SeparationOptions, networks: Networks, progress: Progress = None
) -> SeparationResult:
    """By the method of `options`, at working size."""
    method = _METHODS[options.method]
    start = first_split(frame, options, networks, method.first_looks)
    return method.go_on(frame, start, options, networks, progress) if method.go_on else start


def first_split(
    frame: Frame, options: SeparationOptions, networks: Networks, first_looks: int = FIRST_LOOKS
) -> SeparationResult:
    """The mean of some first looks, with any singly exposed part given whole to its own layer."""
    working = frame.working
    look, marks = _first_looks(frame, options, networks, first_looks)
    result = replace(split_by(look, working, options.stops), marks=marks)
    if double_chance(look) < 0.5 and not options.surely_double:
        return result.as_single_photo(working.picture)
    if is_painted(options.single):
        alone = marked_alone(mask_on_picture(options.single, frame.density, working.size), look, working)
    else:
        alone = find_alone(look, working)
    return with_alone_parts_whole(replace(result, alone=alone), working)


@torch.inference_mode()
def run_chains(
    frame: Frame,
    start: SeparationResult,
    options: SeparationOptions,
    networks: Networks,
    progress: Progress = None,
    config: GuidedSamplingConfig | None = None,
) -> SeparationResult:
    """Two chains on the separator. Their prompts hold `start`, so its marks and its order carry through."""
    if start.is_single_photo:
        return start
    prompts = chains.prompts(frame.working, start, options.stops).to(device_of(networks))
    result = guided_separate(
        Measurement.of(frame.working).beside(prompts),
        partial(chains.denoise, networks.separator, prompt=prompts),
        replace(config or GuidedSamplingConfig.preset("separator"), seed=options.seed),
        start=start,
        stops=options.stops,
        progress=progress,
    )
    return result.continuing(start)


def run_dip(
    frame: Frame,
    start: SeparationResult,
    options: SeparationOptions,
    networks: Networks,
    progress: Progress = None,
    steps: int = DipConfig.steps,
) -> SeparationResult:
    """It takes only the order and the findings from `start`."""
    if start.is_single_photo:
        return start
    config, device = DipConfig(steps, options.seed), device_of(networks)
    result = split_with_dip(frame.working, config, stops=options.stops, device=device, progress=progress)
    return replace(_in_order(result, start, options).continuing(start), guessed=None)


def to_scan_size(
    frame: Frame, result: SeparationResult, networks: Networks, progress: Progress = None
) -> SeparationResult:
    """From any size to the scan's, holding to what the first split found."""
    if result.is_single_photo:
        return result.as_single_photo(frame.density.positive)
    result = with_alone_parts_whole(result, frame.at(result.layer_a.shape[:2]))
    return enlarge(networks.router, frame, replace(result, unreliable=why_unreliable(result, frame.working)), progress)


def at_own_size(frame: Frame, guess: SeparationResult) -> tuple[Density, SeparationResult]:
    """Settles a pair that a VAE has decoded, at its own size, so that another sampler can go on from it."""
    density = frame.at(guess.layer_a.shape[:2])
    return density, settled(guess, Measurement.of(density), from_vae=True)


def generate_candidates(
    density: Density | Frame,
    *,
    include_guided: bool = False,
    include_dip: bool = False,
    hints: Hints | None = None,
    stops: float | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: Progress = None,
    guided_config: GuidedSamplingConfig | None = None,
    dip_steps: int | None = None,
    readings: int = 1,
    split: bool = False,
    networks: Networks | None = None,
) -> list[SeparationResult]:
    """The heuristic and the first split, and the slow methods if asked for, each at its own working size.

    All are in the order of the first split, which follows the hints. `progress` starts anew for each slow method.
    A frame with no second exposure gives the slow methods nothing to do, so they are left out.

    readings: how many guided candidates. Each further one starts from a single look of its own, with the next seed.
    """
    options = SeparationOptions(hints=hints or Hints(), stops=stops, seed=seed, split=split)
    networks = networks or bundled(device)
    frame = density if isinstance(density, Frame) else look_at(density, networks)
    first = first_split(frame, options, networks)
    candidates = [_in_order(split_heuristically(frame.working, stops), first, options), first]
    if first.is_single_photo:
        return candidates
    if include_guided:
        candidates.append(run_chains(frame, first, options, networks, progress, guided_config))
        for number in range(1, readings):
            other = replace(options, seed=seed + number, split=True)
            start = first_split(frame, other, networks, first_looks=1)
            reading = run_chains(frame, start, other, networks, progress, guided_config)
            candidates.append(replace(_in_order(reading, first, options), candidate_id=f"reading_{number + 1}"))
    if include_dip:
        candidates.append(run_dip(frame, first, options, networks, progress, dip_steps or DipConfig.steps))
    return candidates


class _Method(NamedTuple):
    first_looks: int
    routed_pixels: int
    go_on: Callable[[Frame, SeparationResult, SeparationOptions, Networks, Progress], SeparationResult] | None


_METHODS = {
    "guided": _Method(FIRST_LOOKS, ROUTED_PIXELS, run_chains),
    "fast": _Method(1, 400_000, None),
    "dip": _Method(1, ROUTED_PIXELS, run_dip),
}


def _first_looks(
    frame: Frame, options: SeparationOptions, networks: Networks, count: int
) -> tuple[Look, Picture | None]:
    """Their mean, and the user's marks at working size."""
    working, stops = frame.working, options.stops
    marks = options.hints.planes(frame.density, working.size)
    unaided = marks is None and stops is None
    looks = [
        frame.look if unaided and view == View() else first_look(networks.separator, working, view, marks, stops)
        for view in views(count, options.seed)
    ]
    return agreed_look(looks, working, marks is not None, stops), marks


def _in_order(result: SeparationResult, first: SeparationResult, options: SeparationOptions) -> SeparationResult:
    # A balance that the user gave already says which layer is which.
    return result if options.stops else align_order(result, first)


def _with_known_photo(density: Density, known: Picture) -> tuple[Density, SeparationResult]:
    density = tone_from_known(density, known)
    result = separate_known(density, known)
    layer_a, layer_b = np.copy(density.positive), np.copy(density.positive)
    layer_a[density.window.slices], layer_b[density.window.slices] = result.layers
    density.restore_wedges(layer_a, layer_b)
    return density, result.with_layers((layer_a, layer_b), result.balance)
