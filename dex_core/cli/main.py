"""Runs the command: one line for each scan, and an exit status for the whole roll."""

import io
import json
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from ..errors import DexError
from ..examples import EXAMPLE_SCAN
from ..export.naming import Namer
from ..export.placing import remove_abandoned_drafts
from ..export.record import fingerprint
from ..export.results import result_endings
from ..film.profiles import curve_names
from .arguments import build_parser
from .complaints import blame, complain
from .find import find_doubles
from .idle_options import idle_marks, idle_on_frame, idle_on_roll
from .job import Job, changed_options
from .roll import gather_roll

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if arguments.command == "curves":
        print(*curve_names(), sep="\n")
        return 0
    if not (arguments.scans or arguments.example):
        parser.error("name a scan or a folder of scans, or pass --example")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may not have every letter of a file's name.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are removed, as on Ctrl+C.
    try:
        return 0 if {"separate": _separate_roll, "find": find_doubles}[arguments.command](arguments) else 1
    except DexError as error:
        complain(str(error))
        return 1
    except KeyboardInterrupt:
        complain("interrupted; the same command takes up where this one stopped")
        return _INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, before)


def _separate_roll(arguments: Namespace) -> bool:
    """Whether every scan succeeded. One that fails does not stop the rest."""
    job = Job(arguments)
    named = [*arguments.scans, *([EXAMPLE_SCAN] if arguments.example else [])]
    scans, results, marks = gather_roll(named, job.files)
    job.check_roll(scans)
    for remark in (*idle_on_roll(arguments), *idle_marks(arguments, marks, scans)):
        complain(remark)
    for result in results:
        print(f"{result}: skipped, as it is a result and not a scan")
    remove_abandoned_drafts(arguments.output)
    namer = Namer(arguments.output, result_endings(arguments.format), [*scans, *job.files])
    failures = 0
    for number, scan in enumerate(scans, 1):
        try:
            print(f"{scan}: {_separate_scan(scan, job, namer, f'{number}/{len(scans)} {scan.name}')}", flush=True)
        except Exception as error:
            failures += 1
            complain(blame(scan, error))
    return not failures


def _separate_scan(scan: Path, job: Job, namer: Namer, label: str) -> str:
    """Returns what to tell the user."""
    if scan.is_dir():
        raise DexError("there are no scans in this folder")
    source, settings = fingerprint(scan), job.settings_for(scan)
    earlier, overwrite = namer.earlier(scan.stem, source["sha256"]), job.arguments.overwrite
    if earlier:
        earlier.check_version()
    if earlier and not overwrite:
        if changed := changed_options(settings, earlier):
            other = "other options" + " (the marks have changed)" * (changed == ["marks"])
            raise DexError(f"{earlier.path} exists, made with {other}; pass --overwrite or choose another folder")
        if earlier.is_complete():
            return f"skipped, as {earlier.path} and its pictures exist already; --overwrite makes them again"
    stem = earlier.stem if earlier and not overwrite else namer.stem_for(scan.stem, earlier)

    shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(desc=label, total=1, bar_format=shape, leave=False, disable=None) as bar:

        def progress(done: int, total: int) -> None:
            bar.update(done / max(total, 1) - bar.n)

        paths = job.run(scan, stem, {"scan": source, "options": settings}, earlier if overwrite else None, progress)
    report = json.loads(paths.report.read_bytes())
    for remark in idle_on_frame(job.arguments, report):
        complain(f"{scan}: {remark}")
    single = report["second_exposure_found"] is False
    finding = (
        "no second exposure found (--split splits it anyway)" if single else f"{abs(report['stops']):.1f} stops apart"
    )
    if report["unreliable"]:
        finding += f", unreliable: {report['unreliable']}"
    doubt = " (in doubt: --scan-type settles it)" if report["assumed"].get("scan_type_in_doubt") else ""
    return f"{report['assumed']['scan_type']}{doubt}, {finding} -> {paths.layer_a}, {paths.layer_b.name}"
