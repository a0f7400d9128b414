"""How well each method separates double exposures whose answer is known.

    python -m benchmarks.quality PHOTOS -o DIR

PHOTOS is a folder of photos to mix, or a folder of ready cases: cases.json, scans/, truth/ and hints/.
DIR gets quality.md, sheet.png, and scores.json with every case. Each is renewed after every case.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from dex_core.candidates.dip import DipConfig, split_with_dip
from dex_core.candidates.heuristic import split_heuristically
from dex_core.candidates.parts import result_from_parts
from dex_core.candidates.ranking import rank_candidates
from dex_core.errors import DexError
from dex_core.film.densitometry import measure_density
from dex_core.film.options import FilmOptions
from dex_core.physics.arrays import Picture
from dex_core.physics.balance import Balance
from dex_core.physics.density import Density
from dex_core.physics.measurement import Measurement
from dex_core.pipeline import SeparationOptions, finish_split, first_split
from dex_core.result import SeparationResult
from dex_core.sampling.config import GuidedSamplingConfig
from dex_core.separation.bundled_chains import refine
from dex_core.separation.hints import Hints
from dex_core.separation.one_pass import estimate_tone

from .cases import TIERS, Case, load_cases
from .metrics import guessed_ratio, score_pair, sum_error
from .perceptual import Lpips
from .quality_tables import TITLES, Record, contact_sheet, markdown

FORMAT_VERSION = 1
METHODS = [method for method in TITLES if method != "scan"]
_HINTED = ("hinted", "one_pass_hinted")
_RANKED = ("heuristic", "dip", "warm_start", "guided")


def separations(
    case: Case, density: Density, methods: list[str], args: argparse.Namespace
) -> Iterator[tuple[str, SeparationResult, float]]:
    """Each method's result at its working size, with the seconds that it took, its warm start included."""

    def first(hints: Hints, method: str = "guided") -> SeparationResult:
        return first_split(density, SeparationOptions(method, hints, device=args.device))

    def guided(hints: Hints, preset: str) -> SeparationResult:
        start = first(hints)
        if not start.diagnostics["second_exposure_found"]:
            return start
        return refine(density, start, GuidedSamplingConfig.preset(preset, seed=args.seed), args.device)

    dabs = Hints(*case.hints)
    runs: dict[str, Callable[[], SeparationResult]] = {
        "heuristic": lambda: split_heuristically(density),
        "dip": lambda: split_with_dip(density, DipConfig(args.dip_steps, args.seed), device=args.device),
        "one_pass": lambda: first(Hints(), "fast"),
        "warm_start": lambda: first(Hints()),
        "wp9": lambda: guided(Hints(), "wp9"),
        "guided": lambda: guided(Hints(), "default"),
        "hinted": lambda: guided(dabs, "default"),
        "one_pass_hinted": lambda: first(dabs, "fast"),
    }
    for method in methods:
        started = time.perf_counter()
        result = runs[method]()
        yield method, result, time.perf_counter() - started


def run_case(
    case: Case, methods: list[str], args: argparse.Namespace, lpips: Lpips | None
) -> tuple[Record, dict[str, Any]]:
    """The case's scores, and its pictures for the contact sheet."""
    density = estimate_tone(measure_density(case.scan, FilmOptions(curve=args.curve)), args.device)
    twice = case.mixture, case.mixture
    scores = {"scan": score_pair(twice, case.truth, case.stops, lpips=lpips) | {"stops_error": case.stops}}
    pictures: dict[str, Any] = {TITLES["scan"]: twice, "truth": case.truth}
    candidates = []
    for method, working, seconds in separations(case, density, methods, args):
        started = time.perf_counter()
        result = finish_split(density, working, args.device)
        seconds += time.perf_counter() - started
        score = score_pair(result.layers, case.truth, case.stops, method in _HINTED, lpips)
        result = result.swapped() if score["swapped"] else result
        score |= {"seconds": seconds, "stops_error": abs(result.balance.stops - case.stops)}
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
        record["ranking"] = judge_ranking(candidates, density, scores)
    return record, pictures


def judge_ranking(candidates: list[SeparationResult], density: Density, scores: dict[str, Any]) -> dict[str, Any]:
    """Rank the real candidates together with two worthless ones that also sum to the scan."""
    scan: Picture = density.picture_at(candidates[-1].layer_a.shape[:2])
    measurement = Measurement.of_picture(density, scan)
    veil = np.full_like(measurement.total, np.percentile(measurement.total, 10))
    flat = result_from_parts(((measurement.total - veil).clip(0), veil), measurement, None, "decoy", "flat")
    ranked = rank_candidates([*candidates, SeparationResult(scan, scan, Balance(), "decoy", "scan"), flat], density)
    order = [candidate.candidate_id for candidate in ranked]
    best = max(scores[candidate.candidate_id]["psnr"] for candidate in candidates)
    picked = scores.get(order[0], scores["scan"])["psnr"]
    return {"order": order, "regret_db": best - picked, "decoys_last": set(order[-2:]) == {"scan", "flat"}}


def parse_arguments(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--size", type=int, default=256, help="side of the cases that are mixed here")
    parser.add_argument("--tier", choices=TIERS, default="clean", help="film of the cases that are mixed here")
    parser.add_argument("--curve", default="auto", help="as for dex separate")
    parser.add_argument("--dip-count", type=int, default=10, help="DIP is slow, so it runs on this many cases")
    parser.add_argument("--dip-steps", type=int, default=DipConfig.steps)
    parser.add_argument("--sheet-count", type=int, default=8, help="cases on the contact sheet")
    parser.add_argument("--no-lpips", action="store_true", help="skip LPIPS, which downloads 550 MB")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--overwrite", action="store_true")
    return parser.parse_args(arguments)


def run(args: argparse.Namespace) -> str:
    table_path, sheet_path, scores_path = (args.output / name for name in ("quality.md", "sheet.png", "scores.json"))
    if not args.overwrite and any(path.exists() for path in (table_path, sheet_path, scores_path)):
        raise DexError(f"{args.output} already holds results; give --overwrite or another folder")
    args.output.mkdir(parents=True, exist_ok=True)
    lpips = None if args.no_lpips else Lpips(args.device)
    settings = {key: value for key, value in vars(args).items() if key not in ("photos", "output", "overwrite")}
    records: list[Record] = []
    shown, table = [], ""
    cases = load_cases(args.photos, args.count, args.size, args.tier, args.seed)
    for index, case in enumerate(tqdm(cases, total=args.count, unit="case", disable=None)):
        methods = [name for name in METHODS if name in args.methods and (name != "dip" or index < args.dip_count)]
        record, pictures = run_case(case, methods, args, lpips)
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
