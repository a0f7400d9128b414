"""The guided loop: two diffusion chains that meet at each step in the measured sum."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..physics.arrays import Array, Picture
from ..physics.balance import Balance
from ..physics.gains import balance_from_stops
from ..physics.measurement import Measurement, Pair, like
from ..physics.projection import render_pair
from ..progress import Progress
from ..separation.result import SeparationResult
from .codec import Codec, PixelCodec, as_batch
from .config import GuidedSamplingConfig
from .correction import PairCorrector

Denoiser = Callable[[Array, float], Array]
"""From both chains' latents, `x0 + sigma * noise`, and sigma, to their x0. Row 0 is layer a."""

_MOST_WHOLE_PASSES = 30


def guided_separate(
    measurement: Measurement,
    predict_x0: Denoiser,
    config: GuidedSamplingConfig | None = None,
    *,
    start: SeparationResult | None = None,
    codec: Codec | None = None,
    stops: float | None = None,
    progress: Progress = None,
) -> SeparationResult:
    """Sample two pictures whose light adds up to the measurement.

    start: a warm start of the measurement's size, and the first balance. Without one the chains start from noise.
    codec: how latents become pictures; pixels in -1..1 by default.
    stops: a balance known to the user, which is then never refitted.

    The latents are tensors if `measurement` holds tensors (see `Measurement.beside`). The result is always numpy.
    """
    config, codec = config or GuidedSamplingConfig(), codec or PixelCodec()
    balance = start.balance if start else Balance()
    if stops is not None:
        balance, config = balance_from_stops(stops, sum(balance.weights)), replace(config, refit_every=0)
    sigmas = config.sigmas()
    correct = PairCorrector(measurement, balance, codec, sigmas, config)
    levels = [sigma for sigma in sigmas[:-1] for _ in range(config.repeats)]
    share = share_per_pass(len(levels))
    fresh = share * config.fresh_noise
    random = np.random.default_rng(config.seed)

    def draw_noise(latents: Array) -> Array:
        return like(random.standard_normal(tuple(latents.shape), np.float32), latents)

    x0 = _first_x0(measurement, start, codec)
    noise = draw_noise(x0)
    for done, sigma in enumerate(levels, 1):
        noisy = x0 + sigma * noise
        predicted = predict_x0(noisy, sigma)
        x0 = correct(predicted, sigma)
        old_noise = (noisy - x0 + share * (x0 - predicted)) / sigma
        noise = (1 - fresh) ** 0.5 * old_noise + fresh**0.5 * draw_noise(x0)
        if progress:
            progress(done, len(levels))

    return _result(correct, x0)


def share_per_pass(passes: int) -> float:
    """A long run spreads a short run's fresh noise and corrections over its passes.

    Hundreds of fresh draws pull a chain to the prior's blandest picture. Hundreds of whole corrections pile up in the
    noise that is kept, until the layers break into specks of complementary colours.
    """
    return min(1.0, _MOST_WHOLE_PASSES / passes)


def _first_x0(measurement: Measurement, start: SeparationResult | None, codec: Codec) -> Array:
    if start is None:
        return 0 * codec.encode(as_batch((measurement.total, measurement.total)).clip(0, 1))
    return codec.encode(like(as_batch(start.layers), measurement.total))


def _result(correct: PairCorrector, x0: Array) -> SeparationResult:
    """The last projected pair itself: one more trip through the codec would only break its sum."""
    measurement, config = correct.measurement, correct.config
    lights = correct.lights
    if lights is None or config.mode == "gradient":
        lights = measurement.lights(like(correct.codec.decode(x0), measurement.total))
    layers, balance = render_pair(lights, measurement.tone, correct.balance)
    result = sampled_result(layers, balance, measurement, correct, config.steps)
    layer_a, layer_b = map(_as_picture, layers)
    return result.with_layers((layer_a, layer_b), balance, seed=config.seed)


def sampled_result(
    layers: Pair, balance: Balance, measurement: Measurement, correct: PairCorrector, steps: int
) -> SeparationResult:
    diagnostics = {"sum_error": measurement.sum_error(layers, balance), **correct.diagnostics()}
    return SeparationResult(*layers, balance, "guided_diffusion", f"guided_i{steps}", diagnostics)


def _as_picture(layer: Array) -> Picture:
    return np.ascontiguousarray(layer if isinstance(layer, np.ndarray) else layer.detach().cpu().numpy(), np.float32)
