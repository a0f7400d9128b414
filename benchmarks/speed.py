"""Time and memory of `dex separate`, as ratios within one run: python -m benchmarks.speed [PHOTO PHOTO]

Every size is measured in a process of its own. CPU time is given beside wall time, since only CPU time holds on a
busy machine. Needs Linux or macOS, for the peak memory.
"""

import argparse
import contextlib
import io
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image, ImageOps

from dex_core import SeparationOptions, measure_density, read_scan, separate
from dex_core.cli.main import main as dex
from dex_core.examples import EXAMPLE_SCAN
from dex_core.files.samples import quantise
from dex_core.files.write import write_picture
from dex_core.physics.arrays import strips

from .cases import mixed

SMALL, LAB_SCAN, TEN_TIMES = (256, 256), (3091, 2048), (9775, 6476)
GRAIN = 0.01
T = TypeVar("T")
Times = dict[str, np.ndarray]
"""Wall and CPU seconds of each step."""


def make_scan(photos: list[Path], size: tuple[int, int], path: Path) -> None:
    """The photos added in linear light. Grain keeps an enlarged picture from being cheaper to store than a real one."""
    layers = [np.asarray(ImageOps.fit(Image.open(photo).convert("RGB"), size)) for photo in photos]
    scan, random = np.empty_like(layers[0]), np.random.default_rng(0)
    for rows in strips(scan):
        frame = mixed([layer[rows] / np.float32(255) for layer in (layers[0], layers[-1])], 0)
        scan[rows] = quantise(frame + GRAIN * random.standard_normal(frame.shape, np.float32), np.uint8)
    Image.fromarray(scan).save(path, quality=92)


def timed(step: Callable[[], Any], repeats: int = 1) -> np.ndarray:
    """The least wall and CPU seconds."""
    laps = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        step()
        laps.append([time.perf_counter(), time.process_time()] - start)
    return np.min(laps, axis=0)


def load_torch(threads: int) -> None:
    import torch

    torch.set_num_threads(threads)


def measure(scan: Path, methods: list[str], repeats: int, threads: int) -> tuple[Times, float]:
    """The times, and the peak GiB of the commands."""
    folder = scan.parent / "out"

    def command(path: Path, method: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            if dex(["separate", str(path), "-o", str(folder), "--method", method, "--overwrite"]):
                raise RuntimeError(f"dex could not separate {path}")

    times = {"import torch": timed(partial(load_torch, threads))}
    command(EXAMPLE_SCAN, "fast")  # Loads the networks, which a roll does only once.
    times |= {method: timed(partial(command, scan, method), repeats) for method in methods}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)

    times["read"] = timed(partial(read_scan, scan), repeats)
    times["film"] = timed(partial(measure_density, read_scan(scan)), repeats)
    times["separate"] = timed(partial(separate, measure_density(read_scan(scan)), SeparationOptions("fast")), repeats)
    layers = (read_scan(folder / f"{scan.stem}_{side}.png").pixels for side in "ab")
    writes = (partial(write_picture, folder / "again.png", layer, overwrite=True) for layer in layers)
    times["write"] = np.sum([timed(write, repeats) for write in writes], axis=0)
    return times, peak


def in_own_process(function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def pair(values: np.ndarray) -> str:
    return f"{values[0]:.2f} ({values[1]:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="*", type=Path, default=[EXAMPLE_SCAN], help="to mix (default: the example)")
    parser.add_argument("--skip-large", action="store_true", help="leave out the scan of 63 megapixels")
    parser.add_argument("--threads", type=int, default=1, help="for torch (default: 1)")
    arguments = parser.parse_args()
    plans = {SMALL: (["guided", "fast"], 3), LAB_SCAN: (["guided", "fast"], 3), TEN_TIMES: (["fast"], 1)}
    if arguments.skip_large:
        del plans[TEN_TIMES]

    steps = ("read", "film", "separate", "write", "fast", "guided")
    print("Seconds, wall (CPU). `fast` and `guided` are the whole command, once torch and the networks are loaded.\n")
    print(f"| scan | {' | '.join(steps)} | peak GiB |\n{'|---' * (len(steps) + 2)}|")
    times = {}
    for size, (methods, repeats) in plans.items():
        with tempfile.TemporaryDirectory() as folder:
            scan = Path(folder, "scan.jpg")
            in_own_process(make_scan, arguments.photos, size, scan)
            times[size], peak = in_own_process(measure, scan, methods, repeats, arguments.threads)
        cells = (pair(times[size][step]) if step in times[size] else "" for step in steps)
        print(f"| {size[0]}x{size[1]} | {' | '.join(cells)} | {peak:.2f} |", flush=True)

    lab = times[LAB_SCAN]
    files = lab["read"] + lab["write"]
    print(f"\nimporting torch: {pair(lab['import torch'])} s")
    print(f"fast over reading and writing, 3091x2048 (limit 3): {pair(lab['fast'] / files)}")
    print(f"the same with importing torch counted: {pair((lab['fast'] + lab['import torch']) / files)}")
    if TEN_TIMES in times:
        print(f"ten times the pixels over 3091x2048 (limit 12): {pair(times[TEN_TIMES]['fast'] / lab['fast'])}")


if __name__ == "__main__":
    main()
