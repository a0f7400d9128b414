"""Carrying a split up to the size of the scan. The split says how the light is shared; all detail is the scan's own."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..physics.arrays import Picture, sparse_grid, strips
from ..physics.balance import Balance
from ..physics.brightness import white_level
from ..physics.density import Density
from ..physics.measurement import Measurement
from ..physics.projection import settle_lights
from ..progress import Progress
from ..resizing import Size, resize
from ..separation.frame import Frame
from ..separation.result import SeparationResult
from .router import Router
from .tensors import device_of, in_colour, to_batch, to_picture, with_channels
from .unet import UNet


@torch.inference_mode()
def enlarge(router: Router, frame: Frame, result: SeparationResult, progress: Progress = None) -> SeparationResult:
    """Any pair that covers the frame's photograph becomes two layers that add up to the scan."""
    density, device = frame.density, device_of(router)
    sizes = _pyramid(result.layer_a.shape[:2], frame.reduced.size)
    share = to_batch(_share_of_a(frame.at(sizes[0]), result), device)
    lights = [density.tone.to_light(picture.to(device)) for picture in _shrunk(frame.reduced.picture, sizes)]
    part, detail_share = share * lights[0], share
    for done, (coarse, fine) in enumerate(pairwise(lights), 1):
        part, detail_share = _routed(router, fine, part, coarse - part)
        if progress:
            progress(done, len(sizes))

    parts = zip((part, lights[-1] - part), result.balance.weights, strict=True)
    dimming = max(1, *(white_level(to_picture(each)) / weight for each, weight in parts))
    balance = Balance(result.balance.gains, result.balance.scale / dimming)
    layer_a, layer_b = _rendered(density, part - detail_share * lights[-1], detail_share, balance)
    if progress:
        progress(len(sizes), len(sizes))

    few = sparse_grid(density.picture)
    sampled = layer_a[density.window.slices][few], layer_b[density.window.slices][few]
    sum_error = Measurement.of_picture(density, density.picture[few]).sum_error(sampled, balance)
    density.restore_wedges(layer_a, layer_b)
    return result.with_layers((layer_a, layer_b), balance, sum_error=sum_error)


def _pyramid(start: Size, top: Size) -> list[Size]:
    """From the split's size up to the finest size that is routed, in equal steps of at most about two."""
    steps = math.ceil(math.log2(math.sqrt(math.prod(top) / math.prod(start))) - 0.1)
    if steps <= 0:
        return [top]
    return [(round(height), round(width)) for height, width in np.geomspace(start, top, steps + 1)]


def _share_of_a(density: Density, result: SeparationResult) -> Picture:
    measurement, weights, size = Measurement.of(density), result.balance.weights, density.size
    guess = measurement.lights([resize(layer, size) for layer in result.layers])
    light_a, light_b = settle_lights(guess, measurement, result.balance)
    part_a, part_b = weights[0] * (light_a + 1e-9), weights[1] * (light_b + 1e-9)
    return part_a / (part_a + part_b)


def _shrunk(finest: Picture, sizes: list[Size]) -> list[Tensor]:
    """On the CPU: Apple's GPUs have no antialiased resizing up to torch 2.7."""
    pictures = [to_batch(finest, "cpu")]
    for size in sizes[-2::-1]:
        pictures.insert(0, F.interpolate(pictures[0], size, mode="bicubic", antialias=True))
    return pictures


def _routed(router: Router, light: Tensor, coarse_a: Tensor, coarse_b: Tensor) -> tuple[Tensor, Tensor]:
    _, channels, height, width = light.shape
    planes = [light, *(F.interpolate(part, (height, width), mode="bilinear") for part in (coarse_a, coarse_b))]
    padding = (0, -width % UNet.STRIDE, 0, -height % UNet.STRIDE)
    answer = router(*(in_colour(F.pad(each, padding, mode="replicate")) for each in planes))
    part, detail_share = (with_channels(each[..., :height, :width], channels) for each in answer)
    return torch.minimum(part, light), detail_share


def _rendered(density: Density, offset: Tensor, slope: Tensor, balance: Balance) -> tuple[Picture, Picture]:
    """Layer a's light is `offset + slope * light`, with both enlarged. Outside the window the scan is copied."""
    blank = np.empty_like if density.picture.shape == density.positive.shape else np.copy
    layers = blank(density.positive), blank(density.positive)
    height, width = density.picture.shape[:2]
    coarse = torch.cat([offset, slope]).cpu().contiguous(memory_format=torch.channels_last)
    last_row = coarse.shape[2] - 1
    rows = ((torch.arange(height) + 0.5) * (coarse.shape[2] / height) - 0.5).clamp(0, last_row)
    for strip in strips(density.picture):
        above = rows[strip].long()
        blend = torch.lerp(coarse[:, :, above], coarse[:, :, (above + 1).clamp(max=last_row)], rows[strip, None].frac())
        offsets, slopes = map(to_picture, F.interpolate(blend, (len(above), width), mode="bilinear").split(1))
        light = density.tone.to_light(density.picture[strip])
        part = np.minimum((offsets + slopes * light).clip(0), light)
        for layer, own, weight in zip(layers, (part, light - part), balance.weights, strict=True):
            layer[density.window.slices][strip] = density.tone.to_display(own / weight).clip(0, 1)
    return layers
