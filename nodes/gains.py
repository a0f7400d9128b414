"""How strong each exposure was."""

import numpy as np
import torch
from comfy_api.latest import io

from ..dex_core.physics.balance import Balance
from ..dex_core.physics.gains import MAX_STOPS, fit_gains
from ..dex_core.resizing import resize, size_with_area
from ..dex_core.separation.frame import Frame
from .confidence import measurement_at
from .display import describe_balance, show
from .guidance import parse_stops, stops_input
from .sockets import CATEGORY, Gains, GainsSocket, confidence_input, density_input, layer_inputs, output
from .tensors import to_layers

_MOST_PIXELS = 512**2  # Two numbers need no more.


class FitGains(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FitGains",
            display_name="Fit Gains (dex)",
            category=CATEGORY,
            description="Finds how strongly each of two pictures must be exposed for their light to make the scan.",
            is_output_node=True,
            inputs=[
                density_input(),
                confidence_input(),
                *layer_inputs(),
                stops_input(),
                GainsSocket.Input(
                    "gains", optional=True, tooltip="A balance to start from. Stops that you fixed earlier stay fixed."
                ),
            ],
            outputs=[
                output(GainsSocket, "gains", "The balance, for the dual sampler or Exposure Projection."),
                output(io.Float, "stops", "How many stops stronger exposure a was than b."),
            ],
        )

    @classmethod
    def execute(
        cls,
        density: Frame,
        confidence: np.ndarray,
        layer_a: torch.Tensor,
        layer_b: torch.Tensor,
        stops: str,
        gains: Gains | None = None,
    ) -> io.NodeOutput:
        gains = gains or Gains(Balance())
        fixed = parse_stops(stops)
        if fixed is None and gains.fixed:
            fixed = gains.balance.stops
        layers = to_layers(layer_a, layer_b, density.working)
        size = min(layers[0].shape[:2], size_with_area(layers[0].shape[:2], _MOST_PIXELS, 1))
        measured = measurement_at(density, confidence, size)
        lights = measured.lights((resize(layers[0], size), resize(layers[1], size)))
        allowed = (-MAX_STOPS, MAX_STOPS) if fixed is None else (fixed, fixed)
        balance = fit_gains(*lights, measured.total, measured.mask, gains.balance, stops_range=allowed)
        text = describe_balance(balance) + ("" if fixed is None else " Fixed by you.")
        return io.NodeOutput(Gains(balance, fixed is not None), balance.stops, ui=show(text=text))
