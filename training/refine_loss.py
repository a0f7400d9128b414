"""What the prior and the router are trained for. Both learn on crops of the splitter's own answers."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dex_core.networks.prior import SIGMA_MAX, SIGMA_MIN, Prior, condition, output_scale
from dex_core.networks.router import Router
from dex_core.physics.tone import ToneCurve

from .dice import Dice
from .split_loss import PICTURE, Outcome, edge_error, halved

CROP = 128
_PERCEPTUAL_SHARE = 4  # One crop in four: the features cost more than the prior does.


def cropped(outcome: Outcome, count: int) -> Outcome:
    """The middle of the first `count` pictures; the photos were already cropped at random."""
    top, left = ((side - CROP) // 2 for side in outcome.scan.shape[2:])

    def cut(values: Tensor) -> Tensor:
        is_picture = values.shape[-1] >= CROP
        return values[:count, ..., top : top + CROP, left : left + CROP].contiguous() if is_picture else values[:count]

    return Outcome(*map(cut, outcome))


def _perceptual_distance(stages: nn.ModuleList, pictures: Tensor, truth: Tensor) -> Tensor:
    distance = torch.zeros((), device=truth.device)
    pictures, truth = (2.2 * planes + 0.22 for planes in (pictures, truth))
    for stage in stages:
        pictures, truth = stage(pictures), stage(truth)
        found, true = (f.float() * (f.float().square().sum(1, keepdim=True) + 1e-4).rsqrt() for f in (pictures, truth))
        distance = distance + (found - true).square().sum(1).mean()
    return distance


def prior_loss(prior: Prior, features: nn.ModuleList, outcome: Outcome) -> Tensor:
    dice = Dice(outcome.scan)
    second = (dice.chance(0.5).flatten() | (outcome.present[:, 0] == 0)) & (outcome.present[:, 1] > 0)
    layers, photos, gains = (
        torch.where(second.view(-1, 1, 1, 1, 1), pair.flip(1), pair)
        for pair in (outcome.layers, outcome.photos, outcome.gains)
    )
    other = layers[:, 1] * outcome.present.prod(1).view(-1, 1, 1, 1)
    stops = (gains[:, 1] / gains[:, 0]).log2().clamp(-6, 6)
    prompt = condition(layers[:, 0], other, outcome.scan, outcome.guessed, stops)
    clean = 2 * photos[:, 0] - 1
    sigma = dice.log_between(SIGMA_MIN, SIGMA_MAX)
    denoised = prior(clean + sigma * torch.randn_like(clean), sigma, prompt)
    error = (denoised - clean) / output_scale(sigma)
    squares = error.square().mean(PICTURE) + sum(error.diff(dim=axis).square().mean(PICTURE) for axis in (-1, -2))
    few = max(1, len(clean) // _PERCEPTUAL_SHARE)
    return (squares + 1e-4).sqrt().mean() + _perceptual_distance(features, denoised[:few], clean[:few])


def router_loss(router: Router, outcome: Outcome) -> Tensor:
    """The split at half size goes in, and the photos' edges at full size should come out."""
    light = outcome.lights.sum(1)
    coarse = F.interpolate(halved(outcome.lights).flatten(1, 2), scale_factor=2.0, mode="bilinear")
    light_a, _ = router(light, coarse[:, :3], coarse[:, 3:])
    tone = ToneCurve(outcome.contrast, outcome.shoulder)
    layers = tone.to_display(torch.stack([light_a, light - light_a], 1) * outcome.gains)
    error = layers - outcome.photos
    # Coarse shades are the splitter's business: left free, they would drift at each doubling.
    drift = halved(halved(halved(layers - outcome.layers))).abs().mean(PICTURE)
    cost = edge_error(error) + 0.7 * edge_error(halved(error)) + 0.3 * drift
    return (outcome.present * (1 + cost / 0.05).log()).mean()
