"""Nothing says which photograph an answer calls a, so answers are put in one order before they are compared."""

from ..physics.measurement import Pair
from ..resizing import resize
from .result import SeparationResult


def is_swapped(layers: Pair, reference: Pair) -> bool:
    """Whether `layers` is nearer to `reference` in the other order, however bright each layer is. Sizes must agree."""
    ours, theirs = layers[0] - layers[1], reference[0] - reference[1]
    return bool(((ours - ours.mean()) * (theirs - theirs.mean())).sum() < 0)


def align_order(result: SeparationResult, reference: SeparationResult) -> SeparationResult:
    """`result`, with its layers in the order of `reference`, which may have another size."""
    size = result.layer_a.shape[:2]
    swapped = is_swapped(result.layers, (resize(reference.layer_a, size), resize(reference.layer_b, size)))
    return result.swapped() if swapped else result
