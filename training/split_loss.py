"""What the splitter is trained for."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from dex_core.networks.sharing import grey_of
from dex_core.networks.splitter import Split
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.tone import ToneCurve

from .mixtures import Mixture

PICTURE = (-3, -2, -1)
_DARK = 1e-5


class Outcome(NamedTuple):
    """The splitter's answer beside the truth, in the same order. Pairs are Bx2x3xHxW."""

    scan: Tensor
    lights: Tensor
    layers: Tensor
    photos: Tensor
    gains: Tensor
    guessed: Tensor
    contrast: Tensor
    shoulder: Tensor
    present: Tensor


def halved(pictures: Tensor) -> Tensor:
    return F.avg_pool2d(pictures.flatten(0, -4), 2).unflatten(0, pictures.shape[:-3])


def edge_error(error: Tensor) -> Tensor:
    return error.diff(dim=-1).abs().mean(PICTURE) + error.diff(dim=-2).abs().mean(PICTURE)


def _better_swapped(lights: Tensor, true_lights: Tensor) -> Tensor:
    """Whether the other order fits better: mostly by edges, a little by brightness."""
    found, true = (halved((pair[:, 0] + _DARK).sqrt() - (pair[:, 1] + _DARK).sqrt()) for pair in (lights, true_lights))
    edges = sum((found.diff(dim=axis) * true.diff(dim=axis)).mean(PICTURE) for axis in (-1, -2))
    return 8 * edges + (found * true).mean(PICTURE) - 0.8 * found.mean(PICTURE) * true.mean(PICTURE) < 0


def _level(light: Tensor) -> Tensor:
    return (light + _DARK).sqrt().mean(PICTURE, keepdim=True) ** 2


def _tone_error(light: Tensor, true_light: Tensor) -> Tensor:
    found, true = (grey_of(planes[..., ::4, ::4]) for planes in (light, true_light))
    return ((found / _level(found) + 0.1).log() - (true / _level(true) + 0.1).log()).abs().mean(PICTURE)


def split_loss(split: Split, mixture: Mixture) -> tuple[Tensor, Outcome]:
    """Each layer is judged after its best gain, in the better order unless hints name one."""
    light = split.tone.to_light(mixture.scan)
    light_a = split.light_a(light)
    lights = torch.stack([light_a, light - light_a], 1)

    swap = _better_swapped(lights.detach(), mixture.lights) & (mixture.hints.amax(PICTURE) == 0)
    photos, true_lights = (
        torch.where(swap.view(-1, 1, 1, 1, 1), pair.flip(1), pair) for pair in (mixture.photos, mixture.lights)
    )
    present = torch.where(swap[:, None], mixture.present.flip(1), mixture.present)
    double = present.prod(1)

    tone = ToneCurve(split.tone.contrast[:, None], split.tone.shoulder[:, None])
    gains = _level(tone.to_light(photos[..., ::2, ::2])) / _level(lights[..., ::2, ::2])
    layers = tone.to_display(lights * gains)
    error = layers - photos
    half = halved(error)
    cost = (
        (error.square().mean(PICTURE) + 1e-6).sqrt() + edge_error(error) + edge_error(half) + edge_error(halved(half))
    )
    # The logarithm counts decibels, so that hopeless layers do not drown the rest.
    pictures = (present * (1 + cost / 0.1).log()).mean()

    # A best gain hides how bright each layer is, and says nothing of an absent one.
    shown = srgb_to_linear(mixture.scan)[:, None]
    shares, true_shares = (pair / (pair.sum(1, keepdim=True) + _DARK) for pair in (lights, true_lights))
    strength = (linear_to_srgb(shares * shown) - linear_to_srgb(true_shares * shown)).abs().mean()

    curve = (double * _tone_error(light, true_lights.sum(1))).mean()
    weights = (present * (split.log_weights + gains.detach().flatten(1).log()).abs()).mean()
    single = F.binary_cross_entropy_with_logits(split.single_logit, 1 - double)
    seen = (error.detach().abs().mean(2) * present[..., None, None]).mean(1, keepdim=True) + 0.003
    honesty = (seen * (-split.log_error.clamp(-7, 1)).exp() + split.log_error.clamp(-7, 1)).mean()

    loss = pictures + strength + 0.3 * curve + 0.04 * weights + 0.2 * single + 0.02 * honesty
    answer = (lights.detach(), layers.detach().clamp(0, 1), photos, gains.detach(), split.log_error.detach().exp())
    return loss, Outcome(mixture.scan, *answer, tone.contrast.detach(), tone.shoulder.detach(), present)
