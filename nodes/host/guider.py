"""Two chains as the two rows of one batch, so that every sampler of ComfyUI steps them together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import comfy.model_patcher
import comfy.patcher_extension
import comfy.sample
import comfy.sampler_helpers
import comfy.samplers
import latent_preview
import torch

from .runtime import stop_if_cancelled

SAMPLERS = comfy.samplers.KSampler.SAMPLERS
SCHEDULERS = comfy.samplers.KSampler.SCHEDULERS
_ROWS = (slice(0, 1), slice(1, 2))
_SIDES = ("positive", "negative")
_SHOW_A_COPY_OF_X = ("uni_pc", "uni_pc_bh2", "dpm_fast", "dpm_adaptive")

Correct = Callable[[torch.Tensor, float], torch.Tensor]
"""(both chains' x0 in the VAE's scale, sigma) -> the corrected pair, or its argument to change nothing."""


@dataclass(frozen=True)
class Chain:
    positive: Any
    negative: Any = None


@dataclass(frozen=True)
class Schedule:
    """KSampler's widgets."""

    steps: int
    cfg: float
    sampler_name: str
    scheduler: str
    denoise: float


class PairSampler:
    """Samples pairs from one model. `runs` of them share one progress bar."""

    def __init__(self, model: Any, chains: tuple[Chain, Chain], schedule: Schedule, runs: int = 1) -> None:
        self._model, self._chains, self._schedule = model, chains, schedule
        self._sampler = comfy.samplers.sampler_object(schedule.sampler_name)
        self._sigmas = comfy.samplers.KSampler(
            model, schedule.steps, model.load_device, schedule.sampler_name, schedule.scheduler, schedule.denoise
        ).sigmas
        self._runs, self._runs_done = runs, 0
        self._show = latent_preview.prepare_callback(model, runs * schedule.steps)

    @property
    def sigmas(self) -> list[float]:
        return list(self._sigmas.tolist())

    def sample(self, start: torch.Tensor, seed: int, correct: Correct, lasting: float) -> torch.Tensor:
        """`start` and the result hold both chains, in the VAE's scale. The noise is a stock batch of two's.

        lasting: the part of each correction that stays in the noisy latents, from 0 to 1.
        """
        start = comfy.sample.fix_empty_latent_channels(self._model, start)
        shift = _shift_of_x(self._schedule.sampler_name, lasting)
        guider = _PairGuider(self._model, self._chains, self._schedule.cfg, correct, shift)
        noise = comfy.sample.prepare_noise(start, seed)
        pair = guider.sample(noise, start, self._sampler, self._sigmas, callback=self._report, seed=seed)
        self._runs_done += 1
        return pair

    def _report(self, step: int, x0: torch.Tensor, noisy: torch.Tensor, steps: int) -> None:
        # The previewer shows only the first row of a batch, so put the chains side by side.
        side_by_side = torch.cat(x0.split(1), dim=-1)
        self._show(self._runs_done * steps + step, side_by_side, noisy, self._runs * steps)


def _shift_of_x(sampler_name: str, lasting: float) -> float:
    """How much of a correction to add to the sampler's noisy x.

    A sampler takes x - x0 for noise and keeps most of it, which would undo most of a correction. Moving x along leaves
    that noise as the model saw it, as in DDNM and in guided_separate.
    """
    if sampler_name in _SHOW_A_COPY_OF_X:
        return 0.0
    # The *_cfg_pp samplers read the noise from the uncorrected negative, so they already keep it all.
    return lasting - 1 if "cfg_pp" in sampler_name else lasting


class _PairGuider(comfy.samplers.CFGGuider):
    """Calls the host's CFG once for both rows: the *_cfg_pp samplers remember only its last call."""

    model_options: dict[str, Any]
    conds: dict[str, Any]

    def __init__(self, model: Any, chains: tuple[Chain, Chain], cfg: float, correct: Correct, shift: float) -> None:
        super().__init__(model)
        self._correct, self._shift = correct, shift
        self._chain_conds: list[dict[str, Any]] = []
        self.set_cfg(cfg if any(chain.negative for chain in chains) else 1.0)
        for row, chain in enumerate(chains):
            # A chain that is its own negative is left unguided, also by samplers that always ask for one.
            self.inner_set_conds(
                {f"positive_{row}": chain.positive, f"negative_{row}": chain.negative or chain.positive}
            )
        self.model_options = comfy.model_patcher.create_model_options_clone(self.model_options)
        comfy.patcher_extension.add_wrapper(
            comfy.patcher_extension.WrappersMP.CALC_COND_BATCH, self._by_row, self.model_options, is_model_options=True
        )

    def inner_sample(self, noise: torch.Tensor, start: torch.Tensor, device: Any, *args: Any, **kwargs: Any) -> Any:
        """Prepares each chain's prompts alone. Together, one's areas, ControlNet or GLIGEN would reach the other."""
        scaled = self.inner_model.process_latent_in(start)
        self._chain_conds = [
            comfy.samplers.process_conds(
                self.inner_model,
                noise[rows],
                {side: self.conds[f"{side}_{row}"] for side in _SIDES},
                device,
                scaled[rows],
                seed=self._seed,
            )
            for row, rows in enumerate(_ROWS)
        ]
        self._all_conds, self.conds = self.conds, {}
        try:
            return super().inner_sample(noise, start, device, *args, **kwargs)
        finally:
            self.conds = self._all_conds

    def sample(self, *args: Any, seed: int, **kwargs: Any) -> Any:
        self._seed = seed
        return super().sample(*args, seed=seed, **kwargs)

    def predict_noise(self, x: torch.Tensor, sigma: torch.Tensor, model_options: dict[str, Any], seed: int) -> Any:
        """Despite its name, this returns x0."""
        stop_if_cancelled()
        first = self._chain_conds[0]
        x0 = comfy.samplers.sampling_function(
            self.inner_model, x, sigma, first["negative"], first["positive"], self.cfg, model_options, seed
        )
        pair = self.inner_model.process_latent_out(x0)
        corrected = self._correct(pair, float(sigma[0]))
        if corrected is pair:
            return x0
        # On a small GPU, the VAE has just pushed the model out.
        comfy.sampler_helpers.prepare_sampling(self.model_patcher, x.shape, self._all_conds, self.model_options)
        corrected = self.inner_model.process_latent_in(corrected).to(x0)
        mix = self.inner_model.model_sampling.noise_scaling
        x += self._shift * mix(sigma[0], torch.zeros_like(x), corrected - x0)  # In place: x is the sampler's own.
        return corrected

    def _by_row(
        self, calculate: Any, model: Any, conds: list[Any], x: torch.Tensor, sigma: torch.Tensor, options: Any
    ) -> list[torch.Tensor]:
        """Swaps in chain b's prompts for its row. Patches that call the model again, such as PAG, pass here too."""
        first, second = self._chain_conds
        twins = {id(first[side]): second[side] for side in _SIDES}
        by_row = (conds, [twins.get(id(cond), cond) for cond in conds])
        results = [
            calculate(model, own, x[rows], sigma[rows], options) for own, rows in zip(by_row, _ROWS, strict=True)
        ]
        return [torch.cat(pair) for pair in zip(*results, strict=True)]
