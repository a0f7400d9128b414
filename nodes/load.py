"""From a scan, or any image, to the frame that the other nodes work on."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from comfy_api.latest import io

from ..dex_core.errors import DexError
from ..dex_core.examples import EXAMPLE_SCAN, KNOWN_PHOTO
from ..dex_core.files.read import SCAN_SUFFIXES, read_scan
from ..dex_core.files.scan import ENCODINGS, Encoding, Scan
from ..dex_core.film.densitometry import measure_density
from ..dex_core.film.options import BORDERS, COLOURS, SCAN_TYPES, FilmOptions, parse_numbers
from ..dex_core.film.profiles import curve_names
from ..dex_core.physics.density import Density
from ..dex_core.pipeline import look_at
from .display import describe_assumptions, show
from .folders import fingerprint, input_file, input_names
from .host import networks
from .sockets import CATEGORY, DensitySocket, advanced, output
from .tensors import to_image, to_picture

_EXAMPLES = {"dex example": EXAMPLE_SCAN, "dex example, known photo": KNOWN_PHOTO}
"""Without extensions, so that no listed file can share their names."""
_PROFILE_SUFFIX = ".json"


def scan_inputs() -> list[io.Input]:
    """Which scan to read, and how."""
    return [
        io.Combo.Input(
            "scan",
            options=[*_EXAMPLES, *input_names(SCAN_SUFFIXES)],
            upload=io.UploadType.image,
            tooltip="JPEG, PNG, WebP, TIFF, DNG or raw. Copy files over 100 MB into the input folder, then press R.",
        ),
        io.Image.Input("image", optional=True, tooltip="Used in place of the file when connected."),
        _choice("scan_type", SCAN_TYPES, "Lab scans, prints and slides are positives. Set it if auto gets it wrong."),
        _choice(
            "curve",
            ("auto", "srgb", *curve_names(), *input_names([_PROFILE_SUFFIX])),
            "How light became the scan's values. auto estimates it, and srgb suits a digital mix. "
            "For a negative, name its film, or a JSON profile in the input folder.",
        ),
        _text("crop", "One frame of a strip: left, top, right, bottom, in pixels or fractions. Blank keeps all."),
        advanced(_text("film_base", "Unexposed film as the file holds it, 0 to 1: red, green, blue. Blank finds it.")),
        advanced(_choice("encoding", ("auto", *ENCODINGS), "Overrides the file's colour profile, if that is wrong.")),
        advanced(_choice("border", BORDERS, "auto keeps holders and sprocket holes out. none uses the whole scan.")),
        advanced(_choice("colour", COLOURS, "grey takes a tinted black-and-white scan as grey.")),
    ]


def _choice(name: str, options: tuple[str, ...], tooltip: str) -> io.Input:
    return io.Combo.Input(name, options=list(options), default="auto", optional=True, tooltip=tooltip)


def _text(name: str, tooltip: str) -> io.Input:
    return io.String.Input(name, default="", optional=True, tooltip=tooltip)


def load_density(
    scan: str,
    image: torch.Tensor | None = None,
    curve: str = "auto",
    crop: str = "",
    film_base: str = "",
    encoding: Any = "auto",
    **choices: str,
) -> Density:
    """Takes the values of `scan_inputs`."""
    options = FilmOptions(
        curve=curve if _is_built_in(curve) else str(input_file(curve)),
        crop=parse_numbers(crop, "crop"),
        film_base=parse_numbers(film_base, "film base"),
        **choices,
    )
    override = None if encoding == "auto" else encoding
    decoded = read_scan(_scan_file(scan), override) if image is None else _image_as_scan(image, override)
    density = measure_density(decoded, options)
    return replace(density, assumed={"scan": Path(decoded.name).name, **density.assumed})


def _is_built_in(curve: str) -> bool:
    return curve in ("auto", "srgb", *curve_names())


def _scan_file(scan: str) -> Path:
    return _EXAMPLES.get(scan) or input_file(scan)


def _image_as_scan(image: torch.Tensor, encoding: Encoding | None) -> Scan:
    picture = to_picture(image, "image")
    # An IMAGE is always float, but one from an 8-bit file should separate as that file does.
    levels = picture[::7, ::7] * 255
    bit_depth = 8 if np.abs(levels - levels.round()).max() < 1e-3 else 16
    return Scan.from_array(picture, "image", encoding or "srgb", bit_depth)


class ReadsScan(io.ComfyNode):
    """A node with `scan_inputs`. It refuses a missing file before the run starts, and reads a changed one again."""

    @classmethod
    def validate_inputs(cls, scan: str | None, image: Any = "not connected") -> bool | str:
        # Before the run, a connected input is None.
        try:
            if scan is not None and image is not None:
                _scan_file(scan)
        except DexError as error:
            return str(error)
        return True

    @classmethod
    def fingerprint_inputs(cls, scan: str | None, curve: str | None = "auto", **others: Any) -> Any:
        uses_file = "image" not in others
        if curve is None or (uses_file and scan is None):
            return float("nan")  # Another node names the file, so it may have changed. NaN equals nothing.
        files = [_scan_file(scan)] if scan and uses_file else []
        return [fingerprint(file) for file in (files if _is_built_in(curve) else [*files, input_file(curve)])]


class LoadDensity(ReadsScan):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="LoadDensity",
            display_name="Load Density (dex)",
            category=CATEGORY,
            description="Reads a film scan, turns it into a positive, and works out how much light exposed it.",
            is_output_node=True,
            inputs=scan_inputs(),
            outputs=[
                output(DensitySocket, "density", "The frame, for the other dex nodes."),
                output(io.Image, "positive", "The scan as a positive, at full size."),
            ],
        )

    @classmethod
    def execute(cls, **settings: Any) -> io.NodeOutput:
        frame = look_at(load_density(**settings), networks())
        shown = show(frame.density.positive, text=describe_assumptions(frame.density))
        return io.NodeOutput(frame, to_image(frame.density.positive), ui=shown)
