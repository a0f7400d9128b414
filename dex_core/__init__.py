"""Take a double-exposed film frame apart into its two photographs.

Each name is imported on first use, so the physics needs numpy alone and nothing waits for torch.
"""

from importlib import import_module
from typing import Any

_PUBLIC = {
    "errors": ("DexError",),
    "files.read": ("read_marks", "read_mask", "read_scan"),
    "export.results": ("save_results",),
    "files.scan": ("Scan",),
    "film.densitometry": ("measure_density",),
    "film.options": ("FilmOptions",),
    "physics.balance": ("Balance",),
    "physics.confidence": ("TOE", "VALID", "SHOULDER", "confidence_mask"),
    "physics.density": ("Density",),
    "physics.gains": ("fit_gains",),
    "physics.measurement": ("Measurement",),
    "physics.projection": ("projection_step",),
    "physics.tone": ("ToneCurve",),
    "separation.result": ("SeparationResult",),
    "sampling.config": ("GuidedSamplingConfig",),
    "sampling.guided": ("guided_separate",),
    "separation.hints": ("Hints",),
    "separation.options": ("SeparationOptions",),
    "pipeline": ("generate_candidates", "separate"),
    "candidates.ranking": ("rank_candidates",),
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)
