"""How well each method separates double exposures whose answer is known.

    python -m benchmarks.quality PHOTOS -o DIR

PHOTOS is a folder of photos to mix, or a folder of ready cases: cases.json, scans/, truth/ and hints/.
DIR gets quality.md, sheet.png, and scores.json with every case. Each is renewed after every case.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dex_core import pipeline
from dex_core.candidates.dip import DipConfig
from dex_core.candidates.ensemble import combine_runs
from dex_core.candidates.heuristic import split_heuristically
from dex_core.candidates.ranking import rank_candidates
from dex_core.errors import DexError
from dex_core.film.densitometry import measure_density
from dex_core.film.options import FilmOptions
from dex_core.networks import WEIGHTS
from dex_core.networks.loading import Networks
from dex_core.physics.measurement import Measurement
from dex_core.sampling.config import GuidedSamplingConfig
from dex_core.separation.frame import Frame
from dex_core.separation.hints import Hints
from dex_core.separation.options import SeparationOptions
from dex_core.separation.result import SeparationResult

from .cases import TIERS, Case, load_cases
from .metrics import guessed_ratio, score_pair, sum_error
from .perceptual import Lpips
from .quality_tables import TITLES, Record, contact_sheet, markdown

FORMAT_VERSION = 1
METHODS = [method for method in TITLES if method != "scan"]
_HINTED = ("hinted", "one_pass_hinted")
_RANKED = ("heuristic", "dip", "one_pass", "warm_start", "sampled", "guided")
_USUAL = ["heuristic", "dip", "one_pass", "warm_start", "guided", "hinted"]


def separations(
    case: Case, frame: Frame, networks: Networks, methods: list[str], args: argparse.Namespace
) -> Iterator[tuple[str, SeparationResult]]:
    """Each method's result at its working size. What several start from is worked out once."""
    plain, marked = (SeparationOptions(hints=hints, seed=args.seed) for hints in (Hints(), Hints(*case.hints)))

    def chains(preset: str) -> SeparationResult:
        start, config = result_of("warm_start"), GuidedSamplingConfig.preset(preset)
        return pipeline.run_chains(frame, start, plain, networks, config=config)

    def mean() -> SeparationResult:
        runs = [result_of("guided"), result_of("sampled")]
        return runs[0] if runs[0].is_single_photo else combine_runs(runs, Measurement.of(frame.working))

    ways: dict[str, Callable[[], SeparationResult]] = {
        "heuristic": lambda: split_heuristically(frame.working),
        "dip": lambda: pipeline.run_dip(frame, result_of("one_pass"), plain, networks, steps=args.dip_steps),
        "one_pass": lambda: pipeline.split_frame(frame, replace(plain, method="fast"), networks),
        "warm_start": lambda: pipeline.first_split(frame, plain, networks),
        "wp9": lambda: chains("wp9"),
        "guided": lambda: chains("separator"),
        "sampled": lambda: chains("noisy"),
        "mean": mean,
        "hinted": lambda: pipeline.split_frame(frame, marked, networks),
        "one_pass_hinted": lambda: pipeline.split_frame(frame, replace(marked, method="fast"), networks),
    }

    @cache
    def result_of(method: str) -> SeparationResult:
        return ways[method]()

    return ((method, result_of(method)) for method in methods)


def run_case(
    case: Case, networks: Networks, methods: list[str], args: argparse.Namespace, lpips: Lpips | None
) -> tuple[Record, dict[str, Any]]:
    """The case's scores, and its pictures for the contact sheet."""
    frame = pipeline.look_at(measure_density(case.scan, FilmOptions(curve=args.curve)), networks)
    density, twice = frame.density, (case.mixture, case.mixture)
    scores = {"scan": score_pair(twice, case.truth, case.stops, lpips=lpips) | {"stops_error": case.stops}}
    pictures: dict[str, Any] = {TITLES["scan"]: twice, "truth": case.truth}
    candidates = []
    for method, working in separations(case, frame, networks, methods, args):
        result = pipeline.to_scan_size(frame, working, networks)
        score = score_pair(result.layers, case.truth, case.stops, method in _HINTED, lpips)
        result = result.swapped() if score["swapped"] else result
        score["stops_error"] = abs(result.balance.stops - case.stops)
        score["sum_error"] = sum_error(result.layers, density.positive, density.tone)
        if result.guessed is not None:
            inside = [[picture[density.window.slices] for picture in pair] for pair in (result.layers, case.truth)]
            score["guessed_ratio"] = guessed_ratio(result.guessed, *inside)
        scores[method], pictures[TITLES[method]] = score, result.layers
        if method in _RANKED:
            candidates.append(replace(working, candidate_id=method))
    for score in scores.values():
        score["db_over_scan"] = score["psnr"] - scores["scan"]["psnr"]
    record = {"name": case.name, "stops": case.stops, "assumed": density.assumed, "methods": scores}
    if len(candidates) > 1:
        record["ranking"] = judge_ranking(candidates, frame, scores)
    return record, pictures


def judge_ranking(candidates: list[SeparationResult], frame: Frame, scores: dict[str, Any]) -> dict[str, Any]:
    order = [candidate.candidate_id for candidate in rank_candidates(candidates, frame.working)]
    decibels = [scores[method]["psnr"] for method in order]
    clear = [above > below for above, below in combinations(decibels, 2) if abs(above - below) > 0.5]
    return {"order": order, "regret_db": max(decibels) - decibels[0], "pairs": len(clear), "pairs_right": sum(clear)}


def parse_arguments(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=_USUAL)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--size", type=int, default=256, help="side of the cases that are mixed here")
    parser.add_argument("--tier", choices=TIERS, default="clean", help="film of the cases that are mixed here")
    parser.add_argument("--curve", default="auto", help="as for dex separate")
    parser.add_argument("--dip-count", type=int, default=10, help="DIP is slow, so it runs on this many cases")
    parser.add_argument("--dip-steps", type=int, default=DipConfig.steps)
    parser.add_argument("--sheet-count", type=int, default=8, help="cases on the contact sheet")
    parser.add_argument("--no-lpips", action="store_true", help="skip LPIPS, which downloads 550 MB")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help="a folder of them, such as a training run's")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--overwrite", action="store_true")
    return parser.parse_args(arguments)


def run(args: argparse.Namespace) -> str:
    table_path, sheet_path, scores_path = (args.output / name for name in ("quality.md", "sheet.png", "scores.json"))
    if not args.overwrite and any(path.exists() for path in (table_path, sheet_path, scores_path)):
        raise DexError(f"{args.output} already holds results; give --overwrite or another folder")
    args.output.mkdir(parents=True, exist_ok=True)
    networks = Networks(args.weights).to(args.device)
    lpips = None if args.no_lpips else Lpips(args.device)
    settings = {
        key: value for key, value in vars(args).items() if key not in ("photos", "output", "overwrite", "weights")
    }
    records: list[Record] = []
    shown, table = [], ""
    cases = load_cases(args.photos, args.count, args.size, args.tier, args.seed)
    for index, case in enumerate(tqdm(cases, total=args.count, unit="case", disable=None)):
        methods = [name for name in METHODS if name in args.methods and (name != "dip" or index < args.dip_count)]
        record, pictures = run_case(case, networks, methods, args, lpips)
        records.append(record)
        height, width = case.mixture.shape[:2]
        heading = f"{len(records)} cases from `{args.photos.name}` at {width}x{height}, `--curve {args.curve}`."
        table = markdown(records, heading)
        table_path.write_text(table, encoding="utf-8")
        stored = {"format_version": FORMAT_VERSION, "settings": settings, "cases": records}
        scores_path.write_text(json.dumps(stored, indent=1), encoding="utf-8")
        if index < args.sheet_count:
            shown.append(pictures)
            contact_sheet(shown).save(sheet_path)
    return table


def main(arguments: list[str] | None = None) -> None:
    try:
        print(run(parse_arguments(arguments)))
    except DexError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
