"""Scores of separated layers against the true photographs. Pictures are HxWxC in sRGB, 0..1."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.metrics import structural_similarity

from dex_core.physics.arrays import Array, Picture
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.tone import SRGB, ToneCurve
from dex_core.resizing import resize

Pair = Sequence[Picture]
Distance = Callable[[Picture, Picture], float]
_WHOLE_STOPS = np.arange(-4.0, 5.0)
_EIGHTH_STOPS = np.arange(-4, 5) / 8
_ENOUGH_OWN_DETAIL = 0.3


def match_exposure(layer: Picture, truth: Picture) -> Picture:
    """`layer` at the brightness closest to `truth`, to an eighth of a stop: a scan does not say how to print it."""
    light = srgb_to_linear(layer)

    def printed(stops: float) -> Picture:
        return linear_to_srgb((light * 2 ** float(stops)).clip(0, 1))

    def error(stops: float) -> float:
        return float(np.square(printed(stops) - truth).mean())

    return printed(min(min(_WHOLE_STOPS, key=error) + _EIGHTH_STOPS, key=error))


def plain_psnr(picture: Picture, truth: Picture) -> float:
    return float(-10 * np.log10(max(np.square(picture - truth).mean(), 1e-10)))


def psnr(layer: Picture, truth: Picture) -> float:
    """In dB, after the best single gain."""
    return plain_psnr(match_exposure(layer, truth), truth)


def ssim(picture: Picture, truth: Picture) -> float:
    picture, truth = np.broadcast_arrays(picture, truth)
    return float(structural_similarity(picture, truth, data_range=1.0, channel_axis=-1))


def ghost(light: Array, own: Array, other: Array) -> float:
    """How much of the other photo's detail a layer keeps: 0 is none, 1 is as much as the scan. All are linear light.

    A layer that has lost most of its own detail is charged up to 1 for that, so that a blur cannot win.
    """
    light, own, other = np.broadcast_arrays(light * own.mean() / max(light.mean(), 1e-9), own, other)
    visibility = (own + other + 0.01) ** -0.55
    own_detail, other_detail, detail = (
        (visibility * (gaussian_filter(x, (0.7, 0.7, 0)) - gaussian_filter(x, (4, 4, 0)))).ravel().astype(float)
        for x in (own, other, light)
    )
    kept, leaked = np.linalg.lstsq(np.column_stack([own_detail, other_detail]), detail, rcond=None)[0]
    return float(min(2.0, max(abs(leaked) / max(kept, 1e-9), 1 - kept / _ENOUGH_OWN_DETAIL)))


def sum_error(layers: Pair, scan: Picture, tone: ToneCurve = SRGB) -> float:
    """Relative L1 distance, in light, from the scan to the best weighted sum of the unclipped layers."""
    unclipped = np.maximum(*layers).max(axis=-1) < 0.98
    first, second, total = (tone.to_light(x)[unclipped].ravel() for x in np.broadcast_arrays(*layers, scan))
    lights = np.column_stack([first, second]).astype(float)
    return float(np.abs(lights @ np.linalg.lstsq(lights, total, rcond=None)[0] - total).sum() / total.sum())


def is_swapped(layers: Pair, truth: Pair) -> bool:
    """Whether the layers match the truth better in the other order."""
    return sum(map(psnr, layers[::-1], truth)) > sum(map(psnr, layers, truth))


def score_pair(
    layers: Pair, truth: Pair, stops: float, ordered: bool = False, lpips: Distance | None = None
) -> dict[str, float]:
    """Means over both layers, and `_b` for the weaker exposure alone. `truth[0]` is `stops` stronger than `truth[1]`.

    Either order counts unless `ordered`. `psnr_worse` is that of whichever layer came out worse.
    """
    swapped = not ordered and is_swapped(layers, truth)
    first, second = layers[::-1] if swapped else layers
    printed = [match_exposure(first, truth[0]), match_exposure(second, truth[1])]
    strong, weak = srgb_to_linear(truth[0]), srgb_to_linear(truth[1]) * 2**-stops
    per_layer = {
        "psnr": list(map(plain_psnr, printed, truth)),
        "ssim": list(map(ssim, printed, truth)),
        "ghost": [ghost(srgb_to_linear(first), strong, weak), ghost(srgb_to_linear(second), weak, strong)],
    }
    if lpips is not None:
        per_layer["lpips"] = list(map(lpips, printed, truth))
    scores = {"swapped": float(swapped), "psnr_worse": min(per_layer["psnr"])}
    for name, (of_a, of_b) in per_layer.items():
        scores |= {name: (of_a + of_b) / 2, f"{name}_a": of_a, f"{name}_b": of_b}
    return scores


def guessed_ratio(guessed: Picture, layers: Pair, truth: Pair) -> float:
    """The error in the tenth of pixels that `guessed` trusts least, over that in the half that it trusts most.

    `layers` are in the order of `truth`.
    """
    error = np.mean([np.abs(match_exposure(x, t) - t).mean(axis=-1) for x, t in zip(layers, truth, strict=True)], 0)
    by_trust = error.ravel()[np.argsort(resize(guessed, error.shape).ravel(), kind="stable")]
    return float(by_trust[-(error.size // 10) :].mean() / max(by_trust[: error.size // 2].mean(), 1e-9))
