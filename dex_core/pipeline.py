"""The whole way from a measured frame to its two photographs.

The steps are imported where they are used, so that reading the options does not wait for torch.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from .errors import DexError
from .physics.arrays import Picture
from .physics.density import Density
from .physics.gains import MAX_STOPS
from .progress import Progress
from .result import SeparationResult
from .sampling.config import GuidedSamplingConfig
from .separation.hints import Hints, Mask

METHODS = ("guided", "fast", "dip")


@dataclass(frozen=True, eq=False)
class SeparationOptions:
    method: str = "guided"
    hints: Hints = field(default_factory=Hints)
    single: Mask | None = None
    """Painted where only one exposure reached the film. Without it, a frame gap is looked for."""
    known: Picture | None = None
    """A clean copy of one of the photographs, which becomes layer a."""
    stops: float | None = None
    """How much stronger exposure a was than b, where that is known."""
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise DexError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}")
        if self.stops is not None and not (math.isfinite(self.stops) and abs(self.stops) <= MAX_STOPS):
            raise DexError(f"stops must be between {-MAX_STOPS:g} and {MAX_STOPS:g}, not {self.stops}")


def separate(
    density: Density, options: SeparationOptions | None = None, progress: Progress = None
) -> tuple[Density, SeparationResult]:
    """Both layers at scan size, and the frame with the tone curve under which they add up to it."""
    options = options or SeparationOptions()
    if options.known is not None:
        return _with_known_photo(density, options.known)
    from .separation.one_pass import estimate_tone

    density = estimate_tone(density, options.device)
    result = first_split(density, options)
    if result.diagnostics["second_exposure_found"] and options.method != "fast":
        result = _second_stage(density, result, options, progress)
    return density, finish_split(density, result, options.device, progress)


def first_split(density: Density, options: SeparationOptions) -> SeparationResult:
    """The one-pass split at working size, with any singly exposed part given whole to its own layer."""
    from .separation.one_pass import split_once
    from .separation.overlap import apply_band, band_from_mask, find_single_band

    marked = options.single is not None and bool(options.single.any())
    start = split_once(
        density, options.hints, options.stops, options.device, thorough=options.method == "guided", surely_double=marked
    )
    band = None if options.single is None else band_from_mask(density, start, options.single)
    band = band or find_single_band(density, start)
    return apply_band(density, start, band) if band else start


def finish_split(
    density: Density, result: SeparationResult, device: str = "cpu", progress: Progress = None
) -> SeparationResult:
    """From working size to scan size, holding to what the first split found."""
    from .separation.overlap import apply_band
    from .separation.scan_size import to_scan_size

    if not result.diagnostics.get("second_exposure_found", True):
        return result.as_single_photo(density.positive)
    if result.band:
        result = apply_band(density, result, result.band)
    return to_scan_size(density, result, device, progress)


def _second_stage(
    density: Density, start: SeparationResult, options: SeparationOptions, progress: Progress
) -> SeparationResult:
    if options.method == "dip":
        from .candidates.dip import DipConfig, split_with_dip
        from .candidates.ensemble import align_order

        config = DipConfig(seed=options.seed)
        result = split_with_dip(density, config, stops=options.stops, device=options.device, progress=progress)
        named_by_hints = start.diagnostics["hinted"] and options.stops is None
        return align_order(result, start) if named_by_hints else result
    from .separation.bundled_chains import refine

    return refine(density, start, GuidedSamplingConfig(seed=options.seed), options.device, progress, options.stops)


def _with_known_photo(density: Density, known: Picture) -> tuple[Density, SeparationResult]:
    from .known.subtraction import separate_known, tone_from_known

    density = tone_from_known(density, known)
    result = separate_known(density, known)
    layer_a, layer_b = np.copy(density.positive), np.copy(density.positive)
    layer_a[density.window.slices], layer_b[density.window.slices] = result.layers
    return density, replace(result, layer_a=layer_a, layer_b=layer_b)
