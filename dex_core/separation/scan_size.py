"""Carrying a split up to the size of the scan. The split says how the light is shared; all detail is the scan's own."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..networks import load_router
from ..networks.tensors import in_colour, to_batch, to_picture, with_channels
from ..networks.unet import UNet
from ..physics.arrays import Picture, sparse_grid, strips
from ..physics.balance import Balance
from ..physics.density import Density
from ..physics.measurement import Measurement
from ..physics.projection import finishing_projection
from ..progress import Progress
from ..resizing import Size, resize
from ..result import SeparationResult
from .brightness import white_level

_ROUTED_QUICKLY = 400_000
_ROUTED_THOROUGHLY = 2_000_000
"""Pixels. Detail finer than this, mostly grain, follows the finest detail that was routed."""


@torch.inference_mode()
def to_scan_size(
    density: Density,
    result: SeparationResult,
    device: str = "cpu",
    progress: Progress = None,
) -> SeparationResult:
    """Any pair that covers `density.picture` becomes two layers that add up to the scan."""
    most = _ROUTED_QUICKLY if result.method == "one_pass" else _ROUTED_THOROUGHLY
    sizes = _pyramid(result.layer_a.shape[:2], density.picture.shape[:2], most)
    share = to_batch(_share_of_a(density, result, sizes[0]), device)
    lights = [density.tone.to_light(picture) for picture in _shrunk(density, sizes, device)]
    part, detail_share = share * lights[0], share
    for done, (coarse, fine) in enumerate(pairwise(lights), 1):
        part, detail_share = _routed(fine, part, coarse - part)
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
    diagnostics = result.diagnostics | {"sum_error": sum_error}
    return replace(result, layer_a=layer_a, layer_b=layer_b, balance=balance, diagnostics=diagnostics)


def _pyramid(start: Size, full: Size, most: int) -> list[Size]:
    """From the split's size up to the finest size that is routed, in equal steps of at most about two."""
    zoom = math.sqrt(min(1, most / math.prod(full)))
    top = np.maximum(np.multiply(full, zoom), 1)
    steps = math.ceil(math.log2(math.sqrt(top.prod() / math.prod(start))) - 0.1)
    if steps <= 0:
        return [(min(start[0], full[0]), min(start[1], full[1]))] if zoom < 1 else [full]
    return [(round(height), round(width)) for height, width in np.geomspace(start, top, steps + 1)]


def _share_of_a(density: Density, result: SeparationResult, size: Size) -> Picture:
    measurement, weights = Measurement.of(density, size), result.balance.weights
    guess = measurement.lights([resize(layer, size) for layer in result.layers])
    light_a, light_b = finishing_projection(guess, measurement, result.balance)
    part_a, part_b = weights[0] * (light_a + 1e-9), weights[1] * (light_b + 1e-9)
    return part_a / (part_a + part_b)


def _shrunk(density: Density, sizes: list[Size], device: str) -> list[Tensor]:
    pictures = [to_batch(resize(density.picture, sizes[-1]), device)]
    for size in sizes[-2::-1]:
        pictures.insert(0, F.interpolate(pictures[0], size, mode="bicubic", antialias=True))
    return pictures


def _routed(light: Tensor, coarse_a: Tensor, coarse_b: Tensor) -> tuple[Tensor, Tensor]:
    _, channels, height, width = light.shape
    planes = [light, *(F.interpolate(part, (height, width), mode="bilinear") for part in (coarse_a, coarse_b))]
    padding = (0, -width % UNet.STRIDE, 0, -height % UNet.STRIDE)
    answer = load_router(light.device)(*(in_colour(F.pad(each, padding, mode="replicate")) for each in planes))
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
