"""Whether guided sampling on your checkpoint beats the Deep Image Prior and the first look, by per-layer LPIPS.

    python -m benchmarks.checkpoint PHOTOS --server http://127.0.0.1:8188 --checkpoint NAME.safetensors

PHOTOS is a folder of photos to mix, or of ready clean cases. The running ComfyUI does the guided sampling, with the
workflow checkpoint_auto_prompts; the other methods and the scoring run here.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dex_core.candidates.dip import DipConfig
from dex_core.errors import DexError
from dex_core.files.read import read_scan
from dex_core.files.samples import to_pillow
from dex_core.networks.loading import bundled
from headless.comfy_client import ComfyClient, Graph
from headless.separate_folder import FAILURES, collect, queue_scan

from .cases import Case, load_cases
from .metrics import score_pair
from .perceptual import Lpips
from .quality import run_case
from .quality_tables import Record, markdown

WORKFLOW = Path(__file__).parents[1] / "workflows/api/checkpoint_auto_prompts.json"


def build_graph(args: argparse.Namespace) -> Graph:
    graph: Graph = json.loads(WORKFLOW.read_bytes())
    inputs = {node["class_type"]: node["inputs"] for node in graph.values()}
    inputs["LoadDensity"]["curve"] = args.curve
    inputs["CheckpointLoaderSimple"]["ckpt_name"] = args.checkpoint
    inputs["DexDescribeScenes"].update(override_a=args.prompt, override_b=args.prompt)
    inputs["DexSaveLayers"]["filename_prefix"] = "dex_benchmark/%scan%"
    sampler = inputs["DualKSamplerProjected"]
    sampler["seed"] = args.seed
    for name, _, value in (setting.partition("=") for setting in args.set):
        if name not in sampler or isinstance(sampler[name], list):
            raise DexError(f"--set: the sampler has no widget named {name!r}")
        sampler[name] = value  # ComfyUI converts and checks it.
    return graph


def score_guided(case: Case, server: ComfyClient, graph: Graph, lpips: Lpips) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        scan, workflow = folder / f"dex_benchmark_{case.name}.png", folder / "workflow.json"
        to_pillow(case.scan.to_srgb()).save(scan)
        workflow.write_text(json.dumps(graph))
        collect(server, queue_scan(server, scan, workflow), folder, "result", {})
        layer_a, layer_b = (read_scan(folder / f"result_{side}.png").to_srgb() for side in "ab")
    return score_pair((layer_a, layer_b), case.truth, case.stops, lpips=lpips)


def verdict(records: list[Record]) -> str:
    wins = sum(record["methods"]["guided"]["lpips"] < record["methods"]["dip"]["lpips"] for record in records)
    outcome = "reaches" if 2 * wins >= len(records) else "misses"
    return f"Guided beats DIP in LPIPS on {wins} of {len(records)} cases, which {outcome} the target of half."


def run(args: argparse.Namespace) -> str:
    server, graph, lpips = ComfyClient(args.server.rstrip("/")), build_graph(args), Lpips(args.device)
    records = []
    for case in tqdm(
        load_cases(args.photos, args.count, args.size, "clean", args.seed), total=args.count, disable=None
    ):
        guided = score_guided(case, server, graph, lpips)  # First, so that a wrong name or address fails at once.
        record, _ = run_case(case, bundled(args.device), ["dip", "one_pass"], args, lpips)
        guided["db_over_scan"] = guided["psnr"] - record["methods"]["scan"]["psnr"]
        record["methods"]["guided"] = guided
        records.append(record)
    heading = f"{len(records)} cases from `{args.photos.name}`, guided by `{args.checkpoint}` {' '.join(args.set)}"
    return f"{markdown(records, heading)}\n{verdict(records)}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--server", required=True, help="a ComfyUI with dex")
    parser.add_argument("--checkpoint", required=True, help="as Load Checkpoint lists it")
    parser.add_argument("--set", nargs="+", default=[], metavar="WIDGET=VALUE", help="such as denoise=0.4 runs=2")
    parser.add_argument("--prompt", default="", help="one prompt for every chain, in place of automatic ones")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--size", type=int, default=256, help="side of the cases that are mixed here")
    parser.add_argument("--dip-steps", type=int, default=DipConfig.steps)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu", help="for DIP, the first look and LPIPS")
    parser.set_defaults(curve="srgb")
    try:
        print(run(parser.parse_args(arguments)))
    except (DexError, *FAILURES) as error:
        raise SystemExit(str(error).splitlines()[0]) from None


if __name__ == "__main__":
    main()
