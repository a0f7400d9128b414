"""Moving a pair of layers onto the measured sum: DDNM's range-space step (Wang et al. 2022), in light."""

import numpy as np

from .arrays import Array, namespace
from .balance import Balance, mix
from .colour import luminance
from .confidence import SHOULDER, TOE, VALID
from .detail import blur, decoding_covariance
from .measurement import Measurement, Pair, like, per_channel
from .tone import ToneCurve

WHITE = 1.0
_BLACK = 1e-6  # Darker than this, a pixel has no colour to carry.


def projection_step(
    h1: Array,
    h2: Array,
    h_total: Array,
    mask: Array,
    curve: ToneCurve | None,
    gains: tuple[float, float],
    *,
    strength: float = 1.0,
    luminance_only: bool = False,
    ceiling: float | None = None,
    toe_limit: float | None = None,
) -> Pair:
    """The pair nearest to (h1, h2) with `gains[0] * h1 + gains[1] * h2 == h_total`, and no negative light.

    SHOULDER pixels are only pushed up, and TOE pixels are left alone. Arrays are HxW or HxWxC, numpy or torch.

    curve: the residual is split so that values shown through this curve change least. None splits it equally.
    strength: the part of the residual to remove.
    luminance_only: constrain luminance alone, and keep each layer's own colour.
    ceiling: a layer passes this only where the other one has reached it too.
    toe_limit: pull TOE pixels down until their sum is at most this.
    """
    h1, h2, mask = h1.clip(0, None), h2.clip(0, None), per_channel(mask, h_total)
    if luminance_only and h1.ndim > 2:
        brightness = luminance(h1), luminance(h2), *as_luminance(h_total, mask)
        new = projection_step(*brightness, curve, gains, strength=strength, ceiling=ceiling, toe_limit=toe_limit)
        return _carry_chroma(h1, brightness[0], new[0], ceiling), _carry_chroma(h2, brightness[1], new[1], ceiling)

    where = namespace(h1).where
    part1, part2 = gains[0] * h1, gains[1] * h2
    present = part1 + part2
    residual = h_total - present
    residual = where(mask == SHOULDER, residual.clip(0, None), residual)
    residual = where(mask == TOE, 0 if toe_limit is None else (toe_limit - present).clip(None, 0), residual)
    residual = strength * residual

    odds = 1.0 if curve is None else (gains[1] * _slope(h2, curve) / (gains[0] * _slope(h1, curve))) ** 2
    change1 = residual / (1 + odds)
    if ceiling is not None:
        room1, room2 = (gains[0] * ceiling - part1).clip(0, None), (gains[1] * ceiling - part2).clip(0, None)
        overflow = (residual - room1 - room2).clip(0, None) / (gains[0] + gains[1])
        change1 = change1.clip(residual - room2 - gains[1] * overflow, room1 + gains[0] * overflow)
    # What one layer cannot give without going negative, the other one gives.
    change1 = change1.clip(-part1, residual + part2)
    return (h1 + change1 / gains[0]).clip(0, None), (h2 + (residual - change1) / gains[1]).clip(0, None)


def settle_lights(lights: Pair, measurement: Measurement, balance: Balance) -> Pair:
    """The last projection, pixel by pixel: every channel, split by slope, and no more light in the toe than it saw."""
    total, mask, tone = measurement.total, measurement.mask, measurement.tone
    return projection_step(*lights, total, mask, tone, balance.weights, ceiling=WHITE, toe_limit=measurement.toe_light)


def render_pair(lights: Pair, tone: ToneCurve, balance: Balance) -> tuple[Pair, Balance]:
    """Light to pictures. Where one would clip, both are dimmed alike and the balance makes up for it."""
    peak = max(WHITE, float(lights[0].max()), float(lights[1].max()))
    layer_a, layer_b = (tone.to_display(light / peak).clip(0, 1) for light in lights)
    return (layer_a, layer_b), Balance(balance.gains, balance.scale / peak)


def settle_pair(
    layers: Pair, measurement: Measurement, balance: Balance, *, from_vae: bool = False
) -> tuple[Pair, Balance]:
    """`settle_lights` from pictures to pictures, with the balance under which they sum to the scan.

    from_vae: the layers' textures are made up. They are softened, and the scan's own take their place.
    """
    if from_vae:
        lights = _route_texture(
            tuple(map(measurement.tone.to_display, measurement.lights(layers))), measurement, balance
        )
    else:
        lights = measurement.lights(layers)
    return render_pair(settle_lights(lights, measurement, balance), measurement.tone, balance)


def as_luminance(total: Array, mask: Array) -> Pair:
    """A total and its mask in one channel: saturated if any channel is, and in the toe only if all are."""
    return luminance(total), namespace(mask).amax(mask, -1)[..., None]


def _route_texture(layers: Pair, measurement: Measurement, balance: Balance) -> Pair:
    """The likeliest light, if each layer errs most where it is busy and in the colours that it varies in there."""
    xp = namespace(layers[0])
    pictures = xp.stack(layers)
    covariance = decoding_covariance(pictures)
    lights = start = measurement.tone.to_light(blur(pictures, 1))
    weights = like(np.array(balance.weights, np.float32), start).reshape(2, 1, 1, 1)
    residual = (measurement.total - mix(start, balance.weights)) * (measurement.mask == VALID)
    for _ in range(2):  # The second pass takes the slope halfway to the first one's answer.
        slope = weights * _slope((start + lights) / 2, measurement.tone)
        spread = covariance * slope[..., None] * slope[..., None, :]
        change = spread @ xp.linalg.solve(spread.sum(0), residual[..., None])
        lights = (start + change[..., 0] / weights).clip(0, WHITE)
    return lights[0], lights[1]


def _slope(light: Array, curve: ToneCurve) -> Array:
    """d light / d display."""
    step = 0.05 * light + 1e-4
    return step / (curve.to_display(light + step) - curve.to_display(light)).clip(1e-7, None)


def _carry_chroma(light: Array, old: Array, new: Array, ceiling: float | None) -> Array:
    """`light` with its luminance moved from `old` to `new`. Near the ceiling it pales, since clipping would dim it."""
    xp = namespace(light)
    chroma = (light - old) * (new / old.clip(_BLACK, None))
    if ceiling is not None:
        chroma = chroma * ((ceiling - new) / xp.amax(chroma, -1)[..., None].clip(_BLACK, None)).clip(0, 1)
    return xp.where(new == old, light, (new + chroma).clip(0, None))
