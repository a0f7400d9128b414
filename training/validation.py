"""A quick score of the splitter while it trains."""

import torch
from torch import Tensor

from dex_core.networks.splitter import UNKNOWN, Splitter
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear

from .split_loss import PICTURE

_BATCH = 8


def _psnr(light: Tensor, photo: Tensor) -> Tensor:
    gain = (srgb_to_linear(photo).sqrt().mean(PICTURE, keepdim=True) / light.sqrt().mean(PICTURE, keepdim=True)) ** 2
    return -10 * (linear_to_srgb(light * gain).clamp(0, 1) - photo).square().mean(PICTURE).log10()


@torch.no_grad()
def decibels_over_scan(splitter: Splitter, photos: Tensor) -> float:
    """On plain sums of consecutive photos, 0 to 1.5 stops apart, without hints."""
    gains = []
    splitter.eval()
    for batch in photos[: len(photos) // 2 * 2].split(2 * _BATCH):
        first, second = batch[::2] / 255, batch[1::2] / 255
        weight = 1 / (1 + 2 ** (-0.5 * (torch.arange(len(first), device=batch.device) % 4))).view(-1, 1, 1, 1)
        light = weight * srgb_to_linear(first) + (1 - weight) * srgb_to_linear(second)
        ones = torch.ones_like(weight)
        with torch.autocast(light.device.type, torch.bfloat16):
            split = splitter(linear_to_srgb(light), torch.zeros_like(light[:, :2]), ones, UNKNOWN * ones)
        a = split.light_a(light)
        best = torch.maximum(_psnr(a, first) + _psnr(light - a, second), _psnr(a, second) + _psnr(light - a, first))
        gains.append((best - _psnr(light, first) - _psnr(light, second)) / 2)
    splitter.train()
    return torch.cat(gains).nanmean().item()
