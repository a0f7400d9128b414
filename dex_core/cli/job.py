"""What `dex separate` does to each scan."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DexError
from ..export.record import Record, fingerprint
from ..export.results import ResultPaths, save_results
from ..files.read import check_mask, fits, read_mask, read_scan
from ..files.write import encoder
from ..film.densitometry import measure_density
from ..film.options import FilmOptions, parse_numbers
from ..film.profiles import load_profile
from ..physics.density import Density
from ..resizing import Size
from ..separation.finishing import Finish
from ..separation.hints import Hints, mask_on_picture
from ..separation.options import SeparationOptions
from .arguments import default_options, flag

_MASKS = ("hint_a", "hint_b", "single")
_NOT_SETTINGS = ("command", "scans", "example", "output", "overwrite", "device")


class Job:
    """Checks the options and reads the files that all scans share, so that a mistake in them is reported once."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.film = film_options(arguments)
        encoder(arguments.format)
        check_device(arguments.device)
        self.finishes = _finish(arguments, "a"), _finish(arguments, "b")
        self.masks = {name: read_mask(path) for name in _MASKS if (path := getattr(arguments, name))}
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
        self.settings = chosen | {name: fingerprint(path) for name, path in files.items()}
        """All that decides the results, apart from the scan, as JSON values."""

    def check_roll(self, scans: Sequence[Path]) -> None:
        if self.masks and len(scans) > 1:
            raise DexError(
                f"{flag(next(iter(self.masks)))} marks one frame, but there are {len(scans)} scans; "
                "name only the scan that the mask was painted on"
            )

    def has_options_of(self, earlier: Record) -> bool:
        """An option that an earlier dex did not have counts as left at its default."""
        recorded = default_options() | earlier.section("options")
        return bool(earlier.section("options")) and all(recorded[name] == self.settings[name] for name in self.settings)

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
        density, scan_size = measure_density(scan, self.film), scan.pixels.shape[:2]
        del scan  # A negative's pixels are as large as a layer.
        masks = {name: self._mask_on_frame(name, scan_size, density) for name in self.masks}
        for name, mask in masks.items():
            if self.masks[name].any() and not mask_on_picture(mask, density, (1, 1)).any():
                raise DexError(f"{getattr(arguments, name)}: every mark lies in the border or outside the crop")
        hints = Hints(masks.get("hint_a"), masks.get("hint_b"))
        options = replace(self.options, hints=hints, single=masks.get("single"))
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

    def _mask_on_frame(self, name: str, scan_size: Size, density: Density) -> np.ndarray:
        """With a crop, a mask covers the whole scan, unless it has the crop's very size or only the crop's shape."""
        mask, frame_size = self.masks[name], density.positive.shape[:2]
        if mask.shape == frame_size or (fits(mask, frame_size) and not fits(mask, scan_size)):
            return mask
        check_mask(mask, scan_size, str(getattr(self.arguments, name)))
        if "crop" not in density.assumed:
            return mask
        edges = np.reshape(density.assumed["crop"], (2, 2)) * np.divide(mask.shape, scan_size)[::-1]
        (left, top), (right, bottom) = np.floor(edges[0]).astype(int), np.ceil(edges[1]).astype(int)
        return mask[top:bottom, left:right]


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
