"""The one step that couples the two chains: correct their pair of x0 towards the measured sum."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ..errors import DexError
from ..physics.arrays import Array
from ..physics.balance import Balance
from ..physics.colour import luminance
from ..physics.detail import beyond_decoding_error
from ..physics.gains import balance_from_stops, fit_gains
from ..physics.measurement import Measurement, Pair, like, masked_sum_error
from ..physics.projection import WHITE, as_luminance, projection_step
from .codec import Codec, DifferentiableCodec, as_batch
from .config import GuidedSamplingConfig

MAX_DRIFT_STOPS = 1.0
"""How far refits may take the balance from the first one. Unbounded, a weak layer fades until it is flat."""


class PairCorrector:
    """Serves one run: `x0 = corrector(x0, sigma)` after each call of the denoiser.

    `sigmas` is the run's falling schedule, with its final level. The step is read from `sigma`, so a sampler may call
    the denoiser any number of times for each.
    """

    def __init__(
        self,
        measurement: Measurement,
        balance: Balance,
        codec: Codec,
        sigmas: Sequence[float],
        config: GuidedSamplingConfig,
    ) -> None:
        if config.mode == "gradient" and not isinstance(codec, DifferentiableCodec):
            raise DexError("gradient mode needs a codec with decode_with_pullback")
        self.measurement, self.codec, self.config = measurement, codec, config
        self.balance = balance
        """The latest fit."""
        self.lights: Pair | None = None
        """The latest projected pair, before it was encoded."""
        self._levels = [float(sigma) for sigma in sigmas[:-1]]
        self._stops_range = balance.stops - MAX_DRIFT_STOPS, balance.stops + MAX_DRIFT_STOPS
        self._last_fit = 0
        self._history: list[tuple[int, Array, Array]] = []

    def __call__(self, x0: Array, sigma: float) -> Array:
        step = self.step_at(sigma)
        strength = self.strength_at(step)
        if strength == 0:
            return x0
        if self.config.mode == "gradient":
            return self._descend(x0, step, strength)
        decoded = self.codec.decode(x0).clip(0, 1)
        projected = self.codec.encode(self._project(decoded, step, strength))
        if self.config.reencode == "whole":
            return like(projected, x0)
        return x0 + like(projected - self.codec.encode(decoded), x0)

    def step_at(self, sigma: float) -> int:
        """A step begins a little above its level: some samplers round sigma by as much as 1%."""
        return sum(sigma <= low + (high - low) / 4 for high, low in pairwise(self._levels))

    def strength_at(self, step: int) -> float:
        """0 for a step that is skipped."""
        config, steps = self.config, len(self._levels)
        steps_left = steps - 1 - step
        if steps_left % config.stride and steps_left >= config.dense_tail * steps:
            return 0.0
        return config.strength * ((step + 1) / steps if config.schedule == "ramp" else 1.0)

    def diagnostics(self) -> dict[str, Any]:
        """The masked sum error of each correction, as the prior left it and as the projection left it."""
        return {
            "corrected_steps": [step for step, _, _ in self._history],
            "sum_errors_before": [float(before) for _, before, _ in self._history],
            "sum_errors_after": [float(after) for _, _, after in self._history],
        }

    def _project(self, pictures: Array, step: int, strength: float) -> Array:
        """The pictures that the chains should decode to."""
        if pictures.shape[1:3] != self.measurement.total.shape[:2]:
            sizes = [f"{shape[1]}x{shape[0]}" for shape in (pictures.shape[1:3], self.measurement.total.shape)]
            raise DexError(f"the chains decode to {sizes[0]} pixels, but the scan was measured at {sizes[1]}")
        self.measurement = measured = self.measurement.beside(pictures)
        before = measured.lights(pictures)

        if self.config.refit_every and step - self._last_fit >= self.config.refit_every:
            self._refit(before, step)
        self.lights = projection_step(
            *before,
            measured.total,
            measured.mask,
            measured.tone if self.config.split == "slope" else None,
            self.balance.weights,
            strength=strength,
            luminance_only=self.config.channels == "luminance",
            ceiling=WHITE,
        )
        self._history.append((step, self._sum_error(before), self._sum_error(self.lights)))
        projected = measured.tone.to_display(as_batch(self.lights)).clip(0, 1)
        if not self.config.tolerance:
            return projected
        return (pictures + beyond_decoding_error(pictures, projected - pictures, self.config.tolerance)).clip(0, 1)

    def _descend(self, x0: Array, step: int, strength: float) -> Array:
        """Gradient descent on the squared distance to the projected pictures, with Polyak's step for each chain."""
        assert isinstance(self.codec, DifferentiableCodec)
        decoded, pull_back = self.codec.decode_with_pullback(x0)
        decoded = decoded.clip(0, 1)
        wanted = self._project(decoded, step, strength) - decoded
        direction = like(pull_back(wanted), x0)
        length = like(_energy(wanted), x0) / (_energy(direction) + 1e-20)
        return x0 + self.config.gradient_step * length.reshape(-1, *[1] * (x0.ndim - 1)) * direction

    def _refit(self, lights: Pair, step: int) -> None:
        fitted = fit_gains(*self._constrained(lights), self.balance, stops_range=self._stops_range)
        # The scale is set once. A blurred x0 holds too little light, and following it would darken both chains.
        self.balance = balance_from_stops(fitted.stops, sum(self.balance.weights))
        self._last_fit = step

    def _sum_error(self, lights: Pair) -> Array:
        return masked_sum_error(*self._constrained(lights), self.balance.weights)

    def _constrained(self, lights: Pair) -> tuple[Array, Array, Array, Array]:
        """Both layers, the total and its mask, in the channels that the projection constrains."""
        total, mask = self.measurement.total, self.measurement.mask
        if self.config.channels == "luminance":
            return luminance(lights[0]), luminance(lights[1]), *as_luminance(total, mask)
        return *lights, total, mask


def _energy(batch: Array) -> Array:
    return (batch * batch).reshape(len(batch), -1).sum(-1)
