"""The diffusion prior of one chain, in pixels. Its prompt is the scan and the one-pass split."""

import torch
from torch import Tensor, nn

from .unet import UNet

SIGMA_MIN = 0.01
SIGMA_MAX = 2.0
CONDITION_CHANNELS = 11
_TYPICAL_ERROR = 0.15


def condition(own: Tensor, other: Tensor, scan: Tensor, guessed: Tensor, stops: Tensor) -> Tensor:
    """One chain's prompt, from BxCxHxW pictures in 0..1 and how many stops stronger its exposure is (Bx1x1x1)."""
    return torch.cat([2 * own - 1, 2 * other - 1, 2 * scan - 1, 8 * guessed, stops.expand_as(guessed) / 3], 1)


def output_scale(sigma: Tensor) -> Tensor:
    return sigma * _TYPICAL_ERROR / (sigma**2 + _TYPICAL_ERROR**2).sqrt()


class Prior(nn.Module):
    """Denoises the distance from the one-pass layer, with the preconditioning of Karras et al. 2022."""

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(CONDITION_CHANNELS + 5, 3, (48, 96, 128), down=(1, 1, 2), up=(1, 2, 1))

    def forward(self, noisy: Tensor, sigma: Tensor, condition: Tensor) -> Tensor:
        """The clean picture in -1..1, from `noisy = clean + sigma * noise`."""
        sigma = sigma.view(-1, 1, 1, 1)
        start = condition[:, :3]
        variance = sigma**2 + _TYPICAL_ERROR**2
        skip = _TYPICAL_ERROR**2 / variance
        level = torch.cat([sigma.clamp(SIGMA_MIN, SIGMA_MAX).log() / 2 + 1, 2 * skip - 1], 1)
        planes = torch.cat(
            [(noisy - start) / variance.sqrt(), 2 * condition, level.expand(-1, -1, *noisy.shape[2:])], 1
        )
        return start + skip * (noisy - start) + output_scale(sigma) * self.body(planes)
