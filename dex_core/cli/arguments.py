"""The options of `dex`. Nothing here imports torch, so that --help answers at once."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..files.scan import ENCODINGS
from ..files.write import FORMATS
from ..film.options import BORDERS, COLOURS, SCAN_TYPES
from ..separation.finishing import TURNS
from ..separation.options import METHODS, SeparationOptions

_SPELLINGS = {"tif": "tiff", "jpeg": "jpg", "gray": "grey", "color": "colour"}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("dex", description="Take a double-exposed film frame apart into its two photos.")
    commands = parser.add_subparsers(dest="command", required=True)
    separate = commands.add_parser(
        "separate",
        help="separate scans",
        usage="%(prog)s SCAN... -o DIR [options]",
        description="For each scan, write STEM_a.png and STEM_b.png (the two photos), STEM_check.jpg (their sum "
        "beside the scan, and a map of what was guessed) and STEM_report.json (what was assumed).",
    )
    for add_group in (_add_files, _add_separation, _add_film, _add_finishing):
        add_group(separate)
    find = commands.add_parser(
        "find",
        help="rank scans by how likely they are double exposures",
        usage="%(prog)s SCAN... [-o DIR] [options]",
        description="Write find_check.jpg (a contact sheet) and find_report.json, the likeliest frames first.",
    )
    find.add_argument("scans", nargs="+", type=Path, metavar="SCAN", help="a scan, or a folder of scans")
    find.add_argument("-o", "--output", type=Path, default=Path(), metavar="DIR", help="default: the current folder")
    find.add_argument("--overwrite", action="store_true", help="replace an earlier ranking")
    _add_device(find.add_argument)
    _add_film(find)
    commands.add_parser("curves", help="list the film curves that --curve knows by name")
    return parser


def default_options() -> dict[str, Any]:
    return vars(build_parser().parse_args(["separate", "--output", "."]))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _add_files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("files").add_argument
    add("scans", nargs="*", type=Path, metavar="SCAN", help="a scan, or a folder of scans")
    add("--example", action="store_true", help="separate the bundled example")
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="the folder for the results")
    add(
        "--format",
        type=_word,
        choices=FORMATS,
        default="png",
        help="of the layers; PNG (the default) and TIFF have 16 bits",
    )
    add("--overwrite", action="store_true", help="replace each scan's own earlier results")


def _add_separation(parser: argparse.ArgumentParser) -> None:
    about = (
        "Marks and masks belong to one scan. Paint them over a copy of it, on a plain ground or on a transparent "
        "layer, at any size. STEM.marks.png beside a scan is taken as its --marks."
    )
    add = parser.add_argument_group("separation", about).add_argument
    add(
        "--method",
        type=_word,
        choices=METHODS,
        default=SeparationOptions.method,
        help="fast is the network's first look, guided goes on from it with two chains, "
        "and dip is a slow untrained baseline (default: %(default)s)",
    )
    add("--split", action="store_true", help="split a frame even if it looks like a single photo")
    add("--stops", type=float, metavar="N", help="how much stronger exposure a was than b (default: estimated)")
    add("--marks", action=_OneFile, type=Path, metavar="FILE", help="red on what belongs to photo a, and blue on b")
    add("--hint-a", action=_OneFile, type=Path, metavar="MASK", help="marks on things that belong to photo a")
    add("--hint-b", action=_OneFile, type=Path, metavar="MASK", help="marks on things that belong to photo b")
    add("--single", action=_OneFile, type=Path, metavar="MASK", help="the part of the frame that was exposed only once")
    add("--known", action=_OneFile, type=Path, metavar="PHOTO", help="a clean copy of one photo, which becomes layer a")
    add("--seed", type=_seed, default=0, metavar="N", help="the same seed gives the same pictures (default: 0)")
    _add_device(add)


def _add_device(add: Callable[..., object]) -> None:
    add("--device", type=str.lower, default="cpu", help="cpu, cuda, cuda:1, mps... (default: cpu)")


def _add_film(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("film", "Each overrides an assumption, and is automatic by default.").add_argument
    add(
        "--scan-type", type=_word, choices=SCAN_TYPES, default="auto", help="slides, prints and lab scans are positives"
    )
    add(
        "--curve",
        type=_curve,
        default="auto",
        metavar="{auto,srgb,STOCK,FILE}",
        help="srgb: light adds in the file's own linear values; STOCK: see `dex curves`; FILE: a JSON film profile",
    )
    add(
        "--encoding",
        type=_word,
        choices=("auto", *ENCODINGS),
        default="auto",
        help="of the file's values; overrides its profile",
    )
    add("--film-base", default="", metavar="R,G,B", help="unexposed film as the file holds it, 0 to 1; or one value")
    add("--crop", default="", metavar="L,T,R,B", help="the frame to take, in pixels or in fractions of the scan")
    add("--border", type=_word, choices=BORDERS, default="auto", help="none: the photo fills the whole scan")
    add(
        "--colour",
        "--color",
        type=_word,
        choices=COLOURS,
        default="auto",
        help="grey: black-and-white film, whatever its tint",
    )


def _add_finishing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("finishing", "Applied last, to the layers as saved.").add_argument
    add("--swap", action="store_true", help="save layer a as b, and b as a")
    for side in "ab":
        for name, meaning in (("exposure", "brighter"), ("warmth", "more red than blue"), ("tint", "more magenta")):
            add(f"--{name}-{side}", type=float, default=0.0, metavar="STOPS", help=meaning)
        add(f"--auto-white-balance-{side}", action="store_true", help="make the average colour neutral")
        add(f"--turn-{side}", type=int, choices=TURNS, default=0, help="degrees clockwise")


class _OneFile(argparse.Action):
    """argparse would keep the last of several, and drop the others without a word."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            raise argparse.ArgumentError(self, "takes one file, but was given twice")
        setattr(namespace, self.dest, values)


def _word(text: str) -> str:
    return _SPELLINGS.get(text.lower(), text.lower())


def _curve(text: str) -> str:
    """Anything else may be a file, whose case matters."""
    return text.lower() if text.lower() in ("auto", "srgb") else text


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**63:
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 to 2^63 - 1, not {text!r}")
    return int(text)
