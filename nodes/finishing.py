"""Optional touches to the separated layers."""

from dataclasses import fields, replace
from typing import Any

from comfy_api.latest import io

from ..dex_core.separation.finishing import MOST_STOPS, TURNS, Finish
from .sockets import CATEGORY, Separation, advanced, layers_input, layers_outputs
from .tensors import to_image


def _layer_inputs(layer: str) -> list[io.Input]:
    def stops(name: str, tooltip: str) -> io.Input:
        return io.Float.Input(f"{name}_{layer}", default=0, min=-MOST_STOPS, max=MOST_STOPS, step=0.1, tooltip=tooltip)

    return [
        stops("exposure", f"Brightens layer {layer}, in stops. Highlights may clip."),
        io.Combo.Input(f"turn_{layer}", options=[str(turn) for turn in TURNS], tooltip="Degrees clockwise."),
        io.Boolean.Input(f"auto_white_balance_{layer}", default=False, tooltip="Makes the average colour neutral."),
        advanced(stops("warmth", "Stops of red over blue.")),
        advanced(stops("tint", "Stops of magenta over green.")),
    ]


def _finish_of(layer: str, settings: dict[str, Any]) -> Finish:
    values = {field.name: settings[f"{field.name}_{layer}"] for field in fields(Finish)}
    values["turn"] = int(values["turn"])
    return Finish(**values)


class DexFinishLayers(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DexFinishLayers",
            display_name="Finish Layers (dex)",
            category=CATEGORY,
            description="Swaps the layers, and sets each one's exposure, white balance and turn.",
            inputs=[
                layers_input(),
                io.Boolean.Input("swap", default=False, tooltip="Exchanges a and b, before the settings below."),
                *_layer_inputs("a"),
                *_layer_inputs("b"),
            ],
            outputs=layers_outputs(),
        )

    @classmethod
    def execute(cls, layers: Separation, swap: bool, **settings: Any) -> io.NodeOutput:
        result = layers.result.swapped() if swap else layers.result
        finished = replace(layers, result=result, finishes=(_finish_of("a", settings), _finish_of("b", settings)))
        return io.NodeOutput(*map(to_image, finished.finished_layers()), finished)
