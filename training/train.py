"""Train the separator, and the router on its answers, on the CPU or on CUDA.

    python -m training.train PHOTOS RUN --total-minutes 600

Run it again to resume from RUN/checkpoint.pt. To ship the result, copy RUN/weights/* into dex_core/networks/weights.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch

from dex_core.networks import WEIGHTS
from dex_core.networks.loading import read_router, read_separator

from .batches import Plan
from .photos import Album, stream_photos
from .trainer import FIGURES, Trainer

_WARM_UP_STEPS = 30
_DECAY_OVER = 0.6
_HINT_CHANCE = 0.22


def _plan(text: str) -> Plan:
    frames, side = map(int, text.split("x"))
    return Plan.of(side, frames)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("photos", type=Path, help="a folder of tars of JPEGs; more may be moved there during the run")
    add("run", type=Path, help="where the checkpoint and the weights go")
    add("--start", type=Path, default=WEIGHTS, help="the folder of weights that a new run starts from")
    add("--total-minutes", type=float, required=True, help="of training; the rate falls to 0 by then")
    add("--stop-after", type=float, default=float("inf"), help="seconds, set-up included")
    add("--save-every", type=float, default=300, help="seconds")
    add("--batches", type=_plan, nargs="+", default=[_plan("14x128"), _plan("4x192")], help="of a step: FRAMESxSIDE")
    add("--rate", type=float, default=0.04, help="scales the learning rates of the body and the trunk")
    add("--trunk-pace", type=float, default=0.25, help="scales the trunk's further, so that it forgets slowly")
    add("--head-rate", type=float, default=1.0, help="scales those of the mender, the cover and the verdicts")
    add("--first-hints", type=float, default=_HINT_CHANCE, help="0.8 gets a new network off its plateau")
    add("--pool", type=int, default=1024, help="photos held on the device, at 372 kB each")
    add("--device", type=torch.device, default="cpu")
    add("--compile", action="store_true", help="torch.compile, and on CUDA one graph for the step")
    return parser.parse_args()


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """The step as one CUDA graph: launching its thousands of small kernels takes longer than running them."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay


def main() -> None:
    launched, options = time.monotonic(), _arguments()
    on_cuda = options.device.type == "cuda"
    torch.set_float32_matmul_precision("high" if on_cuda else "highest")
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    album, arrivals = Album(options.pool, options.device), stream_photos(options.photos, max(2, options.pool // 32))
    while album.added < min(options.pool, 512):
        album.add(*arrivals.get())
    trainer = Trainer(
        read_separator(options.start), read_router(options.start), album, options.batches, options.compile
    )
    if (options.run / "checkpoint.pt").exists():
        trainer.resume(options.run / "checkpoint.pt")
    torch.seed()
    step = _recorded(trainer.step) if on_cuda and options.compile else trainer.step
    print(f"ready in {time.monotonic() - launched:.0f} s", flush=True)

    total, burst = 60 * options.total_minutes, 10 if on_cuda else 1
    saved, running = trainer.seconds, True
    while running:
        began, left = time.monotonic(), max(0, 1 - trainer.seconds / total)
        if not arrivals.empty():
            album.add(*arrivals.get())
        pace = min((trainer.steps / burst + 1) / _WARM_UP_STEPS, 1, left / _DECAY_OVER)
        paces = {"body": options.rate, "trunk": options.rate * options.trunk_pace, "heads": options.head_rate}
        # Hints break the tie between the layers, which gets a new network off its plateau.
        hint_chance = max(_HINT_CHANCE, options.first_hints - trainer.steps / 2000)
        trainer.set_pace({part: pace * rate for part, rate in paces.items()}, hint_chance)
        for _ in range(burst):
            step()
        trainer.steps += burst
        trainer.blend_average(min(1, 6 * burst / trainer.steps))
        figures = zip(FIGURES, trainer.figures.tolist(), strict=True)
        trainer.seconds += time.monotonic() - began
        running = trainer.seconds < total and time.monotonic() - launched < options.stop_after
        if not running or trainer.seconds - saved > options.save_every:
            saved = trainer.seconds
            summary = ", ".join(f"{name} {value:.3f}" for name, value in figures)
            print(f"{trainer.seconds:.0f} s, step {trainer.steps}: {summary}", flush=True)
            trainer.save(options.run)


if __name__ == "__main__":
    main()
