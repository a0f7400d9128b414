"""Separates a folder of scans on one running ComfyUI, or spread by frame over several. Needs only `requests`.

    python -m headless.separate_folder SCANS -o RESULTS --server http://127.0.0.1:8188 [--server ...]

Scans that already have results are skipped, so an interrupted roll can be run again.
"""

import argparse
import json
import sys
from collections import Counter
from itertools import cycle
from pathlib import Path

import requests

from .comfy_client import ComfyClient, Graph, GraphError

DEFAULT_WORKFLOW = Path(__file__).parents[1] / "workflows/api/separate.json"
FAILURES = (GraphError, requests.RequestException, OSError)


def queue_scan(server: ComfyClient, scan: Path, workflow: Path) -> str:
    graph: Graph = json.loads(workflow.read_text(encoding="utf-8"))
    loader = next(node for node in graph.values() if "scan" in node["inputs"])
    loader["inputs"]["scan"] = server.upload(scan)
    return server.queue(graph)


def collect(server: ComfyClient, job: str, folder: Path, stem: str) -> None:
    shown = server.outputs(job, timeout=3600).values()
    saved = [file for node in shown for file in node.get("images", []) + node.get("files", [])]
    # The server's names end in _a.png, _b.png, _check.jpg and _report.json.
    contents = {
        folder / f"{stem}_{Path(file['filename']).name.rpartition('_')[2]}": server.download(file)
        for file in saved
        if file["type"] == "output"
    }
    if taken := [path.name for path in contents if path.exists()]:
        raise FileExistsError(f"{taken[0]} is already there; move it away and run again")
    for path, content in contents.items():  # The report comes last, and marks the scan as done.
        path.write_bytes(content)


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
    options.output.mkdir(parents=True, exist_ok=True)
    names = stems(sorted(file for file in options.scans.iterdir() if file.is_file() and file.name[0] != "."))
    waiting = [scan for scan, stem in names.items() if not (options.output / f"{stem}_report.json").exists()]

    jobs, failures = {}, {}
    for scan, server in zip(waiting, cycle(ComfyClient(url.rstrip("/")) for url in options.server)):
        try:
            jobs[scan] = server, queue_scan(server, scan, options.workflow)
        except FAILURES as error:
            failures[scan] = error
    for scan, (server, job) in jobs.items():
        try:
            collect(server, job, options.output, names[scan])
            print(f"{scan.name}: separated on {server.url}")
        except FAILURES as error:
            failures[scan] = error
    for scan, failure in failures.items():
        print(f"{scan.name}: {str(failure).splitlines()[0]}", file=sys.stderr)
    print(f"{len(waiting) - len(failures)} separated, {len(failures)} failed, {len(names) - len(waiting)} already done")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
