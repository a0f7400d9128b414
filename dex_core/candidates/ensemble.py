"""Several runs on one frame. Nothing says which photograph a run calls a, and where runs disagree, they guessed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import DexError
from ..physics.arrays import Picture
from ..physics.balance import Balance
from ..physics.detail import blur
from ..physics.measurement import Measurement, Pair
from ..physics.projection import finish_pair
from ..resizing import resize
from ..result import SeparationResult
from .ranking import score_candidate

COMBINES = ("average", "best")


def is_swapped(layers: Pair, reference: Pair) -> bool:
    """Whether `layers` is nearer to `reference` in the other order, however bright each layer is. Sizes must agree."""
    ours, theirs = layers[0] - layers[1], reference[0] - reference[1]
    return bool(((ours - ours.mean()) * (theirs - theirs.mean())).sum() < 0)


def align_order(result: SeparationResult, reference: SeparationResult) -> SeparationResult:
    """`result`, with its layers in the order of `reference`, which may have another size."""
    size = result.layer_a.shape[:2]
    swapped = is_swapped(result.layers, (resize(reference.layer_a, size), resize(reference.layer_b, size)))
    return result.swapped() if swapped else result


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
        layers, balance = chosen.layers, chosen.balance
    else:
        chosen = replace(runs[0], candidate_id=f"{runs[0].candidate_id}_x{len(runs)}")
        layers = tuple(pairs.mean(0))
        balance = Balance.from_weights(*np.mean([run.balance.weights for run in runs], 0).tolist())
    layers, balance = finish_pair(layers, measurement, balance)

    findings = {"sum_error": measurement.sum_error(layers, balance), "runs": len(runs), "combine": combine}
    guessed = _guessed(pairs, reference.guessed if reference else None)
    return SeparationResult(
        *layers, balance, chosen.method, chosen.candidate_id, chosen.diagnostics | findings, guessed
    )


def _guessed(pairs: Picture, shared: Picture | None) -> Picture | None:
    """`pairs` is runs x 2 x H x W x C."""
    if len(pairs) == 1:
        return shared
    # A few runs give a noisy variance, so neighbours pool theirs.
    variance = blur(pairs.var(0, ddof=1).mean((0, -1))[..., None], 8)
    if shared is not None:
        variance = variance + resize(shared, variance.shape[:2]) ** 2
    return np.sqrt(variance)
