"""The settings of guided sampling."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from ..errors import DexError

Mode = Literal["projection", "gradient"]
Schedule = Literal["full", "ramp"]
Channels = Literal["each", "luminance"]
Split = Literal["slope", "equal"]
Reencode = Literal["difference", "whole"]

CHOICES: dict[str, tuple[str, ...]] = {
    "mode": get_args(Mode),
    "schedule": get_args(Schedule),
    "channels": get_args(Channels),
    "split": get_args(Split),
    "reencode": get_args(Reencode),
}


@dataclass(frozen=True)
class GuidedSamplingConfig:
    """The defaults suit a diffusion model in pixels. See `PRESETS` for the others."""

    # The loop. A host that brings its own sampler ignores these.
    steps: int = 6
    start_sigma: float = 0.5
    """The noise added to the start, for pictures in -1..1. More lets the chains stray further from it."""
    end_sigma: float = 0.04
    fresh_noise: float = 0.8
    """The part of the noise's variance that is drawn anew at each step. 0 is DDIM."""
    repeats: int = 1
    """Passes at each noise level."""
    seed: int = 0

    # The correction.
    mode: Mode = "projection"
    """"gradient" moves the latents through the decoder's gradient, and never encodes."""
    strength: float = 1.0
    """The part of the residual that a correction removes. 0 leaves the chains independent."""
    schedule: Schedule = "full"
    """"ramp" raises the strength linearly over the run."""
    stride: int = 1
    """Correct at every `stride`-th step, and at the last."""
    dense_tail: float = 0.0
    """The last part of the run, in which every step is corrected whatever the stride."""
    refit_every: int = 5
    """Steps between fits of the gains. 0 holds the first balance."""
    channels: Channels = "each"
    split: Split = "slope"
    """"slope" changes the shown values least. "equal" dumps a bright layer's errors into the other's shadows."""
    tolerance: float = 0.0
    """Above 0, a residual within this many times a VAE's usual squared error is left for `settle_pair`."""
    reencode: Reencode = "difference"
    """"difference" adds encode(projected) - encode(decoded) to the latent, so that the codec's own error cancels."""
    gradient_step: float = 0.5
    """In gradient mode, the part of the step that would remove the residual if the decoder were linear."""

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise DexError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        for name, least in (
            ("steps", 1),
            ("repeats", 1),
            ("stride", 1),
            ("refit_every", 0),
            ("tolerance", 0),
            ("seed", 0),
        ):
            if getattr(self, name) < least:
                raise DexError(f"{name} must be at least {least}, not {getattr(self, name)}")
        for name in ("fresh_noise", "strength", "dense_tail", "gradient_step"):
            if not 0 <= getattr(self, name) <= 1:
                raise DexError(f"{name} must be between 0 and 1, not {getattr(self, name)}")
        if not 0 < self.end_sigma <= self.start_sigma:
            raise DexError(f"end_sigma must be above 0 and at most start_sigma ({self.start_sigma})")

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "GuidedSamplingConfig":
        if name not in PRESETS:
            raise DexError(f"preset must be one of {', '.join(PRESETS)}, not {name!r}")
        return replace(PRESETS[name], **changes)

    def sigmas(self) -> list[float]:
        """The noise level at each step, and then 0."""
        return [*np.geomspace(self.start_sigma, self.end_sigma, self.steps).tolist(), 0.0]


PRESETS = {
    "default": GuidedSamplingConfig(),
    # Next to no noise, so that each step is a later look at the last step's answer.
    "separator": GuidedSamplingConfig(steps=2, start_sigma=0.01, end_sigma=0.002),
    # Enough noise to unsettle whole regions, which the next look then decides anew.
    "noisy": GuidedSamplingConfig(steps=3, start_sigma=4.0, end_sigma=0.1),
    # For a latent model, where each correction costs a trip through the VAE. benchmarks/latent_path.py measures it.
    "checkpoint": GuidedSamplingConfig(steps=20, stride=4, tolerance=1.0),
    # The original design.
    "wp9": GuidedSamplingConfig(
        steps=30,
        end_sigma=0.02,
        fresh_noise=0.0,
        schedule="ramp",
        stride=5,
        dense_tail=0.3,
        refit_every=5,
        channels="luminance",
        split="equal",
        reencode="whole",
    ),
}
