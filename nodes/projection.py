"""From two guesses to two layers that add up to the scan."""

import numpy as np
import torch
from comfy_api.latest import io

from ..dex_core.errors import DexError
from ..dex_core.export.check_sheet import recombine
from ..dex_core.physics.arrays import strips
from ..dex_core.physics.density import Density
from ..dex_core.pipeline import at_own_size, to_scan_size
from ..dex_core.separation.frame import Frame
from ..dex_core.separation.result import SeparationResult
from .display import show_check
from .host import networks, progress_bar
from .sockets import (
    CATEGORY,
    Gains,
    GainsSocket,
    Separation,
    Split,
    SplitSocket,
    density_input,
    gains_input,
    layer_inputs,
    layers_outputs,
    output,
)
from .tensors import to_image, to_layers


class ExposureProjection(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ExposureProjection",
            display_name="Exposure Projection (dex)",
            category=CATEGORY,
            description="Moves two guesses onto the scan, at its size and with its detail, so that they add up to it.",
            is_output_node=True,
            inputs=[
                density_input(),
                *layer_inputs(),
                gains_input(),
                SplitSocket.Input(
                    "split", optional=True, tooltip="What earlier nodes found, such as the map of what was guessed."
                ),
                io.Combo.Input(
                    "size",
                    options=["scan", "input"],
                    tooltip="scan for the result. input keeps the guesses' size, to feed another sampler.",
                ),
            ],
            outputs=[
                *layers_outputs(),
                output(GainsSocket, "gains", "The balance under which these layers add up to the scan."),
                output(io.Image, "sum", "Both layers exposed onto one frame again. It should look like the scan."),
                output(io.Image, "residual", "How far the sum is from the scan. Black is exact."),
            ],
        )

    @classmethod
    def execute(
        cls,
        density: Frame,
        layer_a: torch.Tensor,
        layer_b: torch.Tensor,
        gains: Gains,
        size: str,
        split: Split | None = None,
    ) -> io.NodeOutput:
        layers = to_layers(layer_a, layer_b, density.working)
        guess = SeparationResult(*layers, gains.balance, "projection", "projection")
        if split is not None:
            if split.frame.density.window != density.density.window:
                raise DexError("split: was made from another frame than density")
            guess = split.result.with_layers(layers, gains.balance)
        if size == "scan":
            scan, result = density.density, to_scan_size(density, guess, networks(), progress_bar())
        else:
            scan, result = at_own_size(density, guess)
        return io.NodeOutput(
            *map(to_image, result.layers),
            Separation(scan, result),
            Gains(result.balance, gains.fixed),
            *_sum_and_residual(scan, result),
            ui=show_check(scan, result),
        )


def _sum_and_residual(density: Density, result: SeparationResult) -> tuple[torch.Tensor, ...]:
    total, residual = images = np.empty((2, *density.positive.shape[:2], 3), np.float32)
    for rows in strips(total):
        total[rows] = recombine(density, result, (result.layer_a[rows], result.layer_b[rows]))
        residual[rows] = np.abs(total[rows] - density.positive[rows])
    return torch.from_numpy(images).split(1)
