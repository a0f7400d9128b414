"""DualKSamplerProjected: two chains on one model, corrected towards the measured sum as they go."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from comfy_api.latest import io

from ..dex_core.candidates.ensemble import COMBINES, combine_runs
from ..dex_core.errors import DexError
from ..dex_core.physics.balance import Balance
from ..dex_core.physics.density import Density
from ..dex_core.physics.measurement import Measurement
from ..dex_core.resizing import resize, size_with_area
from ..dex_core.sampling.codec import as_batch
from ..dex_core.sampling.config import CHOICES, GuidedSamplingConfig
from ..dex_core.sampling.correction import PairCorrector
from ..dex_core.sampling.guided import sampled_result, share_per_pass
from ..dex_core.separation.frame import Frame
from ..dex_core.separation.result import SeparationResult, settled
from . import host
from .bundled_prior import DEFAULT_SCHEDULE
from .confidence import measurement_at
from .guidance import seed_input
from .sockets import (
    CATEGORY,
    Gains,
    GainsSocket,
    Split,
    SplitSocket,
    advanced,
    confidence_input,
    density_input,
    gains_input,
    output,
)
from .tensors import to_image, to_picture

_MOST_LCM_STEPS = 24
"""lcm starts each step afresh from x0, so every correction lasts whole."""
_FAST_STRIDE = 2
"""A tiny VAE makes corrections cheap enough to double."""


class DualKSamplerProjected(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DualKSamplerProjected",
            display_name="Dual KSampler (Projected)",
            category=CATEGORY,
            description="Samples both photographs at once, and keeps their light adding up to the scan.",
            inputs=[*_sockets(), *_widgets()],
            outputs=[
                output(
                    io.Image, "layer_a", "Photograph a, at working size. Exposure Projection takes it to scan size."
                ),
                output(io.Image, "layer_b", "Photograph b, at working size."),
                output(GainsSocket, "gains", "The balance, fitted again while sampling unless you fixed it."),
                output(SplitSocket, "split", "Both layers, with what was found and the map of what was guessed."),
                output(io.Latent, "latent_a", "Chain a's last latent: one for each run."),
                output(io.Latent, "latent_b", "Chain b's last latent: one for each run."),
            ],
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        vae: Any,
        positive_a: Any,
        positive_b: Any,
        density: Frame,
        confidence: np.ndarray,
        gains: Gains,
        seed: int,
        runs: int,
        combine: str,
        preset: str,
        mode: str,
        stride: int,
        resolution: int,
        negative: Any = None,
        negative_b: Any = None,
        start_a: torch.Tensor | None = None,
        start_b: torch.Tensor | None = None,
        split: Split | None = None,
        fast_vae: Any = None,
        **schedule: Any,
    ) -> io.NodeOutput:
        if schedule["sampler_name"] == "lcm" and schedule["steps"] > _MOST_LCM_STEPS and mode != "off":
            raise DexError(f"lcm drifts into false colours beyond {_MOST_LCM_STEPS} steps: use euler_ancestral")
        codec = host.VaeCodec(vae, model, "vae")
        step_codec = codec if fast_vae is None else host.VaeCodec(fast_vae, model, "fast_vae")
        if fast_vae is not None and preset == "default":
            stride = stride or _FAST_STRIDE
        config = _config(preset, mode, stride, gains.fixed, in_pixels=codec.is_pixels)
        area = resolution**2 or host.native_area(model)
        size = size_with_area(density.density.size, area, max(16, 2 * codec.stride)) if area else density.working.size
        measurement = measurement_at(density, confidence, size)
        start = _start(density.at(size), gains.balance, split, start_a, start_b)
        start_latents = codec.encode(torch.from_numpy(as_batch(start.layers)))
        if start.is_single_photo:
            return _outputs(density, start, gains, [start_latents])  # Sampling would only invent a second photo.

        chains = host.Chain(positive_a, negative), host.Chain(positive_b, negative_b or negative)
        sampler = host.PairSampler(model, chains, host.Schedule(**schedule), runs)
        latents, results = [], []
        for run in range(runs):
            correct = PairCorrector(measurement, start.balance, step_codec, sampler.sigmas, config)
            corrections = sum(correct.strength_at(step) > 0 for step in range(len(sampler.sigmas) - 1))
            latents.append(sampler.sample(start_latents, seed + run, correct, share_per_pass(max(1, corrections))))
            results.append(_result(latents[-1], codec, measurement, correct, schedule["steps"]))

        result = results[0] if runs == 1 else combine_runs(results, measurement, combine, reference=start)
        result = replace(result, diagnostics=result.diagnostics | {"seed": seed})
        return _outputs(density, result.continuing(start), gains, latents)


def _outputs(density: Frame, result: SeparationResult, gains: Gains, latents: list[torch.Tensor]) -> io.NodeOutput:
    return io.NodeOutput(
        *map(to_image, result.layers),
        Gains(result.balance, gains.fixed),
        Split(density, result),
        *({"samples": chain.cpu()} for chain in torch.stack(latents, 1)),
    )


def _config(preset: str, mode: str, stride: int, fixed_gains: bool, in_pixels: bool) -> GuidedSamplingConfig:
    changes: dict[str, Any] = {"strength": 0.0} if mode == "off" else {"mode": mode}
    if stride:
        changes["stride"] = stride
    if fixed_gains:
        changes["refit_every"] = 0
    return GuidedSamplingConfig.preset("checkpoint" if preset == "default" and not in_pixels else preset, **changes)


def _start(
    density: Density,
    balance: Balance,
    split: Split | None,
    start_a: torch.Tensor | None,
    start_b: torch.Tensor | None,
) -> SeparationResult:
    """Each chain starts from its own image, or else from its layer of the split, or else from the scan."""
    scan = density.picture
    start = split.result if split else SeparationResult(scan, scan, balance, "scan", "scan")
    layer_a, layer_b = (
        resize(layer if image is None else to_picture(image, name, scan.shape[-1]), density.size)
        for layer, image, name in zip(start.layers, (start_a, start_b), ("start_a", "start_b"), strict=True)
    )
    return start.with_layers((layer_a, layer_b), balance)


def _result(
    latents: torch.Tensor, codec: host.VaeCodec, measurement: Measurement, correct: PairCorrector, steps: int
) -> SeparationResult:
    channels = measurement.total.shape[-1]
    layer_a, layer_b = (to_picture(row, "the model's result", channels) for row in codec.decode(latents).split(1))
    result = sampled_result((layer_a, layer_b), correct.balance, measurement, correct, steps)
    # Decoding has broken the sum again.
    return settled(result, measurement, from_vae=not codec.is_pixels) if correct.config.strength else result


def _sockets() -> list[io.Input]:
    start = "The picture that chain {} starts from: the photograph without its border, at any size."
    return [
        io.Model.Input("model", tooltip="The bundled prior or your own checkpoint. Both chains share it."),
        io.Vae.Input("vae", tooltip="The model's VAE."),
        io.Conditioning.Input("positive_a", tooltip="What photograph a shows."),
        io.Conditioning.Input("positive_b", tooltip="What photograph b shows."),
        density_input(),
        confidence_input(),
        gains_input(),
        io.Conditioning.Input("negative", optional=True, tooltip="What neither shows. Without it, cfg has no effect."),
        io.Conditioning.Input(
            "negative_b", optional=True, tooltip="Replaces negative for chain b, as a ControlNet on one chain needs."
        ),
        io.Image.Input("start_a", optional=True, tooltip=start.format("a")),
        io.Image.Input("start_b", optional=True, tooltip=start.format("b")),
        SplitSocket.Input(
            "split",
            optional=True,
            tooltip="The first split. Its findings are passed on, and its layers stand in for missing start images.",
        ),
        io.Vae.Input(
            "fast_vae",
            optional=True,
            tooltip="A tiny VAE such as TAESD, which makes each correction cheap. The result still comes from vae.",
        ),
    ]


def _widgets() -> list[io.Input]:
    """Workflows store these by position: only ever append."""
    default = DEFAULT_SCHEDULE
    return [
        seed_input(),
        io.Int.Input(
            "steps", min=1, max=500, default=default.steps,
            tooltip="Denoising steps. The default suits the bundled prior; try 20 to 30 with a checkpoint.",
        ),
        io.Float.Input(
            "cfg", min=0.0, max=30.0, step=0.1, default=default.cfg,
            tooltip="How hard the prompts steer. Leave it at 1 for the bundled prior and Flux; try 5 for SD and SDXL.",
        ),
        io.Combo.Input(
            "sampler_name", options=host.SAMPLERS, default=default.sampler_name,
            tooltip="Any of ComfyUI's. Those that add fresh noise, such as euler_ancestral, take up corrections best.",
        ),
        io.Combo.Input(
            "scheduler", options=host.SCHEDULERS, default=default.scheduler,
            tooltip="How the noise falls from step to step.",
        ),
        io.Float.Input(
            "denoise", min=0.01, max=1.0, step=0.01, default=default.denoise,
            tooltip="How far the chains may stray from their start. More can remove more ghost, and invents more.",
        ),
        io.Int.Input(
            "runs", min=1, max=16, default=1,
            tooltip="Seeds to sample, counting up from seed. Where they disagree becomes the map of what was guessed.",
        ),
        *map(advanced, [
            io.Combo.Input(
                "combine", options=list(COMBINES), default="average",
                tooltip="With several runs: average evens out their guesses, best keeps the one that ranks highest.",
            ),
            io.Combo.Input(
                "preset", options=["default", "wp9"], default="default",
                tooltip="default corrects every colour channel at full strength; wp9 only luminance, on a rising ramp.",
            ),
            io.Combo.Input(
                "mode", options=[*CHOICES["mode"], "off"], default="projection",
                tooltip="gradient steers through the VAE's decoder and needs more memory. off uncouples the chains.",
            ),
            io.Int.Input(
                "stride", min=0, max=50, default=0,
                tooltip="Correct at every Nth step. Lower keeps closer to the scan and costs more. 0 is automatic.",
            ),
            io.Int.Input(
                "resolution", min=0, max=2048, step=16, default=0,
                tooltip="Work on as many pixels as a square of this side, in the scan's aspect. 0 is the model's own.",
            ),
        ]),
    ]  # fmt: skip
