"""What one step sees. Most frames are fresh; the rest are frames of the last step, with the answers that it gave."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from dex_core.networks.chain_noise import believable
from dex_core.networks.separator import Givens
from dex_core.networks.sharing import grey_of, share_of

from .dice import Dice
from .loss import swapped_where
from .mixtures import Mixture, expose
from .strokes import fill_regions, paint_hints, where_lost, where_plain
from .views import random_views


class Plan(NamedTuple):
    """How many frames of each kind a batch has, in their order."""

    side: int
    later: int
    first: int
    judged: int
    """These teach only the verdicts, so they skip the decoder."""

    @classmethod
    def of(cls, side: int, frames: int) -> "Plan":
        later, judged = max(1, round(0.27 * frames)), max(1, round(0.22 * frames))
        return cls(side, later, max(later, frames - later - judged), judged)

    @property
    def taught(self) -> int:
        return self.later + self.first

    @property
    def handed_on(self) -> slice:
        """The frames that get another look. A quarter of them have had a later look already."""
        start = self.later - self.later // 4
        return slice(start, start + self.later)

    @property
    def smallest_crop(self) -> float:
        """Of a photo's side. Every view must shrink its photo, to hide the file's JPEG traces."""
        return min(0.95, max(0.62, self.side / 280))


class Looked(NamedTuple):
    """Frames that have had a look, with the truth in the order of its answer."""

    mixture: Mixture
    hints: Tensor
    share: Tensor


def _greys(lights: Tensor) -> Tensor:
    return torch.cat([grey_of(light) for light in lights.unbind(1)], 1)


def first_looked(photos: Tensor, aspects: Tensor, plan: Plan) -> Looked:
    """Stands in for the step before the first."""
    views = random_views(photos, aspects, plan.side, plan.smallest_crop)
    mixture = Mixture(*(each.contiguous() for each in expose(*views, 0)))
    share = share_of(mixture.lights[:, 0], mixture.lights.sum(1))
    return Looked(mixture, torch.zeros_like(mixture.covers), 0.25 + share / 2)


def batch_of(photos: Tensor, aspects: Tensor, last: Looked, hint_chance: Tensor, plan: Plan) -> tuple[Mixture, Givens]:
    fresh = expose(*random_views(photos, aspects, plan.side, plan.smallest_crop), plan.judged)
    dice, slot = Dice(fresh.scan), torch.arange(len(fresh.scan), device=photos.device).view(-1, 1, 1, 1)
    marked, lead = dice.chance(hint_chance) & (slot < plan.first), where_plain(_greys(fresh.lights))
    filled = fill_regions(lead, marked & dice.chance(0.2), plan.side)
    hints = torch.maximum(paint_hints(lead, marked, plan.side, 8), filled)

    dice, light = Dice(last.share), last.mixture.lights.sum(1)
    found = _greys(torch.stack([last.share * light, (1 - last.share) * light], 1))
    corrections = paint_hints(where_lost(_greys(last.mixture.lights), found), dice.chance(0.2), plan.side, 3)
    # A look at half the size, as when a frame is worked up from coarse to fine.
    part, whole = (
        F.interpolate(F.avg_pool2d(each, 2), scale_factor=2.0, mode="bilinear") for each in (last.share * light, light)
    )
    share = torch.where(dice.chance(0.08), share_of(part, whole), last.share)
    sigma = dice.chance(0.15) * dice.log_between(0.05, 8)
    share = (share + 4 * share * (1 - share) * believable(sigma * torch.randn_like(share), sigma) / 2).clamp(0, 1)

    mixture = Mixture(*map(torch.cat, zip(last.mixture, fresh, strict=True)))
    return mixture, Givens(
        hints=torch.cat([torch.maximum(last.hints, corrections), hints]),
        additive=mixture.additive,
        stops=mixture.stops,
        share=torch.cat([share, torch.full_like(fresh.scan, 0.5)]),
        seen=torch.cat([torch.ones_like(last.mixture.single), torch.zeros_like(fresh.single)]),
    )


def handed_on(mixture: Mixture, hints: Tensor, share: Tensor, swapped: Tensor, plan: Plan) -> Looked:
    """Mirrored, and half of the time with the layers exchanged."""

    def picked(values: Tensor) -> Tensor:
        return values[plan.handed_on].flip(-1)

    mixture, hints, share = Mixture(*map(picked, mixture)), picked(hints), picked(share).nan_to_num(0.5).clamp(0, 1)
    exchange = Dice(share).chance(0.5)
    turn = picked(swapped.view(-1, 1, 1, 1)) ^ exchange
    photos, lights, covers = (swapped_where(turn, pair) for pair in (mixture.photos, mixture.lights, mixture.covers))
    return Looked(
        mixture._replace(photos=photos, lights=lights, covers=covers),
        swapped_where(exchange, hints),
        torch.where(exchange, 1 - share, share),
    )
