"""What DualKSamplerProjected costs against two plain KSamplers, in CPU time, as ratios in one run.

    python -m benchmarks.sampler_cost COMFYUI_FOLDER [--steps 4] [--size 256]

The UNet has SD 1.5's size and the tiny VAE is TAESD, both with random weights, which take as long as trained ones.
The full VAE is downloaded. Every Nth step is corrected, so any multiple of N gives the same ratio for the sampling.
"""

import argparse
import importlib
import importlib.util
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download

from dex_core.examples import EXAMPLE_SCAN
from dex_core.files.read import read_scan
from dex_core.film.densitometry import measure_density
from dex_core.networks.loading import bundled
from dex_core.physics.balance import Balance
from dex_core.physics.confidence import confidence_mask
from dex_core.pipeline import look_at
from dex_core.resizing import resize

PACK = Path(__file__).parents[1]


class Stopwatch:
    """Adds up the CPU time spent inside chosen methods."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    def watch(self, owner: Any, method: str, label: str) -> None:
        original = getattr(owner, method)

        def timed(*args: Any, **kwargs: Any) -> Any:
            began = time.process_time()
            result = original(*args, **kwargs)
            self.seconds[label] += time.process_time() - began
            self.seconds[f"{label} calls"] += 1
            return result

        setattr(owner, method, timed)

    def take(self) -> dict[str, float]:
        seconds, self.seconds = self.seconds, defaultdict(float)
        return seconds


def import_pack(comfyui: Path) -> Any:
    """As ComfyUI does it: its own `nodes` comes first, and ours lies inside the pack."""
    sys.path.insert(0, str(comfyui))
    importlib.import_module("comfy.cli_args").args.cpu = True
    spec = importlib.util.spec_from_file_location("dex_pack", PACK / "__init__.py")
    assert spec
    sys.modules["dex_pack"] = importlib.util.module_from_spec(spec)
    return importlib.import_module("dex_pack.nodes.sampler")


def measure(comfyui: Path, steps: int, size: int) -> dict[str, dict[str, float]]:
    ours = import_pack(comfyui)
    import comfy.samplers
    import comfy.sd
    import comfy.utils

    from .random_models import SD15_UNET, random_model, random_taesd

    stock: Any = importlib.import_module("nodes")
    model = random_model("SD15", SD15_UNET)
    weights = hf_hub_download("stabilityai/sd-vae-ft-mse", "diffusion_pytorch_model.safetensors")
    vae = comfy.sd.VAE(sd=comfy.utils.load_torch_file(weights))
    prompts: list[Any] = [[[text, {}]] for text in torch.randn(3, 1, 77, 768)]
    prompt_a, prompt_b, negative = prompts
    density = measure_density(read_scan(EXAMPLE_SCAN))
    frame = look_at(density, bundled())
    start = ours.to_image(resize(density.picture, (size, size)))
    schedule = {"seed": 0, "steps": steps, "cfg": 5.0, "sampler_name": "euler_ancestral", "scheduler": "normal"}

    def plain(**changes: Any) -> None:
        for prompt in (prompt_a, prompt_b):
            latent = {"samples": vae.encode(start)}
            (latent,) = stock.KSampler().sample(
                model, positive=prompt, negative=negative, latent_image=latent, denoise=0.6, **schedule | changes
            )
            vae.decode(latent["samples"])

    def dual(fast_vae: Any) -> None:
        ours.DualKSamplerProjected.execute(
            model, vae, prompt_a, prompt_b, frame, confidence_mask(density), ours.Gains(Balance()),
            runs=1, combine="average", preset="default", mode="projection", stride=0, resolution=size,
            negative=negative, fast_vae=fast_vae, denoise=0.6, **schedule,
        )  # fmt: skip

    clock = Stopwatch()
    clock.watch(comfy.samplers.CFGGuider, "sample", "sampling")
    clock.watch(model.model, "apply_model", "unet")
    clock.watch(ours.PairCorrector, "_project", "arithmetic")
    jobs = {
        "two KSamplers": plain,
        "dual, defaults": lambda: dual(None),
        "dual, tiny VAE": lambda: dual(random_taesd()),
    }
    plain(steps=1, cfg=1.0)  # The first calls also allocate.
    rows = {}
    for name, job in jobs.items():
        clock.take()
        began = time.process_time()
        job()
        rows[name] = clock.take()
        rows[name]["whole"] = time.process_time() - began
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("comfyui", type=Path)
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--size", type=int, default=256)
    options = parser.parse_args()
    with torch.inference_mode():
        rows = measure(options.comfyui, options.steps, options.size)

    plain = rows["two KSamplers"]
    print("| | corrections | sampling, s | UNet, s | ratio | ratio, with first encode and last decode | arithmetic |")
    print("|---" * 7 + "|")
    for name, row in rows.items():
        corrections = row["arithmetic calls"]
        one_correction = row["arithmetic"] / max(1, corrections)
        print(
            f"| {name} | {corrections:.0f} | {row['sampling']:.1f} | {row['unet']:.1f} "
            f"| {row['sampling'] / plain['sampling']:.2f} | {row['whole'] / plain['whole']:.2f} "
            f"| {one_correction / (plain['sampling'] / options.steps):.2%} of a step |"
        )


if __name__ == "__main__":
    main()
