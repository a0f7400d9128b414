"""The quality benchmark's figures as Markdown, and its pictures as a contact sheet."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any

from PIL import Image, ImageDraw

from dex_core.files.samples import to_pillow
from dex_core.physics.arrays import Picture

Record = dict[str, Any]
"""One case: its `stops`, its scores under `methods`, and perhaps its `ranking`."""

TITLES = {
    "scan": "scan twice",
    "heuristic": "heuristic",
    "dip": "DIP",
    "one_pass": "first look",
    "warm_start": "four first looks",
    "wp9": "guided, wp9",
    "guided": "guided",
    "sampled": "guided, with noise",
    "mean": "mean of those two",
    "hinted": "guided, with hints",
    "one_pass_hinted": "first look, with hints",
}
_BOTH = {
    "PSNR": ("psnr", ".2f"),
    "dB over scan": ("db_over_scan", "+.2f"),
    "SSIM": ("ssim", ".3f"),
    "LPIPS": ("lpips", ".3f"),
    "ghost": ("ghost", ".2f"),
    "sum error": ("sum_error", ".2%"),
    "stops error": ("stops_error", ".2f"),
}
_WEAKER = {
    "PSNR": ("psnr_b", ".2f"),
    "SSIM": ("ssim_b", ".3f"),
    "LPIPS": ("lpips_b", ".3f"),
    "ghost": ("ghost_b", ".2f"),
    "PSNR of the worse layer": ("psnr_worse", ".2f"),
    "guessed-map ratio": ("guessed_ratio", ".2f"),
}
_CONTESTS = (
    ("guided", "warm_start", "ghost", "ghost"),
    ("guided", "warm_start", "lpips", "LPIPS"),
    ("guided", "dip", "lpips", "LPIPS"),
    ("one_pass", "scan", "lpips_b", "the weaker layer's LPIPS"),
    ("guided", "scan", "lpips_b", "the weaker layer's LPIPS"),
)
_TILE, _HEADING = 160, 16


def markdown(records: Sequence[Record], heading: str) -> str:
    sections = {
        "Both layers": _by_method(records, _BOTH),
        "The weaker exposure alone, and the map of what was guessed": _by_method(records, _WEAKER),
        "dB over the scan / ghost, by stops apart": _by_stops(records),
        "Case by case": _contests(records),
        "Ranking without the truth": _ranking(records),
    }
    return "\n\n".join([heading, *(f"### {title}\n\n{text}" for title, text in sections.items() if text)]) + "\n"


def contact_sheet(cases: Sequence[dict[str, Sequence[Picture]]]) -> Image.Image:
    """Two rows for each case, layer a over layer b, and a column for each title."""
    titles = list(dict.fromkeys(title for case in cases for title in case))
    pitch, case_height = _TILE + 4, 2 * _TILE + 10
    sheet = Image.new("RGB", (pitch * len(titles), _HEADING + case_height * len(cases)), "white")
    for column, title in enumerate(titles):
        ImageDraw.Draw(sheet).text((column * pitch + 2, 2), title, "black")
        for row, case in enumerate(cases):
            for side, picture in enumerate(case.get(title, ())):
                tile = to_pillow(picture).resize((_TILE, _TILE), Image.Resampling.LANCZOS)
                sheet.paste(tile, (column * pitch, _HEADING + row * case_height + side * (_TILE + 2)))
    return sheet


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if len(lines) > 2 else ""


def _scores(records: Sequence[Record], method: str) -> list[dict[str, float]]:
    return [record["methods"][method] for record in records if method in record["methods"]]


def _mean(scores: Sequence[dict[str, float]], key: str, style: str) -> str:
    values = [score[key] for score in scores if key in score]
    return format(fmean(values), style) if values else "-"


def _rows(records: Sequence[Record], cells: Callable[[str], list[str]]) -> list[list[str]]:
    return [[title, *cells(method)] for method, title in TITLES.items() if _scores(records, method)]


def _by_method(records: Sequence[Record], columns: dict[str, tuple[str, str]]) -> str:
    def cells(method: str) -> list[str]:
        scores = _scores(records, method)
        return [str(len(scores)), *(_mean(scores, key, style) for key, style in columns.values())]

    return _table(["method", "cases", *columns], _rows(records, cells))


def _by_stops(records: Sequence[Record]) -> str:
    all_stops = sorted({record["stops"] for record in records})

    def cells(method: str) -> list[str]:
        groups = (_scores([record for record in records if record["stops"] == stops], method) for stops in all_stops)
        return [f"{_mean(group, 'db_over_scan', '+.2f')} / {_mean(group, 'ghost', '.2f')}" for group in groups]

    return _table(["method", *(f"{stops:g}" for stops in all_stops)], _rows(records, cells))


def _contests(records: Sequence[Record]) -> str:
    rows = []
    for method, rival, key, measure in _CONTESTS:
        scores = [record["methods"] for record in records]
        pairs = [(each[method], each[rival]) for each in scores if key in each.get(method, ()) and rival in each]
        if pairs:
            wins = sum(ours[key] < theirs[key] for ours, theirs in pairs)
            lead = fmean(ours["psnr"] - theirs["psnr"] for ours, theirs in pairs)
            contest = f"{TITLES[method]} against {TITLES[rival]}"
            rows.append([contest, measure, f"{wins} of {len(pairs)} ({wins / len(pairs):.0%})", f"{lead:+.2f}"])
    return _table(["contest", "judged by", "cases won", "lead in dB"], rows)


def _ranking(records: Sequence[Record]) -> str:
    rankings = [record["ranking"] for record in records if "ranking" in record]
    right, pairs = (sum(ranking[key] for ranking in rankings) for key in ("pairs_right", "pairs"))
    row = [str(len(rankings)), _mean(rankings, "regret_db", ".2f"), f"{right} of {pairs}"]
    header = ["cases", "dB behind the best candidate", "pairs over 0.5 dB apart in the right order"]
    return _table(header, [row] if rankings else [])
