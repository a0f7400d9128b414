"""From two guesses to two layers that add up to the scan."""

from dataclasses import replace

import numpy as np
import torch
from comfy_api.latest import io

from ..dex_core.errors import DexError
from ..dex_core.export.check_sheet import recombine
from ..dex_core.physics.arrays import strips
from ..dex_core.physics.density import Density, Window
from ..dex_core.physics.measurement import Measurement
from ..dex_core.physics.projection import finish_pair
from ..dex_core.pipeline import finish_split
from ..dex_core.result import SeparationResult
from .display import show_check
from .host import compute_device, progress_bar
from .sockets import (
    CATEGORY,
    Gains,
    GainsSocket,
    Separation,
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
        density: Density,
        layer_a: torch.Tensor,
        layer_b: torch.Tensor,
        gains: Gains,
        size: str,
        split: Separation | None = None,
    ) -> io.NodeOutput:
        layers = to_layers(layer_a, layer_b, density)
        guess = SeparationResult(*layers, gains.balance, "projection", "projection")
        if split is not None:
            if split.density.window != density.window:
                raise DexError("split: was made from another frame than density")
            guess = replace(split.result, layer_a=layers[0], layer_b=layers[1], balance=gains.balance)
        if size == "scan":
            result = finish_split(density, guess, compute_device(), progress_bar())
        else:
            density, result = _project_at_own_size(density, guess)
        return io.NodeOutput(
            *map(to_image, result.layers),
            Separation(density, result),
            Gains(result.balance, gains.fixed),
            *_sum_and_residual(density, result),
            ui=show_check(density, result),
        )


def _sum_and_residual(density: Density, result: SeparationResult) -> tuple[torch.Tensor, ...]:
    total, residual = images = np.empty((2, *density.positive.shape[:2], 3), np.float32)
    for rows in strips(total):
        total[rows] = recombine(density, result, (result.layer_a[rows], result.layer_b[rows]))
        residual[rows] = np.abs(total[rows] - density.positive[rows])
    return torch.from_numpy(images).split(1)


def _project_at_own_size(density: Density, guess: SeparationResult) -> tuple[Density, SeparationResult]:
    size = guess.layer_a.shape[:2]
    density = replace(density, positive=density.picture_at(size), window=Window(0, 0, *size))
    measurement = Measurement.of(density)
    layers, balance = finish_pair(guess.layers, measurement, guess.balance, from_vae=True)
    diagnostics = guess.diagnostics | {"sum_error": measurement.sum_error(layers, balance)}
    return density, replace(guess, layer_a=layers[0], layer_b=layers[1], balance=balance, diagnostics=diagnostics)
