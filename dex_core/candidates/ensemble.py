"""Several runs on one frame. Where they disagree, they guessed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import DexError
from ..physics.arrays import Picture
from ..physics.balance import Balance
from ..physics.detail import blur
from ..physics.measurement import Measurement
from ..resizing import resize
from ..separation.order import align_order
from ..separation.result import SeparationResult, settled
from .ranking import score_candidate

COMBINES = ("average", "best")


def combine_runs(
    results: Sequence[SeparationResult],
    measurement: Measurement,
    combine: str = "average",
    reference: SeparationResult | None = None,
) -> SeparationResult:
    """One result that sums to the scan, with `guessed` from the runs' disagreement.

    reference: the runs' common start. It sets the order, and adds its own `guessed`, since they share its mistakes.
    """
    if combine not in COMBINES:
        raise DexError(f"combine must be one of {', '.join(COMBINES)}, not {combine!r}")
    if not results:
        raise DexError("at least one run is needed")
    # A start that is the scan twice over has no order to give.
    ordered = reference is not None and not np.array_equal(*reference.layers)
    leader = reference if reference is not None and ordered else results[0]
    runs = [align_order(result, leader) for result in results]
    pairs = np.array([run.layers for run in runs])

    if combine == "best":
        chosen = max(runs, key=lambda run: score_candidate(run, measurement))
    else:
        balance = Balance.from_weights(*np.mean([run.balance.weights for run in runs], 0).tolist())
        chosen = replace(
            runs[0].with_layers(pairs.mean(0), balance), candidate_id=f"{runs[0].candidate_id}_x{len(runs)}"
        )
    diagnostics = chosen.diagnostics | {"runs": len(runs), "combine": combine}
    guessed = _guessed(pairs, reference.guessed if reference else None)
    return settled(replace(chosen, diagnostics=diagnostics, guessed=guessed), measurement)


def _guessed(pairs: Picture, shared: Picture | None) -> Picture | None:
    """`pairs` is runs x 2 x H x W x C."""
    if len(pairs) == 1:
        return shared
    # A few runs give a noisy variance, so neighbours pool theirs.
    variance = blur(pairs.var(0, ddof=1).mean((0, -1))[..., None], 8)
    if shared is not None:
        variance = variance + resize(shared, variance.shape[:2]) ** 2
    return np.sqrt(variance)
