"""The first split, and the ranked candidates that can take its place."""

import numpy as np
import torch
from comfy_api.latest import io

from ..dex_core.candidates.ranking import rank_candidates
from ..dex_core.errors import DexError
from ..dex_core.physics.arrays import Picture
from ..dex_core.pipeline import first_split, generate_candidates
from ..dex_core.resizing import resize
from ..dex_core.separation.frame import Frame
from ..dex_core.separation.options import SeparationOptions
from ..dex_core.separation.result import SeparationResult
from .display import describe_result, show
from .guidance import (
    hint_inputs,
    hints_on,
    mask_on,
    parse_stops,
    seed_input,
    single_exposure_input,
    split_anyway_input,
    stops_input,
)
from .host import networks, progress_bar
from .sockets import CATEGORY, Gains, Split, SplitSocket, density_input, output, split_outputs
from .tensors import to_image


def _side_by_side(result: SeparationResult) -> Picture:
    return np.hstack(result.layers)


def _split_values(split: Split) -> tuple[object, ...]:
    """For `split_outputs`."""
    return *map(to_image, split.result.layers), Gains(split.result.balance, split.fixed_stops), split


class DexSplit(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DexSplit",
            display_name="Split (dex)",
            category=CATEGORY,
            description="Splits the frame with the bundled network, following any hints that you paint.",
            is_output_node=True,
            inputs=[density_input(), *hint_inputs(), single_exposure_input(), stops_input(), split_anyway_input()],
            outputs=split_outputs(),
        )

    @classmethod
    def execute(
        cls,
        density: Frame,
        stops: str,
        hint_a: torch.Tensor | None = None,
        hint_b: torch.Tensor | None = None,
        single_exposure: torch.Tensor | None = None,
        split_anyway: bool = False,
    ) -> io.NodeOutput:
        options = SeparationOptions(
            hints=hints_on(density.density, hint_a, hint_b),
            single=mask_on(density.density, single_exposure, "single_exposure"),
            stops=parse_stops(stops),
            split=split_anyway,
        )
        result = first_split(density, options, networks())
        split = Split(density, result, fixed_stops=options.stops is not None)
        return io.NodeOutput(*_split_values(split), ui=show(_side_by_side(result), text=describe_result(result)))


class DexCandidates(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DexCandidates",
            display_name="Candidates (dex)",
            category=CATEGORY,
            description="Separates the frame in several ways, and ranks the results without knowing the truth.",
            is_output_node=True,
            inputs=[
                density_input(),
                *hint_inputs(),
                io.Boolean.Input("include_guided", default=False, tooltip="Adds the two chains, which are slower."),
                io.Boolean.Input("include_dip", default=False, tooltip="Adds a Deep Image Prior: minutes on a CPU."),
                stops_input(),
                seed_input(),
                io.Int.Input(
                    "readings",
                    default=1,
                    min=1,
                    max=12,
                    optional=True,
                    tooltip="With include_guided: how many readings of the frame to offer, each from its own seed.",
                ),
                split_anyway_input(),
            ],
            outputs=[
                output(io.Image, "layer_a", "Each candidate's layer a, best first.", is_list=True),
                output(io.Image, "layer_b", "Each candidate's layer b, best first.", is_list=True),
                output(SplitSocket, "ranked", "The candidates, best first, for Pick Candidate.", is_list=True),
            ],
        )

    @classmethod
    def execute(
        cls,
        density: Frame,
        include_guided: bool,
        include_dip: bool,
        stops: str,
        seed: int,
        hint_a: torch.Tensor | None = None,
        hint_b: torch.Tensor | None = None,
        readings: int = 1,
        split_anyway: bool = False,
    ) -> io.NodeOutput:
        fixed = parse_stops(stops)
        candidates = generate_candidates(
            density,
            include_guided=include_guided,
            include_dip=include_dip,
            hints=hints_on(density.density, hint_a, hint_b),
            stops=fixed,
            seed=seed,
            split=split_anyway,
            readings=readings,
            networks=networks(),
            progress=progress_bar(),
        )
        ranked = rank_candidates(candidates, density.reduced)
        row_size = _side_by_side(ranked[0]).shape[:2]
        sheet = np.vstack([resize(_side_by_side(result), row_size) for result in ranked])
        lines = (
            f"{rank}. {each.candidate_id}: score {each.diagnostics['score']:.2f}" for rank, each in enumerate(ranked, 1)
        )
        return io.NodeOutput(
            [to_image(result.layer_a) for result in ranked],
            [to_image(result.layer_b) for result in ranked],
            [Split(density, result, fixed_stops=fixed is not None) for result in ranked],
            ui=show(sheet, text="\n".join(lines)),
        )


class DexPickCandidate(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DexPickCandidate",
            display_name="Pick Candidate (dex)",
            category=CATEGORY,
            description="Takes one of the ranked candidates.",
            is_input_list=True,
            inputs=[
                SplitSocket.Input("ranked", tooltip="From Candidates."),
                io.Int.Input("rank", default=1, min=1, max=16, tooltip="1 is the best."),
            ],
            outputs=split_outputs(),
        )

    @classmethod
    def execute(cls, ranked: list[Split], rank: list[int]) -> io.NodeOutput:
        if not 1 <= rank[0] <= len(ranked):
            raise DexError(f"rank: is {rank[0]}, but the candidates run from 1 to {len(ranked)}")
        return io.NodeOutput(*_split_values(ranked[rank[0] - 1]))
