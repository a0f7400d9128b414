"""The socket types that dex's nodes share. Their names are stored in users' workflows: never change them."""

from dataclasses import dataclass
from typing import Any, TypeVar

from comfy_api.latest import io

from ..dex_core.export.results import UNFINISHED
from ..dex_core.physics.arrays import Picture
from ..dex_core.physics.balance import Balance
from ..dex_core.physics.density import Density
from ..dex_core.separation.finishing import Finish, finish
from ..dex_core.separation.frame import Frame
from ..dex_core.separation.result import SeparationResult

CATEGORY = "dex"

DensitySocket = io.Custom("DEX_DENSITY")
"""Carries a `Frame`."""
ConfidenceSocket = io.Custom("DEX_CONFIDENCE")
"""Carries the result of `confidence_mask`: a uint8 array like `density.picture`."""
GainsSocket = io.Custom("DEX_GAINS")
"""Carries `Gains`."""
SplitSocket = io.Custom("DEX_SPLIT")
"""Carries a `Split`."""
LayersSocket = io.Custom("DEX_LAYERS")
"""Carries a `Separation`."""


@dataclass(frozen=True)
class Gains:
    balance: Balance
    fixed: bool = False
    """True where the user gave the balance in stops, so that no later node may fit it again."""


@dataclass(frozen=True, eq=False)
class Split:
    """A result at working size, which covers the photograph inside any border, with the frame that it came from."""

    frame: Frame
    result: SeparationResult
    fixed_stops: bool = False


@dataclass(frozen=True, eq=False)
class Separation:
    """A result at scan size, which covers `density.positive`."""

    density: Density
    result: SeparationResult
    finishes: tuple[Finish, Finish] = UNFINISHED
    """Applied on saving. `result` stays as it was, so that it can still be checked against the scan."""

    def finished_layers(self) -> list[Picture]:
        return [finish(*pair, self.density.tone) for pair in zip(self.result.layers, self.finishes, strict=True)]


AnyInput = TypeVar("AnyInput", bound=io.Input)


def advanced(widget: AnyInput) -> AnyInput:
    """Marks a rare setting. ComfyUI 0.3 refuses the `advanced` keyword, but passes this on."""
    widget.extra_dict = {**widget.extra_dict, "advanced": True}
    return widget


def density_input() -> io.Input:
    return DensitySocket.Input("density", tooltip="The frame, from Load Density.")


def confidence_input() -> io.Input:
    return ConfidenceSocket.Input("confidence", tooltip="Where the scan measures the light, from Confidence Mask.")


def gains_input() -> io.Input:
    return GainsSocket.Input("gains", tooltip="How strong each exposure was, from Fit Gains or the dual sampler.")


def layer_inputs() -> list[io.Input]:
    tooltip = "A guess at photograph {}, at any size. It covers the photograph inside any border."
    return [io.Image.Input(f"layer_{layer}", tooltip=tooltip.format(layer)) for layer in "ab"]


def split_outputs() -> list[io.Output]:
    return [
        output(io.Image, "layer_a", "The stronger photograph, or the one that your hints call a, at working size."),
        output(io.Image, "layer_b", "The other photograph, at working size."),
        output(GainsSocket, "gains", "How strong each exposure was."),
        output(SplitSocket, "split", "Both layers, with what was found and the map of what was guessed."),
    ]


def layers_input() -> io.Input:
    return LayersSocket.Input("layers", tooltip="Both layers at scan size, such as Exposure Projection gives.")


def layers_outputs() -> list[io.Output]:
    return [
        output(io.Image, "layer_a", "The stronger photograph, or the one that your hints call a, at scan size."),
        output(io.Image, "layer_b", "The other photograph, at scan size."),
        output(LayersSocket, "layers", "Both, with all that the report needs: for Finish Layers and Save Layers."),
    ]


def output(kind: Any, name: str, tooltip: str, is_list: bool = False) -> io.Output:
    """An output with no id of its own, because ComfyUI 0.3 refuses one that an input also has."""
    return kind.Output(display_name=name, tooltip=tooltip, is_output_list=is_list)
