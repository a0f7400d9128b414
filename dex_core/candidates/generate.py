"""Every way of separating one frame, side by side, for `rank_candidates` to choose from."""

from dataclasses import replace

from ..physics.density import Density
from ..pipeline import SeparationOptions, first_split
from ..progress import Progress
from ..result import SeparationResult
from ..sampling.config import GuidedSamplingConfig
from ..separation.hints import Hints
from .ensemble import align_order
from .heuristic import split_heuristically


def generate_candidates(
    density: Density,
    *,
    include_guided: bool = False,
    include_dip: bool = False,
    hints: Hints | None = None,
    stops: float | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: Progress = None,
    guided_config: GuidedSamplingConfig | None = None,
    dip_steps: int | None = None,
) -> list[SeparationResult]:
    """The heuristic and the one-pass split, and the slow methods if asked for, each at its own working size.

    All are in the order of the one-pass split, which follows the hints. `progress` starts anew for each slow method.
    A frame with no second exposure gives the two chains nothing to do, so it gets no guided candidate.
    """
    from ..separation import bundled_chains  # These import torch.
    from . import dip

    first = first_split(density, SeparationOptions(hints=hints or Hints(), stops=stops, device=device))
    candidates = [split_heuristically(density, stops), first]
    if include_guided and first.diagnostics["second_exposure_found"]:
        config = replace(guided_config or GuidedSamplingConfig(), seed=seed)
        candidates.append(bundled_chains.refine(density, first, config, device, progress, stops))
    if include_dip:
        dip_config = dip.DipConfig(dip_steps or dip.DipConfig.steps, seed)
        candidates.append(dip.split_with_dip(density, dip_config, stops=stops, device=device, progress=progress))
    # A balance that the user gave already says which layer is which.
    return candidates if stops else [align_order(candidate, first) for candidate in candidates]
