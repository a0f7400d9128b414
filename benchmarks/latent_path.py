"""Guided sampling behind Stable Diffusion's real VAE, with a stand-in prior that knows the true photos.

    python -m benchmarks.latent_path {perfect,wrong,pile-up} PHOTOS [--cases 12] [--size 64] [--device cpu]

This measures the latent path: what the VAE costs, and how best to re-encode. It says nothing of how well a trained
checkpoint separates.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import SupportsFloat

import numpy as np
import torch
from diffusers import AutoencoderKL
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter
from torch import Tensor
from torch.nn import functional

from dex_core.physics.arrays import Array, Picture
from dex_core.physics.balance import Balance
from dex_core.physics.density import Density, Window
from dex_core.physics.gains import balance_from_stops
from dex_core.physics.measurement import Measurement, Pair
from dex_core.physics.projection import settle_pair
from dex_core.physics.tone import SRGB
from dex_core.sampling.codec import PixelCodec
from dex_core.sampling.config import GuidedSamplingConfig
from dex_core.sampling.correction import PairCorrector
from dex_core.sampling.guided import guided_separate
from dex_core.separation.result import SeparationResult

from .metrics import psnr

VAE_NAME = "stabilityai/sd-vae-ft-mse"
PHOTO_SIDE = 256
FAULTS: dict[str, Callable[[Picture], Picture]] = {
    "blurred": lambda pair: gaussian_filter(pair, (0, 4, 4, 0)),
    "tinted": lambda pair: pair * np.array([[1, 0.9, 0.7], [0.8, 1, 0.9]], np.float32)[:, None, None],
    "ghosted": lambda pair: 0.75 * pair + 0.25 * pair[::-1],
}
_LOOP = {"steps": 20, "start_sigma": 2.0, "end_sigma": 0.03, "repeats": 1, "refit_every": 0}
CHECKPOINT = GuidedSamplingConfig.preset("checkpoint", fresh_noise=0.8, **_LOOP)
VARIANTS = {
    "checkpoint preset": CHECKPOINT,
    "only at the end": replace(CHECKPOINT, strength=0.0),
    "stride 2": replace(CHECKPOINT, stride=2),
    "no tolerance": replace(CHECKPOINT, tolerance=0.0),
    "re-encode whole": replace(CHECKPOINT, reencode="whole"),
    "split equally": replace(CHECKPOINT, split="equal"),
    "gradient": replace(CHECKPOINT, mode="gradient"),
    "wp9 preset": GuidedSamplingConfig.preset("wp9", **_LOOP),
}
_PATCH = 4  # Latent cells.
_FAULT_SPREAD = 0.5


class VaeCodec:
    """In bfloat16, as ComfyUI runs it on a GPU."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = device
        vae = AutoencoderKL.from_pretrained(VAE_NAME, torch_dtype=torch.bfloat16, low_cpu_mem_usage=False)
        self.vae = vae.requires_grad_(False).to(device, memory_format=torch.channels_last)

    def encode(self, pictures: Array) -> Tensor:
        pixels = PixelCodec().encode(torch.as_tensor(pictures)).to(self.device, torch.bfloat16)
        return self.vae.encode(pixels).latent_dist.mean.float() * self.vae.config.scaling_factor

    def decode(self, latents: Tensor) -> Tensor:
        pixels = self.vae.decode((latents / self.vae.config.scaling_factor).bfloat16()).sample
        return PixelCodec().decode(pixels.float())

    def pictures(self, latents: Tensor) -> Array:
        return self.decode(latents).clip(0, 1).cpu().numpy()

    def decode_with_pullback(self, latents: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        latents = latents.detach().requires_grad_()
        pictures = self.decode(latents)
        return pictures.detach(), lambda gradient: torch.autograd.grad(pictures, latents, gradient)[0]


@dataclass(frozen=True, eq=False)
class Case:
    truth: Picture
    """Both photos, 2xHxWx3."""
    balance: Balance
    measurement: Measurement

    @classmethod
    def mix(cls, truth: Picture, stops: float) -> "Case":
        balance = balance_from_stops(stops)
        scan = SRGB.to_display(sum(w * SRGB.to_light(photo) for w, photo in zip(balance.weights, truth, strict=True)))
        density = Density(np.round(scan * 255) / 255, Window(0, 0, *scan.shape[:2]))
        return cls(truth, balance, Measurement.of(density))

    def psnr(self, layers: Pair) -> float:
        return float(np.mean(list(map(psnr, layers, self.truth))))

    def settled_psnr(self, layers: Array) -> float:
        return self.psnr(settle_pair(layers, self.measurement, self.balance, from_vae=True)[0])


def load_cases(photos: Path, count: int, size: int) -> list[Case]:
    """Central crops, so that a small case has the detail per pixel of a 256 px frame."""
    files = sorted(path for path in photos.iterdir() if path.suffix.lower() in {".jpg", ".png"})[: 2 * count]
    if len(files) < 2 * count:
        raise SystemExit(f"{count} cases need {2 * count} photos; {photos} has {len(files)}")
    side = max(PHOTO_SIDE, size)
    crops = [ImageOps.crop(ImageOps.fit(Image.open(f).convert("RGB"), (side, side)), (side - size) // 2) for f in files]
    pairs = np.array(crops, np.float32).reshape(count, 2, size, size, 3) / 255
    return [Case.mix(pair, stops=(0, 0, 1, 2)[index % 4]) for index, pair in enumerate(pairs)]


class StandIn:
    """The exact denoiser of a Gaussian prior around `believed`, a faulty copy of the true photos.

    It is unsure how strong the fault is in each patch, so corrections that reach its input can talk it out of the
    fault. That favours projecting at each step, as any prior that knows what pictures look like should.
    """

    def __init__(self, codec: VaeCodec, case: Case, believed: Picture) -> None:
        self.codec, self.case = codec, case
        self.start = SeparationResult(believed[0], believed[1], case.balance, "stand_in", "stand_in")
        self.mean = codec.encode(believed)
        self.fault = self.mean - codec.encode(case.truth)

    def __call__(self, noisy: Tensor, sigma: float) -> Tensor:
        evidence = _patch_sums(self.fault * (noisy - self.mean))
        return self.mean + self.fault * evidence / (_patch_sums(self.fault**2) + (sigma / _FAULT_SPREAD) ** 2)

    def sample(self, config: GuidedSamplingConfig) -> float:
        """PSNR of the last prediction under the finishing projection, so that every variant ends alike."""
        predictions = []

        def predict(noisy: Tensor, sigma: float) -> Tensor:
            predictions.append(self(noisy, sigma))
            return predictions[-1]

        guided_separate(self.case.measurement.beside(self.mean), predict, config, start=self.start, codec=self.codec)
        return self.score(predictions[-1])

    def score(self, latents: Tensor) -> float:
        return self.case.settled_psnr(self.codec.pictures(latents))


class WhiteStandIn(StandIn):
    """As wrong, but with no idea how: it is equally unsure of every number in the latent."""

    def __call__(self, noisy: Tensor, sigma: float) -> Tensor:
        variance = _FAULT_SPREAD**2 * self.fault.square().mean((1, 2, 3), keepdim=True)
        return self.mean + variance / (variance + sigma**2) * (noisy - self.mean)


def _patch_sums(latents: Tensor) -> Tensor:
    sums = functional.avg_pool2d(latents.sum(1, keepdim=True), _PATCH, ceil_mode=True, divisor_override=1)
    return functional.interpolate(sums, latents.shape[2:])


def after_corrections(codec: VaeCodec, case: Case, config: GuidedSamplingConfig, counts: Sequence[int]) -> list[float]:
    """PSNR after so many corrections of the true latents. No prior undoes their harm in between: the worst case."""
    correct = PairCorrector(case.measurement, case.balance, codec, [1.0, 0.0], config)
    latents, scores = codec.encode(case.truth), []
    for count in range(1, max(counts) + 1):
        latents = correct(latents, 1.0)
        if count in counts:
            scores.append(case.settled_psnr(codec.pictures(latents)))
    return scores


def measure_perfect(codec: VaeCodec, cases: list[Case]) -> None:
    """The VAE's floor, and what each way of finishing makes of it. A perfect prior returns the true latents."""
    rows: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for case in cases:
        measured, layers = case.measurement, codec.pictures(codec.encode(case.truth))
        for name, (pair, balance) in {
            "round trip": (layers, case.balance),
            "settled": settle_pair(layers, measured, case.balance),
            "settled, with texture": settle_pair(layers, measured, case.balance, from_vae=True),
        }.items():
            rows[name].append((case.psnr(pair), 100 * measured.sum_error(pair, balance)))
    _print_head("dB", "sum error, %")
    for name, scores in rows.items():
        _print_row(name, np.mean(scores, 0))


def measure_wrong(codec: VaeCodec, cases: list[Case]) -> None:
    believed = _with_faults(cases)

    def report(name: str, scores: list[float]) -> None:
        _print_row(name, [*(np.mean(scores[i :: len(FAULTS)]) for i in range(len(FAULTS))), np.mean(scores)])

    _print_head(*FAULTS, "all")
    priors = [StandIn(codec, *pair) for pair in believed]
    report("a perfect prior", [prior.score(prior.mean - prior.fault) for prior in priors])
    report("the prior's mean, settled", [prior.score(prior.mean) for prior in priors])
    for name, config in VARIANTS.items():
        report(name, [prior.sample(config) for prior in priors])
    priors = [WhiteStandIn(codec, *pair) for pair in believed]
    for name in ("checkpoint preset", "only at the end"):
        report(f"white prior, {name}", [prior.sample(VARIANTS[name]) for prior in priors])


def measure_pile_up(codec: VaeCodec, cases: list[Case]) -> None:
    counts = (1, 5, 30)
    _print_head(*(f"dB after {count}" for count in counts))
    priors = [StandIn(codec, *pair) for pair in _with_faults(cases)]
    runs = [replace(CHECKPOINT, steps=count, stride=1) for count in counts]
    _print_row("under the wrong prior", [np.mean([prior.sample(run) for prior in priors]) for run in runs])
    for name in ("checkpoint preset", "no tolerance"):
        scores = [after_corrections(codec, case, VARIANTS[name], counts) for case in cases]
        _print_row(f"with no prior, {name}", np.mean(scores, 0))


def _with_faults(cases: list[Case]) -> list[tuple[Case, Picture]]:
    """The cases take the faults in turn."""
    return [(case, fault(case.truth)) for case, fault in zip(cases, cycle(FAULTS.values()))]


def _print_head(*columns: str) -> None:
    print("| |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))


def _print_row(name: str, values: Iterable[SupportsFloat]) -> None:
    print(f"| {name} |", " | ".join(f"{float(value):.2f}" for value in values), "|", flush=True)


def main() -> None:
    parts = {"perfect": measure_perfect, "wrong": measure_wrong, "pile-up": measure_pile_up}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--cases", type=int, default=12)
    parser.add_argument("--size", type=int, default=64, help="a multiple of 8")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    cases = load_cases(args.photos, args.cases, args.size)
    parts[args.part](VaeCodec(args.device), cases)


if __name__ == "__main__":
    main()
