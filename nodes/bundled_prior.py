"""DexBundledPrior: the separator as a diffusion model, on the sockets that a checkpoint would fill."""

import math
from functools import cache
from typing import Any

from comfy_api.latest import io

from ..dex_core.networks.chains import SIGMA_MAX, prompts
from ..dex_core.networks.loading import read_separator
from ..dex_core.sampling.config import GuidedSamplingConfig
from . import host
from .sockets import CATEGORY, Split, SplitSocket, output


def _schedule_like(config: GuidedSamplingConfig) -> host.Schedule:
    """KSampler's widgets for the noise levels of `dex separate`. Denoise keeps the tail of a longer schedule."""
    stretch = math.log(SIGMA_MAX / config.end_sigma) / math.log(config.start_sigma / config.end_sigma)
    whole_schedule = round(1 + (config.steps - 1) * stretch)
    denoise = math.floor(100 * config.steps / whole_schedule) / 100
    return host.Schedule(config.steps, 1.0, "euler_ancestral", "exponential", denoise)


DEFAULT_SCHEDULE = _schedule_like(GuidedSamplingConfig.preset("separator"))


@cache
def _model_and_vae() -> tuple[Any, Any]:
    return host.as_model(read_separator().requires_grad_(False)), host.pixel_vae()


class DexBundledPrior(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DexBundledPrior",
            display_name="Bundled Prior (dex)",
            category=CATEGORY,
            description="The network that comes with dex, as a diffusion model. It needs no download, prompt or GPU.",
            inputs=[SplitSocket.Input("split", tooltip="The first split. It and the scan are this model's prompt.")],
            outputs=[
                output(io.Model, "model", "For the dual sampler, at cfg 1."),
                output(io.Vae, "vae", "Passes pixels through unchanged: this model has no latent space."),
                output(io.Conditioning, "positive_a", "The scan and the split, as chain a sees them."),
                output(io.Conditioning, "positive_b", "The scan and the split, as chain b sees them."),
            ],
        )

    @classmethod
    def execute(cls, split: Split) -> io.NodeOutput:
        start = split.result
        told = prompts(
            split.frame.at(start.layer_a.shape[:2]), start, start.balance.stops if split.fixed_stops else None
        )
        return io.NodeOutput(*_model_and_vae(), *map(host.as_conditioning, told.split(1)))
