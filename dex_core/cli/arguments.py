"""The options of `dex separate`. Nothing here imports torch, so that --help answers at once."""

import argparse
from pathlib import Path

from ..files.scan import ENCODINGS
from ..files.write import FORMATS
from ..film.options import BORDERS, COLOURS, SCAN_TYPES
from ..pipeline import METHODS, SeparationOptions
from ..separation.finishing import TURNS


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
    commands.add_parser("curves", help="list the film curves that --curve knows by name")
    return parser


def _add_files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("files").add_argument
    add("scans", nargs="*", type=Path, metavar="SCAN", help="a scan, or a folder of scans")
    add("--example", action="store_true", help="separate the bundled example")
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="the folder for the results")
    add("--format", choices=FORMATS, default="png", help="of the layers; PNG and TIFF have 16 bits (default: png)")
    add("--overwrite", action="store_true", help="replace earlier results")


def _add_separation(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("separation", "A MASK is white where painted, in the scan's shape.").add_argument
    add(
        "--method",
        choices=METHODS,
        default=SeparationOptions.method,
        help="fast is one pass of a network, guided refines that by diffusion, "
        "and dip is a slow untrained baseline (default: %(default)s)",
    )
    add("--stops", type=float, metavar="N", help="how much stronger exposure a was than b (default: estimated)")
    add("--hint-a", type=Path, metavar="MASK", help="marks on things that belong to photo a")
    add("--hint-b", type=Path, metavar="MASK", help="marks on things that belong to photo b")
    add("--single", type=Path, metavar="MASK", help="the part of the frame that was exposed only once")
    add("--known", type=Path, metavar="PHOTO", help="a clean copy of one photo, which becomes layer a")
    add("--seed", type=_seed, default=0, metavar="N", help="the same seed gives the same pictures (default: 0)")
    add("--device", default="cpu", help="cpu, cuda, cuda:1, mps... (default: cpu)")


def _add_film(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("film", "Each overrides an assumption, and is automatic by default.").add_argument
    add("--scan-type", choices=SCAN_TYPES, default="auto", help="slides, prints and lab scans are positives")
    add(
        "--curve",
        default="auto",
        metavar="{auto,srgb,STOCK,FILE}",
        help="srgb: light adds in the file's own linear values; STOCK: see `dex curves`; FILE: a JSON film profile",
    )
    add("--encoding", choices=("auto", *ENCODINGS), default="auto", help="of the file's values; overrides its profile")
    add("--film-base", default="", metavar="R,G,B", help="unexposed film as the file holds it, 0 to 1; or one value")
    add("--crop", default="", metavar="L,T,R,B", help="the frame to take, in pixels or in fractions of the scan")
    add("--border", choices=BORDERS, default="auto", help="none: the photo fills the whole scan")
    add("--colour", choices=COLOURS, default="auto", help="grey: black-and-white film, whatever its tint")


def _add_finishing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("finishing", "Applied last, to the layers as saved.").add_argument
    add("--swap", action="store_true", help="save layer a as b, and b as a")
    for side in "ab":
        for name, meaning in (("exposure", "brighter"), ("warmth", "more red than blue"), ("tint", "more magenta")):
            add(f"--{name}-{side}", type=float, default=0.0, metavar="STOPS", help=meaning)
        add(f"--auto-white-balance-{side}", action="store_true", help="make the average colour neutral")
        add(f"--turn-{side}", type=int, choices=TURNS, default=0, help="degrees clockwise")


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**63:
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 to 2^63 - 1, not {text!r}")
    return int(text)
