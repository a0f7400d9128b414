"""Separating with a clean copy of one of the two photos: align it, and take it away."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..errors import DexError
from ..physics.arrays import Picture, sparse_grid
from ..physics.balance import Balance
from ..physics.colour import linear_to_srgb, luminance, srgb_to_linear
from ..physics.density import Density
from ..physics.measurement import Measurement
from ..resizing import Size, resize, size_with_area
from ..separation.result import SeparationResult
from .fit import CLIPPED, KnownFit, fit_known
from .placement import Placement, search, texture

_SMALLEST_SIDE = 32
_LEAST_MATCH = 0.06
_SAME_PICTURE = 0.003  # In sRGB values. A second photo that is five stops weaker leaves more.
_FAINTEST = 2**-6  # Of the stronger exposure. A rest that is fainter is not brightened further: it is only noise.
_ERROR_WHERE_COVERED, _ERROR_ELSEWHERE = 0.01, 0.15


def tone_from_known(density: Density, known: Picture) -> Density:
    """Measure a lab's tone curve: only the right one lets the known photo be taken away cleanly."""
    if density.tone_known:
        return density
    tone = _fit(density, _with_channels(known, density)).scan_tone
    return replace(density, tone=tone, tone_known=True, assumed={**density.assumed, "tone_from": "known photo"})


def separate_known(density: Density, known: Picture) -> SeparationResult:
    """Layer a is the photo that `known` shows. Both layers are the size of `density.picture`, and sum to it."""
    known = _with_channels(known, density)
    if _unexplained(density.positive, known) < _SAME_PICTURE:
        raise DexError("the known photo is the scan itself; it must be a clean copy of just one of the two photos")
    fit = _fit(replace(density, tone_known=True), known)
    size = density.picture.shape[:2]
    enlargement = fit.placement.copy_size_for(size)[0] / len(known)
    if enlargement < 0.8:
        known = resize(known, fit.placement.copy_size_for(size))
    covered = fit.placement.covers(size) & ~_padding(known, fit.placement, size)
    layer_a, layer_b = np.empty_like(density.picture), np.empty_like(density.picture)
    for channel in range(known.shape[2]):
        total = density.tone.to_light(density.picture[..., channel])
        layer_b[..., channel] = _other_light(total, known[..., channel], channel, fit, covered, enlargement)
        layer_a[..., channel] = total - layer_b[..., channel]

    peak_a, peak_b = float(layer_a.max()), float(layer_b.max())
    weights = max(peak_a, _FAINTEST * peak_b), max(peak_b, _FAINTEST * peak_a)
    for layer, weight in zip((layer_a, layer_b), weights, strict=True):
        for channel in range(layer.shape[2]):
            layer[..., channel] = density.tone.to_display(layer[..., channel] / weight).clip(0, 1)
    balance = Balance.from_weights(*weights)

    few = sparse_grid(density.picture)
    diagnostics = {
        "sum_error": Measurement.of_picture(density, density.picture[few]).sum_error(
            (layer_a[few], layer_b[few]), balance
        ),
        "known_covers": round(float(covered.mean()), 3),
        "known_turned_degrees": round(float(np.degrees(np.arctan2(*fit.placement.matrix[::-1, 0]))), 2),
    }
    guessed = np.where(covered[few], _ERROR_WHERE_COVERED, _ERROR_ELSEWHERE).astype(np.float32)[..., None]
    return SeparationResult(layer_a, layer_b, balance, "known", "known", diagnostics, guessed)


def _with_channels(known: Picture, density: Density) -> Picture:
    if min(*known.shape[:2], *density.picture.shape[:2]) < _SMALLEST_SIDE:
        raise DexError(f"the known photo and the scan each need {_SMALLEST_SIDE} pixels a side to be aligned")
    if known.shape[2] > density.picture.shape[2]:
        return linear_to_srgb(luminance(srgb_to_linear(known)))
    return np.broadcast_to(known, (*known.shape[:2], density.picture.shape[2]))


def _fit(density: Density, known: Picture) -> KnownFit:
    fit = fit_known(density, known, search(density.picture, known))
    if not _match(density.picture, known, fit.placement) >= _LEAST_MATCH:
        raise DexError(
            "the known photo does not match either exposure in the scan; it must be the same shot, "
            "not mirrored, within about 20% in framing and 10 degrees of a quarter turn"
        )
    return fit


def _match(scan: Picture, known: Picture, placement: Placement) -> float:
    """The correlation of their detail: 1 for the same picture, and near 0 for two that are unrelated."""
    size = size_with_area(scan.shape[:2], 192 * 192, 1)
    warped = placement.warp(resize(known, placement.copy_size_for(size)).mean(axis=2), size)
    own, seen = texture(warped) * placement.covers(size), texture(resize(scan, size).mean(axis=2))
    return float((own * seen).sum() / (np.linalg.norm(own) * np.linalg.norm(seen) + 1e-9))


def _unexplained(scan: Picture, known: Picture) -> float:
    """What is left of the scan's larger shapes once the copy, as it lies and in any tones, is taken away."""
    own, seen = (resize(picture, (32, 32)).mean(axis=2).ravel() for picture in (known, scan))
    powers = np.vander(own, 4)
    return float((seen - powers @ np.linalg.lstsq(powers, seen, rcond=None)[0]).std())


def _padding(known: Picture, placement: Placement, size: Size) -> NDArray[np.bool_]:
    """Where the scan meets the black slivers that an editor leaves around a turned or shifted picture."""
    patches, _ = ndimage.label(known.max(axis=2) == 0)
    at_edge = np.concatenate([patches[0], patches[-1], patches[:, 0], patches[:, -1]])
    black = np.isin(patches, at_edge[at_edge > 0])
    padding = placement.warp(ndimage.maximum_filter(black, 3).astype(np.float32), size, order=1) > 0.25
    # Padding lies outside the frame, but for a sliver. More than that is the photo's own black.
    return padding if padding.mean() < 0.035 else np.zeros(size, bool)


def _other_light(
    total: Picture, copy: Picture, channel: int, fit: KnownFit, covered: NDArray[np.bool_], enlargement: float
) -> Picture:
    """One channel of the light that is not the known photo's."""
    warped = fit.placement.warp(copy, total.shape)
    own = fit.light(srgb_to_linear(warped), channel)
    rest = _without_outlines(total - own, own, covered, max(1.0, 0.8 * enlargement))
    rest = _under_highlights(rest, (warped > CLIPPED) & covered, covered)
    if not covered.all():
        rest = np.where(covered, rest, _beyond_copy(total, rest, covered))
    return rest.clip(0, total)


def _without_outlines(rest: Picture, own: Picture, covered: NDArray[np.bool_], radius: float) -> Picture:
    """A resampled copy never has quite the scan's finest detail, which leaves its outlines in the rest."""

    def fine(plane: Picture) -> Picture:
        return plane - ndimage.gaussian_filter(plane, radius)

    def nearby(plane: Picture, reach: float = 2) -> Picture:
        return ndimage.uniform_filter(plane, 2 * round(reach * radius) + 1)

    # A plain loss of sharpness can be put back. Resampling loses more in some places and directions than in others.
    weight = covered / (nearby(fine(rest) ** 2).clip(0, None) + 1e-5)
    for axis in (0, 1, 0, 1):
        bend = own - ndimage.gaussian_filter1d(own, 0.6 * radius, axis)
        overlap, strength = weight * fine(bend) * fine(rest), weight * fine(bend) ** 2
        overall = overlap.sum() / (strength.sum() + 1e-9)
        prior = strength.mean() + 1e-9
        rest = rest - bend * (nearby(overlap, 5) + prior * overall) / (nearby(strength, 5) + prior)

    # The loss that is left is noise, as strong as the known photo is busy: a Wiener filter takes it out.
    # The other photo's true share of the fine detail follows from its coarser detail, which is clean.
    detail = fine(rest)
    energy, own_energy, coarse_energy = (
        nearby(plane**2).clip(0, None) + 1e-10
        for plane in (detail, fine(fine(own)), fine(ndimage.gaussian_filter(rest, radius)))
    )
    quiet, busy = np.percentile(own_energy[covered], [40, 80])
    noise = own_energy * 2 * float(np.percentile((energy / own_energy)[covered & (own_energy >= busy)], 25))
    signal = coarse_energy * float(np.median((energy / coarse_energy)[own_energy <= quiet]))
    return rest - detail * noise / (noise + signal)


def _under_highlights(rest: Picture, clipped: NDArray[np.bool_], covered: NDArray[np.bool_]) -> Picture:
    """Where a brighter copy has burnt out, the film saw more of the known photo than the copy shows."""
    if not clipped.any() or not (covered & ~clipped).any():
        return rest
    excess = rest - _filled(rest, covered & ~clipped)
    # The rest is best guessed near the rim. If the photo itself was white, it runs on smoothly and nothing is taken.
    rim = clipped & ~ndimage.minimum_filter(clipped, 7)
    typical = float(np.median(excess[rim]))
    taken = excess.clip(0, max(2 * typical, 0))
    # Deep inside a burnt patch the known photo is smooth, so the detail there is the other one's and must stay.
    reach = 5 + min(rest.shape) // 24
    smooth = ndimage.uniform_filter(taken * clipped, reach) / ndimage.uniform_filter(clipped, reach, np.float32).clip(
        1e-6
    )
    depth = ndimage.uniform_filter(clipped, 5, np.float32) ** 4
    return rest - clipped * (taken + depth * (smooth - taken))


def _beyond_copy(total: Picture, rest: Picture, covered: NDArray[np.bool_]) -> Picture:
    """Where the copy does not reach, carry both photos on, and share what they fail to explain."""
    inside = ndimage.minimum_filter(covered, 3)
    other, own = _filled(rest, inside).clip(0, None), _filled(total - rest, inside).clip(0, None)
    rim = ndimage.maximum_filter(covered, 7) & ~ndimage.maximum_filter(covered, 3)
    if rim.any() and np.abs(total - other)[rim].mean() < np.abs(total - other - own)[rim].mean():
        return total  # The known photo's frame ended here too.
    other_doubt, own_doubt = (_doubt(light, inside) for light in (rest, total - rest))
    return other + (total - other - own) * other_doubt / (other_doubt + own_doubt)


def _doubt(light: Picture, known: NDArray[np.bool_]) -> Picture:
    """How far a photo is likely to stray from its smooth continuation, as a variance."""
    strays = np.square(light - ndimage.uniform_filter(light, 3 + min(light.shape) // 32))
    return _filled(ndimage.uniform_filter(strays, 3), known).clip(0, None) + 1e-6


def _filled(plane: Picture, known: NDArray[np.bool_]) -> Picture:
    """`plane`, with smooth guesses where it is not `known`."""

    def fill(weighted: Picture, weight: Picture) -> Picture:
        if weight.size == 1:
            return weighted / weight.clip(1e-12, None)
        half = (len(weight) + 1) // 2, (weight.shape[1] + 1) // 2
        coarse = resize(fill(resize(weighted, half), resize(weight, half)), weight.shape[:2])
        trust = (4 * weight).clip(0, 1)
        return trust * weighted / weight.clip(1e-12, None) + (1 - trust) * coarse

    return fill((plane * known)[..., None], known[..., None].astype(np.float32))[..., 0]
