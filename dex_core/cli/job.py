"""What `dex separate` does to each scan."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..errors import DexError
from ..export.record import Record, fingerprint
from ..export.results import ResultPaths, save_results
from ..files.marks.names import marks_beside
from ..files.read import read_marks, read_mask, read_scan
from ..files.scan import Scan
from ..files.write import encoder
from ..film.densitometry import measure_density
from ..film.options import FilmOptions, parse_numbers
from ..film.profiles import load_profile
from ..physics.density import Density
from ..separation.finishing import Finish
from ..separation.hints import Hints, Mask, is_painted, mask_on_picture
from ..separation.options import SeparationOptions
from .arguments import default_options, flag

_MASKS = ("marks", "hint_a", "hint_b", "single")
_NOT_SETTINGS = ("command", "scans", "example", "output", "overwrite", "device")


class Job:
    """Checks the options and reads the files that all scans share, so that a mistake in them is reported once."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.film = film_options(arguments)
        encoder(arguments.format)
        check_device(arguments.device)
        self.finishes = _finish(arguments, "a"), _finish(arguments, "b")
        self.masks = [name for name in _MASKS if getattr(arguments, name)]
        if arguments.marks and (arguments.hint_a or arguments.hint_b):
            raise DexError("--marks holds the hints for both photos, so leave out --hint-a and --hint-b")
        self.options = SeparationOptions(
            method=arguments.method,
            known=read_scan(arguments.known).to_srgb() if arguments.known else None,
            stops=arguments.stops,
            seed=arguments.seed,
            device=arguments.device,
            split=arguments.split,
        )

        chosen = {name: value for name, value in vars(arguments).items() if name not in _NOT_SETTINGS}
        if Path(arguments.curve).is_file():
            chosen["curve"] = Path(arguments.curve)
        files = {name: value for name, value in chosen.items() if isinstance(value, Path)}
        self.files = list(files.values())
        for path in self.files:
            if not path.is_file():
                raise DexError(f"{path}: {'is a folder' if path.is_dir() else 'no such file or directory'}")
        self.settings = chosen | {name: fingerprint(path) for name, path in files.items()}
        """All that decides the results, apart from the scan and the marks beside it, as JSON values."""

    def check_roll(self, scans: Sequence[Path]) -> None:
        if self.masks and len(scans) > 1:
            raise DexError(
                f"{flag(self.masks[0])} marks one frame, but there are {len(scans)} scans; "
                "name only the scan that the mask was painted on"
            )

    def marks_of(self, scan: Path) -> Path | None:
        """What the command says of the two photos counts before a file beside the scan."""
        arguments = self.arguments
        if arguments.marks or arguments.hint_a or arguments.hint_b or arguments.known:
            return arguments.marks
        return marks_beside(scan)

    def settings_for(self, scan: Path) -> dict[str, Any]:
        marks = self.marks_of(scan)
        return self.settings | {"marks": fingerprint(marks) if marks else None}

    def run(
        self,
        path: Path,
        stem: str,
        notes: dict[str, Any],
        replaced: Record | None,
        progress: Callable[[int, int], None],
    ) -> ResultPaths:
        from ..pipeline import separate  # It imports torch, which --help and a finished roll need not wait for.

        arguments = self.arguments
        scan = read_scan(path, None if arguments.encoding == "auto" else arguments.encoding)
        density = measure_density(scan, self.film)
        options = self._with_marks(self.marks_of(path), scan, density)
        del scan  # A negative's pixels are as large as a layer.
        density, result = separate(density, options, progress)
        return save_results(
            arguments.output,
            stem,
            density,
            result.swapped() if arguments.swap else result,
            seed=arguments.seed,
            picture_format=arguments.format,
            finishes=self.finishes,
            overwrite=replaced or False,
            notes=notes,
        )

    def _with_marks(self, marks: Path | None, scan: Scan, density: Density) -> SeparationOptions:
        def mask(path: Path | None) -> Mask | None:
            painted = read_mask(path, scan, density) if path else None
            _check_on_picture(path, [painted], density)
            return painted

        arguments = self.arguments
        hints = read_marks(marks, scan, density) if marks else Hints(mask(arguments.hint_a), mask(arguments.hint_b))
        if marks:
            _check_on_picture(marks, [hints.a, hints.b], density)
        return replace(self.options, hints=hints, single=mask(arguments.single))


def changed_options(settings: dict[str, Any], earlier: Record) -> list[str]:
    """An option that an earlier dex did not have counts as left at its default."""
    recorded = default_options() | earlier.section("options")
    return [name for name in settings if not earlier.section("options") or recorded[name] != settings[name]]


def _check_on_picture(path: Path | None, masks: Sequence[Mask | None], density: Density) -> None:
    painted = [mask for mask in masks if is_painted(mask)]
    if painted and not any(mask_on_picture(mask, density, (1, 1)).any() for mask in painted):
        raise DexError(f"{path}: every mark lies in the border")


def film_options(arguments: Namespace) -> FilmOptions:
    film = FilmOptions(
        arguments.scan_type,
        arguments.curve,
        parse_numbers(arguments.film_base, "film base"),
        parse_numbers(arguments.crop, "crop"),
        arguments.border,
        arguments.colour,
    )
    if arguments.curve not in ("auto", "srgb"):
        load_profile(arguments.curve)
    return film


def _finish(arguments: Namespace, side: str) -> Finish:
    return Finish(**{field.name: getattr(arguments, f"{field.name}_{side}") for field in fields(Finish)})


def check_device(device: str) -> None:
    if device == "cpu":
        return
    import torch

    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise DexError(f"the device {device!r} cannot be used: {str(error).splitlines()[0]}") from error
