"""The shipped graphs' CPU time in the queue against the library's, in one run.

    python -m benchmarks.queue_speed http://127.0.0.1:8188 SERVER_PID [PHOTO PHOTO]

Both read the scan, separate it and write the four files, with the networks already loaded. Start ComfyUI on this
machine, with --cpu and the same number of threads. Needs psutil, which ComfyUI has too.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import psutil

from dex_core.examples import EXAMPLE_SCAN
from dex_core.export.results import save_results
from dex_core.files.read import read_scan
from dex_core.film.densitometry import measure_density
from dex_core.pipeline import SeparationOptions, separate
from headless.comfy_client import ComfyClient

from .speed import LAB_SCAN, SMALL, make_scan, timed

WORKFLOWS = Path(__file__).parents[1] / "workflows/api"
METHOD_OF_WORKFLOW = {"separate": "guided", "one_node": SeparationOptions().method}
REPEATS = 2


def in_library(scan: Path, method: str) -> None:
    density, result = separate(measure_density(read_scan(scan)), SeparationOptions(method=method))
    save_results(scan.parent, "result", density, result, overwrite=True)


def seconds_in_queue(server: ComfyClient, process: psutil.Process, scan: Path, workflow: str) -> float:
    graph = json.loads((WORKFLOWS / f"{workflow}.json").read_bytes())
    # Storing the file again keeps ComfyUI from answering out of its cache.
    upload = {"files": {"image": ("dex_benchmark.jpg", scan.read_bytes())}, "data": {"overwrite": "true"}}
    graph["1"]["inputs"]["scan"] = server.post("/upload/image", **upload).json()["name"]
    before = sum(process.cpu_times()[:2])
    server.run(graph)
    return float(sum(process.cpu_times()[:2]) - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("pid", type=int, help="of that ComfyUI")
    parser.add_argument("photos", nargs="*", type=Path, default=[EXAMPLE_SCAN], help="to mix (default: the example)")
    arguments = parser.parse_args()
    server, process = ComfyClient(arguments.url), psutil.Process(arguments.pid)
    print("| scan | workflow | library, s | queue, s | ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        scan = Path(folder, "scan.jpg")
        for size in (SMALL, LAB_SCAN):
            make_scan(arguments.photos, size, scan)
            for workflow, method in METHOD_OF_WORKFLOW.items():
                laps = [
                    (timed(partial(in_library, scan, method))[1], seconds_in_queue(server, process, scan, workflow))
                    for _ in range(REPEATS)
                ]
                library, queue = map(min, zip(*laps, strict=True))
                row = f"| {size[0]}x{size[1]} | {workflow} | {library:.1f} | {queue:.1f} | {queue / library:.2f} |"
                print(row, flush=True)


if __name__ == "__main__":
    main()
