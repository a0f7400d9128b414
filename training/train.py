"""Train the splitter, the prior and the router together, on the CPU or on CUDA.

    python -m training.train PHOTOS PRETRAINED RUN --total-minutes 600

Run it again to resume from RUN/checkpoint.pt. To ship the result, copy RUN/weights/* into dex_core/networks/weights.
"""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from dex_core.networks import WEIGHTS
from dex_core.networks.storage import load_weights

from .photos import load_photos, load_squares
from .pretrained import perceptual_stages
from .trainer import Trainer
from .validation import decibels_over_scan

_WARM_UP_STEPS = 100
_WARM_UP_AT_MOST = 0.1
_LARGE_SIDE = 320
_SCORED_SIDE = 256
_DECAY_OVER = 0.65


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, help="a folder of tars of JPEGs")
    parser.add_argument("pretrained", type=Path, help="the folder that training.pretrained wrote")
    parser.add_argument("run", type=Path, help="where the checkpoint and the weights go")
    parser.add_argument("--start", choices=("bundled", "dinov2", "scratch"), default="bundled", help="for a new run")
    parser.add_argument("--total-minutes", type=float, required=True, help="of training; the rate falls to 0 by then")
    parser.add_argument("--stop-after", type=float, default=float("inf"), help="seconds, set-up included")
    parser.add_argument("--report-every", type=float, default=600, help="seconds")
    parser.add_argument("--size", type=int, nargs=2, default=(192, 192), help="multiples of 16, at least 128")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--large", type=Path, help=f"a folder of JPEGs of {_LARGE_SIDE} px or more, for larger views")
    parser.add_argument("--large-size", type=int, default=224, help="their steps get as many pixels as the others")
    parser.add_argument("--large-share", type=float, default=0.5, help="of the steps")
    parser.add_argument("--validate", type=Path, help="a folder of large JPEGs to score on, instead of held-out photos")
    parser.add_argument("--rate", type=float, default=1.0, help="scales every learning rate")
    parser.add_argument("--trunk-pace", type=float, default=0.2, help="scales the trunk's learning rate")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--compile", action="store_true", help="torch.compile, and on CUDA one graph for the step")
    return parser.parse_args()


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """The step as one CUDA graph: launching its thousands of small kernels takes longer than running them."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay


def _trainer(options: argparse.Namespace) -> Trainer:
    features = perceptual_stages()
    features.load_state_dict(load_weights(options.pretrained, "features"))
    trainer = Trainer(features, options.device, options.trunk_pace, options.compile)
    if (options.run / "checkpoint.pt").exists():
        trainer.resume(options.run / "checkpoint.pt")
    elif options.start == "bundled":
        for name, network in trainer.networks.items():
            network.load_state_dict(load_weights(WEIGHTS, name))
    elif options.start == "dinov2":
        trainer.networks.splitter.trunk.load_state_dict(load_weights(options.pretrained, "trunk"))
    return trainer


def _step_on(
    photos: Tensor, size: tuple[int, int], trainer: Trainer, options: argparse.Namespace
) -> Callable[[], None]:
    count = max(1, round(options.batch * math.prod(options.size) / math.prod(size)))
    step = partial(trainer.step, photos.to(options.device), count, size)
    return _recorded(step) if options.compile and options.device.type == "cuda" else step


def main() -> None:
    launched = time.monotonic()
    options = _arguments()
    on_cuda = options.device.type == "cuda"
    torch.set_float32_matmul_precision("high")
    torch.set_flush_denormal(True)
    photos, held_out = load_photos(options.photos)
    scored = (load_squares(options.validate, _SCORED_SIDE) if options.validate else held_out).to(options.device)
    trainer = _trainer(options)
    torch.manual_seed(trainer.steps)
    torch.backends.cudnn.benchmark = True
    step = large_step = _step_on(photos, tuple(options.size), trainer, options)
    if options.large:
        large = load_squares(options.large, _LARGE_SIDE, positions=(0, 1))
        large_step = _step_on(large, (options.large_size, options.large_size), trainer, options)
    torch.backends.cudnn.benchmark = False
    print(f"{len(photos)} photos, ready in {time.monotonic() - launched:.0f} s", flush=True)

    total, burst = 60 * options.total_minutes, 10 if on_cuda else 1
    reported, running = trainer.seconds, True
    while running:
        began, done = time.monotonic(), trainer.seconds / total
        warmed = max((trainer.steps + burst) / _WARM_UP_STEPS, done / _WARM_UP_AT_MOST)
        rate = min(warmed, 1, max(0, 1 - done) / _DECAY_OVER)
        # Hints break the tie between the layers, which gets a new network off its plateau.
        trainer.set_pace(options.rate * rate, 0.3 if options.start == "bundled" else max(0.3, 0.8 - 4 * done))
        for _ in range(burst):
            (large_step if torch.rand(()) < options.large_share else step)()
        losses = " ".join(f"{loss:.4f}" for loss in trainer.losses.tolist())
        trainer.steps += burst
        trainer.seconds += time.monotonic() - began
        running = trainer.seconds < total and time.monotonic() - launched < options.stop_after
        if not running or trainer.seconds - reported > options.report_every:
            reported = trainer.seconds
            score = decibels_over_scan(trainer.networks.splitter, scored)
            print(f"{trainer.seconds:.0f} s, step {trainer.steps}: losses {losses}; {score:+.2f} dB", flush=True)
            trainer.save(options.run)


if __name__ == "__main__":
    main()
