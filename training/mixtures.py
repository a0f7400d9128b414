"""Fresh double exposures, with their answers, from pairs of photos."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from dex_core.networks.separator import UNKNOWN
from dex_core.networks.sharing import grey_of, smooth
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear

from .dice import Dice
from .film import RandomResponse, grain, jpeg


class Mixture(NamedTuple):
    scan: Tensor
    additive: Tensor
    stops: Tensor
    photos: Tensor
    """Bx2x3xHxW: each photo as it would have looked alone."""
    lights: Tensor
    """Bx2x3xHxW: each photo's part of the exposure."""
    covers: Tensor
    """Bx2xHxW: where each photo reached the film."""
    single: Tensor
    negative: Tensor


def _coordinates(like: Tensor) -> tuple[Tensor, Tensor]:
    rows, columns = (torch.linspace(-1, 1, side, device=like.device) for side in like.shape[2:])
    return rows[:, None], columns


def _with_fine_colour(photo: Tensor) -> Tensor:
    """JPEG leaves the finest detail grey, which would betray its layer in a way that no real frame does."""
    dice = Dice(photo)
    luma = grey_of(photo)
    soft = smooth(luma)
    detail = luma - soft
    shading = dice.between(-0.2, 1) * ((photo - luma) / (soft + 0.03)).clamp(-2, 2) * detail
    return photo + dice.chance(0.8) * (shading + dice.between(0, 0.12) * torch.randn_like(photo) * detail.abs())


def _regraded(photo: Tensor, grey: Tensor) -> Tensor:
    dice = Dice(photo)
    photo = _with_fine_colour(photo)
    sharpening = torch.where(dice.chance(0.12), -1.0, dice.between(-0.3, 0.7))
    photo = (photo + sharpening * (photo - smooth(photo))).clamp(1e-6, 1)
    warmth = dice.chance(0.2) * dice.between(-0.1, 0.22) * torch.linspace(1, -1, 3, device=photo.device).view(3, 1, 1)
    graded = photo ** (dice.log_between(0.78, 1.3) * dice.log_between(0.93, 1.07, 3))
    graded = graded * dice.log_between(0.88, 1.15) * dice.log_between(0.95, 1.05, 3) * warmth.exp()
    graded = torch.lerp(grey_of(graded), graded, dice.between(0.55, 1.35))
    graded = graded + dice.chance(0.2) * dice.between(0, 0.12) * (1 - graded)
    photo = torch.where(dice.chance(0.65), graded, photo).clamp(1e-6, 1)
    photo = photo ** (1 + dice.chance(0.06) * dice.between(0.3, 1.2))
    rows, columns = _coordinates(photo)
    photo = photo * (1 - dice.chance(0.2) * dice.between(0, 0.22) * (rows**2 + columns**2))
    return torch.where(grey, grey_of(photo), photo)


def _frame_covers(like: Tensor, single: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where each frame reached the film, and where the second pass had moved on to its next frame."""
    dice = Dice(like)
    rows, columns = _coordinates(like)
    position = dice.sign() * torch.where(dice.chance(0.75), columns, rows)
    position = position + dice.chance(0.6) * dice.between(-0.025, 0.025) * (rows + columns)
    softness = dice.log_between(0.004, 0.04) * torch.where(dice.chance(0.1), 6.0, 1.0)
    shifted = dice.chance(0.21) & ~single
    gap_start = dice.between(-0.5, 0.85)
    gap_end = gap_start + torch.where(dice.chance(0.45), dice.log_between(0.04, 0.4), 3.0)
    outside_gap = torch.maximum(gap_start - position, position - gap_end)
    second = torch.where(shifted, (outside_gap / softness + 0.5).clamp(0, 1), 1.0)
    first_starts = torch.lerp(torch.full_like(gap_start, -1.0), gap_start, dice.between(0.05, 0.55))
    first = torch.where(shifted & dice.chance(0.3), ((position - first_starts) / softness + 0.5).clamp(0, 1), 1.0)
    return first, second, shifted & (position > (gap_start + gap_end) / 2)


def _weights(dice: Dice, single: Tensor) -> Tensor:
    """Bx2x1x1: 0 to 4 stops apart, mostly close, and the whole frame under- or over-exposed."""
    stops = dice.chance(0.85) * torch.where(dice.chance(0.85), dice.between(0, 2.2), dice.between(0, 4)) * dice.sign()
    first = torch.where(single, 1.0, 1 / (1 + 2**-stops))
    return torch.cat([first, 1 - first], 1) * 2 ** (dice.chance(0.6) * dice.between(-0.7, 0.9))


def _oddly_scanned(scan: Tensor, grey: Tensor, negative: Tensor) -> Tensor:
    """As a negative, or as a positive that might pass for one: orange, flat, washed out or stretched."""
    dice = Dice(scan)
    orange = torch.linspace(0, 0.6, 3, device=scan.device).view(3, 1, 1) * dice.log_between(0.8, 1.25, 3)
    mask = 10 ** -(orange * dice.between(-0.6, 1.4).clamp(min=0) * torch.where(grey, dice.between(-0.3, 0.6), 1.0))
    light = srgb_to_linear(scan) * 2 ** dice.between(-1, 1.5)
    gamma = dice.between(0.4, 0.9) * dice.log_between(0.9, 1.1, 3) ** (1.0 * ~grey)
    film = mask * (1 + dice.log_between(15, 400) * light) ** -gamma
    film = film / film.amax((1, 2, 3), keepdim=True) * dice.between(0.45, 1.1)
    film = film ** (1 / dice.between(0.7, 3).clamp(1, 2.2))
    lift = dice.between(-0.15, 0.22).clamp(min=0)
    faded = lift + (1 - 1.5 * lift) * linear_to_srgb(light).clamp(0, 1)
    shown = torch.where(negative, film, linear_to_srgb(srgb_to_linear(faded) * mask ** dice.between(0.3, 1.7)))
    small = F.avg_pool2d(shown, 2)
    low, high = small.amin((2, 3), keepdim=True), small.amax((2, 3), keepdim=True)
    shown = torch.where(dice.chance(0.3), (shown - low) / (high - low + 0.01), shown)
    return shown.clamp(1e-6, 1) ** dice.log_between(0.85, 1.2)


def expose(first: Tensor, second: Tensor, judged: int) -> Mixture:
    """The last `judged` frames are for the verdicts: a third are oddly scanned, and the rest are plain singles."""
    dice = Dice(first)
    grey, curved = dice.chance(0.3), dice.chance(0.6)
    from_end = torch.arange(len(first) - 1, -1, -1, device=first.device).view(-1, 1, 1, 1)
    taught, odd = from_end >= judged, from_end < (judged + 1) // 3
    single, negative = ~taught & ~(odd & dice.chance(0.6)), odd & dice.chance(0.6)
    response = RandomResponse(dice, curved, grey)
    cover_a, cover_b, next_frame = _frame_covers(first, single)
    rows, columns = _coordinates(first)
    border = ((columns.abs() > dice.between(0.88, 1.03)) | (rows.abs() > dice.between(0.88, 1.03))) & dice.chance(0.04)
    border_value = dice.chance(0.5) * dice.between(0.85, 1)
    weights = _weights(dice, single)
    # Or a turned photo would always be the one that a frame gap cuts.
    swap = dice.chance(0.5)
    first, second = torch.where(swap, second, first), torch.where(swap, first, second)
    # A gap is not always the end of a scene: a mask or a shutter curtain leaves one too.
    second = torch.where(next_frame & dice.chance(0.7), second.roll(1, 0), second)
    scene_a = response.to_light(torch.where(border, border_value, _regraded(first, grey))) * cover_a
    scene_b = response.to_light(torch.where(border, border_value, _regraded(second, grey))) * cover_b
    lights = torch.stack([scene_a * weights[:, :1], scene_b * weights[:, 1:]], 1)

    graded = curved & dice.chance(0.4)
    saturation, black = 1 + graded * dice.between(-0.15, 0.35), graded * dice.between(-0.03, 0.09)
    # A lab prints a thin negative with grey blacks, which is no sign of a second exposure.
    black = torch.where(curved & (dice.chance(0.08) | single & dice.chance(0.25)), dice.between(0.06, 0.24), black)
    fade = black * dice.log_between(0.8, 1.25, 3) ** (1.0 * ~grey)

    additive = ~curved & ~odd & dice.chance(0.55)
    # A negative is said to be additive once it is inverted, though its film's contrast is never known exactly.
    misread = dice.log_between(0.85, 1.18) ** (1.0 * (additive & dice.chance(0.6)))

    def printed(light: Tensor) -> Tensor:
        shown = response.to_display(light.clamp(min=1e-12) ** misread)
        shown = torch.lerp(grey_of(shown), shown, saturation)
        return (shown + fade * (1 - shown)).clamp(0, 1)

    rough = dice.chance(0.45 + 0.35 * curved)
    noise = grain(dice, first, grey) * rough
    scan = printed(lights.sum(1) * (dice.log_between(0.005, 0.07) * noise).exp())
    # A lab sets its black point on the mixture, which has less true black than either photo.
    darkest = F.avg_pool2d(scan, 4).amin((2, 3), keepdim=True)
    darkest = torch.lerp(darkest.amin(1, keepdim=True), darkest, dice.between(0, 1))
    floor = (curved & dice.chance(0.2)) * dice.between(0.3, 1) * darkest.clamp(max=0.25)
    scan = (scan - floor) / (1 - floor) + dice.log_between(0.0005, 0.008) * noise
    scan = torch.where(rough & dice.chance(0.45), jpeg(scan, dice.log_between(0.06, 0.45), dice.chance(0.65)), scan)
    scan = scan.clamp(0, 1)
    scan = (torch.where(odd, _oddly_scanned(scan, grey, negative), scan) * 255).round() / 255

    stops = ((weights[:, :1] / weights[:, 1:]).log2() + dice.between(-0.3, 0.3)).abs()
    told = additive.float(), torch.where(dice.chance(0.08) & taught, stops, UNKNOWN)
    photos = torch.stack([printed(scene_a), printed(scene_b)], 1)
    return Mixture(scan, *told, photos, lights, torch.cat([cover_a, cover_b], 1), 1.0 * single, 1.0 * negative)
