"""Fresh double exposures, with their answers, from pairs of photos."""

from typing import NamedTuple

import torch
from torch import Tensor

from dex_core.networks.sharing import grey_of, smooth
from dex_core.networks.splitter import UNKNOWN

from .dice import Dice
from .film import RandomResponse, grain, jpeg
from .strokes import paint_hints


class Mixture(NamedTuple):
    scan: Tensor
    hints: Tensor
    additive: Tensor
    """Bx1x1x1: 1 where the network is told that light adds in the scan's own linear values."""
    stops: Tensor
    """Bx1x1x1: roughly how far apart the exposures are, for the few frames whose user knows."""
    photos: Tensor
    """Bx2x3xHxW: each photo as it would have looked alone."""
    lights: Tensor
    """Bx2x3xHxW: each photo's part of the exposure."""
    present: Tensor
    """Bx2: 0 for the missing photo of a single exposure."""


def _with_fine_colour(photo: Tensor) -> Tensor:
    """Gives fine detail its colour back, by how colour follows brightness nearby.

    JPEG photos hold colour at half size, so their finest detail is exactly grey. Its tint in a mixture then betrays
    the colour of its own layer: a shortcut that a real frame does not offer.
    """
    dice = Dice(photo)
    luma = grey_of(photo)
    chroma, soft = photo - luma, smooth(luma)
    luma_change, chroma_change = soft - smooth(smooth(soft)), chroma - smooth(smooth(chroma))
    doubt = dice.log_between(1e-5, 4e-4)
    shading = dice.between(0, 1.1) * chroma / (soft + 0.03)
    slope = (smooth(smooth(luma_change * chroma_change)) + doubt * shading) / (smooth(smooth(luma_change**2)) + doubt)
    detail = luma - soft
    speckle = dice.between(0, 0.15) * torch.randn_like(photo) * detail.abs()
    return photo + dice.chance(0.92) * (dice.between(0.6, 1.5) * slope.clamp(-2, 2) * detail + speckle)


def _regraded(photo: Tensor, grey: Tensor) -> Tensor:
    dice = Dice(photo)
    photo = _with_fine_colour(photo)
    photo = (photo + dice.between(-0.3, 0.8) * (photo - smooth(photo))).clamp(1e-6, 1)
    graded = photo ** (dice.log_between(0.78, 1.3) * dice.log_between(0.93, 1.07, 3))
    graded = graded * dice.log_between(0.88, 1.15) * dice.log_between(0.95, 1.05, 3)
    graded = torch.lerp(grey_of(graded), graded, dice.between(0.65, 1.4))
    graded = torch.where(dice.chance(0.06), graded.flip(1), graded)
    graded = graded + dice.chance(0.2) * dice.between(0, 0.12) * (1 - graded)
    photo = torch.where(dice.chance(0.7), graded, photo).clamp(0, 1)
    return torch.where(grey, grey_of(photo), photo)


def _made_harder(first: Tensor, second: Tensor) -> Tensor:
    """The second photo, now and then in the first one's colours, or as a night scene. Such pairs separate worst."""
    dice = Dice(first)
    casts = [(photo.mean((2, 3), keepdim=True) + 0.02).log() for photo in (first, second)]
    towards_first = casts[0] - casts[1] - (casts[0] - casts[1]).mean(1, keepdim=True)
    second = (second * (dice.chance(0.15) * towards_first.clamp(-0.5, 0.5)).exp()).clamp(1e-6, 1)
    return second ** (1 + dice.chance(0.12) * dice.between(0.3, 1.2))


def _frame_cover(like: Tensor) -> tuple[Tensor, Tensor]:
    """Where the second frame lies (it may end, or have a gap, inside the picture), and where any border does."""
    dice = Dice(like)
    rows, columns = (torch.linspace(-1, 1, side, device=like.device) for side in like.shape[2:])
    rows = rows[:, None]
    position = dice.sign() * torch.where(dice.chance(0.7), columns, rows)
    position = position + dice.between(-0.02, 0.02) * (rows + columns)
    gap_start = dice.between(-0.5, 0.85)
    gap_end = gap_start + torch.where(dice.chance(0.5), dice.between(0.08, 0.3), 3.0)
    outside_gap = torch.maximum(gap_start - position, position - gap_end) / dice.log_between(0.005, 0.04)
    cover = torch.where(dice.chance(0.08), (outside_gap + 0.5).clamp(0, 1), 1.0)
    border = (columns.abs() > dice.between(0.88, 1.03)) | (rows.abs() > dice.between(0.88, 1.03))
    return cover, border & dice.chance(0.04)


def _weights(dice: Dice, single: Tensor) -> Tensor:
    """Bx2x1x1: 0 to 4 stops apart, mostly close, and the whole frame under- or over-exposed."""
    stops = dice.chance(0.85) * torch.where(dice.chance(0.78), dice.between(0, 2.2), dice.between(0, 4)) * dice.sign()
    first = torch.where(single, 1.0, 1 / (1 + 2**-stops))
    return torch.cat([first, 1 - first], 1) * 2 ** (dice.chance(0.6) * dice.between(-0.8, 0.9))


def expose(first: Tensor, second: Tensor, hint_chance: Tensor) -> Mixture:
    dice = Dice(first)
    grey, curved, single = dice.chance(0.2), dice.chance(0.58), dice.chance(0.11)
    response = RandomResponse(dice, curved, grey)
    cover, border = _frame_cover(first)
    border_value = dice.chance(0.4) * dice.between(0.85, 1)
    weights = _weights(dice, single)
    second = _made_harder(first, second)
    # Or a dark or tinted photo would always be the one that a frame gap cuts, and never a single one.
    swap = dice.chance(0.5)
    first, second = torch.where(swap, second, first), torch.where(swap, first, second)
    scene_a = response.to_light(torch.where(border, border_value, _regraded(first, grey)))
    scene_b = response.to_light(torch.where(border, border_value, _regraded(second, grey))) * cover
    lights = torch.stack([scene_a * weights[:, :1], scene_b * weights[:, 1:]], 1)

    graded = curved & dice.chance(0.35)
    saturation, black = 1 + graded * dice.between(-0.1, 0.25), graded * dice.between(-0.03, 0.06)

    def printed(light: Tensor) -> Tensor:
        shown = response.to_display(light)
        shown = torch.lerp(grey_of(shown), shown, saturation)
        return (shown + black * (1 - shown)).clamp(0, 1)

    rough = dice.chance(0.35 + 0.4 * curved)
    noise = grain(dice, first, grey) * rough
    scan = printed(lights.sum(1) * (dice.log_between(0.005, 0.07) * noise).exp())
    scan = scan + dice.log_between(0.0005, 0.008) * noise
    scan = torch.where(rough & dice.chance(0.5), jpeg(scan, dice.log_between(0.06, 0.5), dice.chance(0.65)), scan)
    scan = (scan.clamp(0, 1) * 255).round() / 255

    hints = paint_hints(
        torch.cat([grey_of(light) for light in lights.unbind(1)], 1), dice.chance(hint_chance) & ~single
    )
    photos = torch.stack([printed(scene_a), printed(scene_b)], 1)
    stops = ((weights[:, :1] / weights[:, 1:]).log2() + dice.between(-0.3, 0.3)).abs()
    told = (~curved & dice.chance(0.5)).float(), torch.where(dice.chance(0.15) & ~single, stops, UNKNOWN)
    return Mixture(scan, hints, *told, photos, lights, (weights > 0).flatten(1).float())
