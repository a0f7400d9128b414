"""Separates a folder of scans on one running ComfyUI, or spread by frame over several. Needs only `requests`.

    python -m headless.separate_folder SCANS -o RESULTS --server http://127.0.0.1:8188 [--server ...]

Scans that already have results are skipped, so an interrupted roll can be run again.
"""

import argparse
import json
import sys
from collections import Counter
from itertools import cycle
from operator import methodcaller
from pathlib import Path
from typing import Any

import requests

from dex_core.errors import DexError
from dex_core.export.naming import Namer
from dex_core.export.placing import place_results, remove_abandoned_drafts
from dex_core.export.record import REPORT_ENDING, Record, fingerprint, is_result, read_record, sha256
from dex_core.files.marks.names import is_marks

from .comfy_client import ComfyClient, Graph, GraphError

DEFAULT_WORKFLOW = Path(__file__).parents[1] / "workflows/api/separate.json"
FAILURES = (GraphError, DexError, requests.RequestException, OSError)
_ENDINGS = ["check.jpg", *(f"{side}.{suffix}" for side in "ab" for suffix in ("png", "tiff", "jpg"))]


def queue_scan(server: ComfyClient, scan: Path, workflow: Path) -> str:
    graph: Graph = json.loads(workflow.read_text(encoding="utf-8"))
    loader = next(node for node in graph.values() if "scan" in node["inputs"])
    # In a folder of its own, where it cannot be taken for the upload of an old report: see `earlier_results`.
    loader["inputs"]["scan"] = server.upload(scan, "dex")
    return server.queue(graph)


def collect(server: ComfyClient, job: str, folder: Path, stem: str, notes: dict[str, Any]) -> None:
    savers = [node for node in server.outputs(job, timeout=3600).values() if "files" in node]
    if len(savers) != 1:
        raise GraphError(f"the workflow needs one Save Layers node, but has {len(savers)}")
    # The server's names end in _a.png, _b.png, _check.jpg and _report.json.
    contents = {
        Path(file["filename"]).name.rpartition("_")[2]: server.download(file)
        for file in savers[0]["images"] + savers[0]["files"]
        if file["type"] == "output"
    }
    report = json.loads(contents.pop(REPORT_ENDING)) | notes
    place_results(folder, stem, {ending: methodcaller("write", data) for ending, data in contents.items()}, report)


def earlier_results(scan: Path, wanted: str, namer: Namer, servers: list[ComfyClient]) -> Record | None:
    """A report from dex 0.1 has only the name of the upload, so a server must show that this was the same file."""
    if own := namer.earlier(wanted, sha256(scan)):
        return own
    old = read_record(namer.folder, wanted)
    if old is None or old.section("files") or old.scan or not (upload := old.section("assumed").get("scan")):
        return None
    return old if old.is_complete() and any(server.has_input(upload, scan.read_bytes()) for server in servers) else None


def stems(scans: list[Path]) -> dict[Path, str]:
    """01.jpg and 01.tif keep their extensions, so that their results do not collide."""
    counts = Counter(scan.stem.casefold() for scan in scans)
    return {scan: scan.stem if counts[scan.stem.casefold()] == 1 else scan.name for scan in scans}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scans", type=Path, help="a folder of scans")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--server", action="append", required=True, help="a ComfyUI with dex; repeat it for several")
    parser.add_argument("--workflow", type=Path, default=DEFAULT_WORKFLOW, help="in API form, ending in Save Layers")
    options = parser.parse_args(arguments)
    if not options.scans.is_dir():
        parser.error(f"{options.scans} is not a folder")
    if not options.workflow.is_file():
        parser.error(f"{options.workflow} is not a file")
    servers = [ComfyClient(url.rstrip("/")) for url in options.server]
    return 0 if separate_roll(options.scans, options.output, servers, options.workflow) else 1


def separate_roll(source: Path, output: Path, servers: list[ComfyClient], workflow: Path) -> bool:
    """Whether every scan succeeded."""
    visible = sorted(file for file in source.iterdir() if file.is_file() and file.name[0] != ".")
    scans = [file for file in visible if not (is_marks(file) or is_result(file))]
    for marks in filter(is_marks, visible):
        print(f"{marks.name}: not applied, since only `dex separate` reads marks", file=sys.stderr)
    namer, dealt = Namer(output, _ENDINGS, scans), cycle(servers)
    settings = {"workflow": "default" if workflow == DEFAULT_WORKFLOW else sha256(workflow)}
    remove_abandoned_drafts(output)

    jobs, failures, done = {}, {}, 0
    for scan, wanted in stems(scans).items():
        try:
            earlier = earlier_results(scan, wanted, namer, servers)
            if earlier:
                earlier.check_version()
            if earlier and earlier.section("options") not in ({}, settings):
                raise DexError(f"{earlier.path} exists, made with another workflow; choose another folder")
            if earlier and earlier.is_complete():
                done += 1
                continue
            stem, server = earlier.stem if earlier else namer.stem_for(wanted, None), next(dealt)
            notes = {"scan": fingerprint(scan), "options": settings}
            jobs[scan] = server, queue_scan(server, scan, workflow), stem, notes
        except FAILURES as error:
            failures[scan] = error
    separated = 0
    for scan, (server, job, stem, notes) in jobs.items():
        try:
            collect(server, job, output, stem, notes)
            separated += 1
            print(f"{scan.name}: separated on {server.url}, as {stem}")
        except FAILURES as error:
            failures[scan] = error
    for scan, failure in failures.items():
        print(f"{scan.name}: {str(failure).splitlines()[0]}", file=sys.stderr)
    print(f"{separated} separated, {len(failures)} failed, {done} already done")
    return not failures


if __name__ == "__main__":
    sys.exit(main())
