"""STEM_report.json: what was assumed, and what came out."""

from typing import Any

from ..physics.density import Density
from ..separation.result import SeparationResult

REPORT_VERSION = 1
_HEADLINES = ("sum_error", "seed")


def build_report(density: Density, result: SeparationResult, seed: int | None = None) -> dict[str, Any]:
    """JSON values. The sum error is that of the layers before any finishing."""
    height, width = density.positive.shape[:2]
    found = result.diagnostics
    return {
        "format_version": REPORT_VERSION,
        "method": result.method,
        "seed": found.get("seed") if seed is None else seed,
        "second_exposure_found": result.second_exposure_found,
        "unreliable": result.unreliable,
        "stops": result.balance.stops,
        "gains": list(result.balance.gains),
        "scale": result.balance.scale,
        "sum_error": found.get("sum_error"),
        "width": width,
        "height": height,
        "assumed": {
            **density.assumed,
            "tone": {"contrast": float(density.tone.contrast), "shoulder": float(density.tone.shoulder)},
        },
        "diagnostics": {name: value for name, value in found.items() if name not in _HEADLINES},
    }
