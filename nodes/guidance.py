"""The inputs through which users tell a separation what they know."""

from typing import Any

import numpy as np
import torch
from comfy_api.latest import io
from numpy.typing import NDArray

from ..dex_core.errors import DexError
from ..dex_core.files.read import check_mask
from ..dex_core.physics.density import Density
from ..dex_core.physics.gains import MAX_STOPS
from ..dex_core.separation.hints import Hints
from .tensors import to_mask


def hint_inputs() -> list[io.Input]:
    tooltip = "A few marks on things that belong to photograph {}, from Paint Mask. Loose strokes will do."
    return [io.Mask.Input(f"hint_{layer}", optional=True, tooltip=tooltip.format(layer)) for layer in "ab"]


def single_exposure_input() -> io.Input:
    return io.Mask.Input(
        "single_exposure", optional=True, tooltip="Where only one frame exposed the film, if dex misses that itself."
    )


def stops_input() -> io.Input:
    return io.String.Input(
        "stops",
        default="auto",
        tooltip="Stops by which a was exposed more than b, such as 1.5. auto estimates it.",
    )


def split_anyway_input() -> io.Input:
    return io.Boolean.Input(
        "split_anyway", default=False, optional=True, tooltip="Splits a frame even if it looks like a single photo."
    )


def seed_input() -> io.Input:
    return io.Int.Input(
        "seed", default=0, min=0, max=2**63 - 1, control_after_generate=True, tooltip="One seed gives one result."
    )


def known_input(optional: bool) -> io.Input:
    return io.Image.Input(
        "known",
        optional=optional,
        tooltip="A clean copy of one photograph. It may be shifted, a little scaled or turned, or exposed differently.",
    )


def parse_stops(typed: Any) -> float | None:
    if str(typed).strip().lower() in ("", "auto"):
        return None
    try:
        if abs(stops := float(str(typed).replace(",", "."))) <= MAX_STOPS:
            return stops
    except ValueError:
        pass
    raise DexError(f"stops: must be auto or a number from -{MAX_STOPS:g} to {MAX_STOPS:g}, not {typed!r}")


def mask_on(density: Density, mask: torch.Tensor | None, name: str) -> NDArray[np.float32] | None:
    painted = to_mask(mask, name)
    if painted is not None:
        check_mask(painted, density.positive.shape[:2], name)
    return painted


def hints_on(density: Density, hint_a: torch.Tensor | None, hint_b: torch.Tensor | None) -> Hints:
    return Hints(mask_on(density, hint_a, "hint_a"), mask_on(density, hint_b, "hint_b"))
