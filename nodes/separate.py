"""The nodes that run the whole pipeline, as `dex separate` does."""

from typing import Any

import torch
from comfy_api.latest import io

from ..dex_core.physics.density import Density
from ..dex_core.pipeline import separate
from ..dex_core.separation.frame import Frame
from ..dex_core.separation.options import METHODS, SeparationOptions
from .display import describe_assumptions, show_check
from .guidance import (
    hint_inputs,
    hints_on,
    known_input,
    mask_on,
    parse_stops,
    seed_input,
    single_exposure_input,
    split_anyway_input,
    stops_input,
)
from .host import networks, progress_bar
from .load import ReadsScan, load_density, scan_inputs
from .sockets import CATEGORY, Separation, density_input, layers_outputs
from .tensors import to_image, to_picture


def _run(density: Density, known: torch.Tensor | None, **options: Any) -> io.NodeOutput:
    copy = None if known is None else to_picture(known, "known")
    chosen = SeparationOptions(known=copy, **options)
    density, result = separate(density, chosen, progress_bar(), networks())
    shown = show_check(density, result, describe_assumptions(density))
    return io.NodeOutput(*map(to_image, result.layers), Separation(density, result), ui=shown)


class DexSeparate(ReadsScan):
    @classmethod
    def define_schema(cls) -> io.Schema:
        scan, *film_options = scan_inputs()
        return io.Schema(
            node_id="DexSeparate",
            display_name="Separate This Frame (dex)",
            category=CATEGORY,
            description="Takes a double-exposed scan apart into its two photographs, in one node.",
            is_output_node=True,
            inputs=[
                scan,
                io.Combo.Input(
                    "method",
                    options=list(METHODS),
                    default=SeparationOptions().method,
                    tooltip="fast is the first look. guided goes on from it with two chains. dip is a slow baseline.",
                ),
                stops_input(),
                seed_input(),
                *film_options,
                *hint_inputs(),
                single_exposure_input(),
                known_input(optional=True),
                split_anyway_input(),
            ],
            outputs=layers_outputs(),
        )

    @classmethod
    def execute(
        cls,
        method: str,
        stops: str,
        seed: int,
        hint_a: torch.Tensor | None = None,
        hint_b: torch.Tensor | None = None,
        single_exposure: torch.Tensor | None = None,
        known: torch.Tensor | None = None,
        split_anyway: bool = False,
        **scan_settings: Any,
    ) -> io.NodeOutput:
        density = load_density(**scan_settings)
        hints, single = hints_on(density, hint_a, hint_b), mask_on(density, single_exposure, "single_exposure")
        told = {"hints": hints, "single": single, "stops": parse_stops(stops), "split": split_anyway}
        return _run(density, known, method=method, seed=seed, **told)


class DexKnownLayer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DexKnownLayer",
            display_name="Known Layer (dex)",
            category=CATEGORY,
            description="Aligns a clean copy of one photograph, takes it away, and returns the other as layer b.",
            is_output_node=True,
            inputs=[density_input(), known_input(optional=False)],
            outputs=layers_outputs(),
        )

    @classmethod
    def execute(cls, density: Frame, known: torch.Tensor) -> io.NodeOutput:
        return _run(density.density, known)
