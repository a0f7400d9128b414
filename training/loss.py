"""What the separator and the router are trained for."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from dex_core.networks.router import Router
from dex_core.networks.separator import Split
from dex_core.networks.sharing import DARK, PICTURE, grey_of, level
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.tone import ToneCurve

from .mixtures import Mixture

_WEIGHT_OF_A_SINGLE = 1.5


class Outcome(NamedTuple):
    """The separator's answer beside the truth, in the same order. Pairs are Bx2x3xHxW."""

    lights: Tensor
    layers: Tensor
    photos: Tensor
    gains: Tensor
    contrast: Tensor
    shoulder: Tensor
    swapped: Tensor
    """B: whether the truth was swapped to fit."""
    psnr: Tensor


def pooled(pictures: Tensor, cell: int = 2) -> Tensor:
    return F.avg_pool2d(pictures.flatten(0, -4), cell).unflatten(0, pictures.shape[:-3])


def swapped_where(swap: Tensor, pairs: Tensor) -> Tensor:
    return torch.where(swap.view(-1, *[1] * (pairs.ndim - 1)), pairs.flip(1), pairs)


def _better_swapped(lights: Tensor, true_lights: Tensor) -> Tensor:
    """Whether the other order fits better: mostly by edges, a little by brightness."""
    found, true = (pooled((pair[:, 0] + DARK).sqrt() - (pair[:, 1] + DARK).sqrt()) for pair in (lights, true_lights))
    edges = sum((found.diff(dim=axis) * true.diff(dim=axis)).mean(PICTURE) for axis in (-1, -2))
    return 8 * edges + (found * true).mean(PICTURE) - 0.8 * found.mean(PICTURE) * true.mean(PICTURE) < 0


def _tone_error(light: Tensor, true_light: Tensor) -> Tensor:
    found, true = (grey_of(planes[..., ::4, ::4]) for planes in (light, true_light))
    return ((found / level(found) + 0.1).log() - (true / level(true) + 0.1).log()).abs().mean(PICTURE)


def _slopes(pictures: Tensor) -> Tensor:
    return torch.stack([F.pad(pictures.diff(dim=-1), (1, 0, 0, 0)), F.pad(pictures.diff(dim=-2), (0, 0, 1, 0))])


def _edge_error(error: Tensor) -> Tensor:
    return _slopes(error).abs().sum(0).mean(PICTURE)


def _edge_error_against_detail(layers: Tensor, photos: Tensor) -> Tensor:
    """A faint ghost in a clear sky counts in full."""
    found, true = _slopes(layers), _slopes(photos)
    wrong, detail = (
        pooled(each.sum(0).mean(-3, keepdim=True), 4) for each in ((found - true) ** 2, found**2 + true**2)
    )
    return (wrong / (detail + 4e-4)).mean(PICTURE)


def _cover_error(logits: Tensor, missing: Tensor) -> Tensor:
    """`missing` is Bx2xN: how wholly each photo is absent from each column."""
    alone = F.avg_pool1d(missing, 2).flip(1)
    return F.cross_entropy(logits, torch.cat([1 - alone.sum(1, keepdim=True), alone], 1), reduction="none").mean(1)


def split_loss(split: Split, mixture: Mixture, ordered: Tensor) -> tuple[Tensor, Outcome]:
    """For each frame. Each layer is judged after its best gain, in the better order unless it is `ordered`."""
    lights = torch.stack([split.part, split.light - split.part], 1)
    swap = _better_swapped(lights.detach(), mixture.lights) & ~ordered
    photos, true_lights, covers = (
        swapped_where(swap, pair) for pair in (mixture.photos, mixture.lights, mixture.covers)
    )

    tone = ToneCurve(split.tone.contrast[:, None], split.tone.shoulder[:, None])
    gains = level(tone.to_light(photos[..., ::2, ::2])) / level(lights[..., ::2, ::2])
    layers = tone.to_display(lights * gains + DARK)
    error = layers - photos
    squares = error.square().mean(PICTURE)
    edges = _edge_error(error) + _edge_error(pooled(error)) + _edge_error(pooled(error, 4))
    ghosts = sum(_edge_error_against_detail(pooled(layers, cell), pooled(photos, cell)) for cell in (2, 4))
    # The logarithm counts decibels, so that hopeless layers do not drown the rest.
    pictures = ((1 + (1.3 * (squares + 1e-6).sqrt() + edges) / 0.1).log() + 0.35 * ghosts).mean(1)

    # A best gain hides how bright each layer is.
    shown = srgb_to_linear(pooled(mixture.scan))[:, None]
    shares, true_shares = (pair / (pair.sum(1, keepdim=True) + DARK) for pair in map(pooled, (lights, true_lights)))
    strength = (linear_to_srgb(shares * shown) - linear_to_srgb(true_shares * shown)).abs().mean((1, *PICTURE))
    curve = _tone_error(split.light, true_lights.sum(1))
    weights = (split.log_weights + gains.detach().flatten(1).log()).abs().mean(1)
    seen, log_error = error.detach().abs().mean((1, 2))[:, None] + 0.003, split.log_error.clamp(-7, 1)
    honesty = (seen * (-log_error).exp() + log_error).mean(PICTURE)
    cover = sum(_cover_error(logits, 1 - covers.amax(axis)) for logits, axis in zip(split.cover, (2, 3), strict=True))

    loss = pictures + strength + 0.3 * curve + 0.04 * weights + 0.02 * honesty + 0.3 * cover
    psnr = -10 * (squares + 1e-6).log10().mean(1)
    answer = lights, layers.clamp(0, 1), photos, gains, tone.contrast, tone.shoulder, swap, psnr
    return loss, Outcome(*(each.detach() for each in answer))


def verdict_loss(logits: Tensor, single: Tensor, negative: Tensor) -> Tensor:
    """For each frame. Of a negative, nothing else is asked."""
    truth = torch.cat([single, negative], 1).flatten(1)
    errors = F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return 0.2 * (errors[:, 0] * (1 - truth[:, 1]) * (1 + (_WEIGHT_OF_A_SINGLE - 1) * truth[:, 0]) + errors[:, 1])


def router_loss(router: Router, outcome: Outcome) -> Tensor:
    """The split at half size goes in, and the photos' edges at full size should come out."""
    light = outcome.lights.sum(1)
    coarse = F.interpolate(pooled(outcome.lights).flatten(1, 2), scale_factor=2.0, mode="bilinear")
    light_a, _ = router(light, coarse[:, :3], coarse[:, 3:])
    tone = ToneCurve(outcome.contrast, outcome.shoulder)
    layers = tone.to_display(torch.stack([light_a, light - light_a], 1) * outcome.gains)
    error = layers - outcome.photos
    # Coarse shades are the separator's business: left free, they would drift at each doubling.
    drift = pooled(layers - outcome.layers, 8).abs().mean(PICTURE)
    return (1 + (_edge_error(error) + 0.7 * _edge_error(pooled(error)) + 0.3 * drift) / 0.05).log().mean()
