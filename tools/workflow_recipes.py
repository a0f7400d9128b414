"""The shipped workflows: which nodes, how they are wired and how they are grouped. make_workflows.py draws them.

A setting that is not given here takes the node's default. `"@load.density"` is a wire from that output of that node.
"""

from dataclasses import dataclass
from typing import Any

Node = dict[str, Any]
Column = list[Node]

CHECKPOINT = {
    "name": "v1-5-pruned-emaonly-fp16.safetensors",
    "url": "https://huggingface.co/Comfy-Org/stable-diffusion-v1-5-archive/resolve/main/"
    "v1-5-pruned-emaonly-fp16.safetensors",
    "directory": "checkpoints",
}


@dataclass(frozen=True)
class Recipe:
    note: str
    groups: dict[str, list[Column]]


def node(key: str, kind: str, title: str | None = None, **inputs: Any) -> Node:
    return {"key": key, "kind": kind, "title": title, "inputs": inputs}


def wires(source: str, *names: str) -> dict[str, str]:
    """Joins outputs of `source` to the inputs of the same names."""
    return {name: f"@{source}.{name}" for name in names}


FRAME = wires("load", "density")
MEASURED = FRAME | wires("confidence", "confidence")
PAIR = ("layer_a", "layer_b")
LOAD = node("load", "LoadDensity")
CONFIDENCE = node("confidence", "ConfidenceMask", **FRAME)
SPLIT = node("split", "DexSplit", **FRAME)
FIT = node("fit", "FitGains", **MEASURED, **wires("split", *PAIR, "gains"))
FIRST_STEPS = {"Read the scan": [[LOAD]], "Take the first looks": [[SPLIT, CONFIDENCE], [FIT]]}
LOAD_CHECKPOINT = node("checkpoint", "CheckpointLoaderSimple", ckpt_name=CHECKPOINT["name"]) | {"models": [CHECKPOINT]}
CHECKPOINT_SCHEDULE = {"cfg": 5, "sampler_name": "euler_ancestral", "scheduler": "normal"}
SCENES = ("photo of an astronaut in an orange suit beside a flag", "photo of a cup of coffee on a wooden table")


def save(source: str) -> Node:
    return node("save", "DexSaveLayers", **wires(source, "layers"))


def last_steps(source: str) -> dict[str, list[Column]]:
    project = node("project", "ExposureProjection", **FRAME, **wires(source, *PAIR, "gains", "split"))
    return {"Back to scan size, and save": [[project], [save("project")]]}


def prompts(text_a: str, text_b: str) -> Column:
    texts = {"a": text_a, "b": text_b, "neither": "double exposure, ghosting, transparent, overlay, blurry"}
    return [
        node(f"text_{name}", "CLIPTextEncode", f"Prompt: {name}", clip="@checkpoint.CLIP", text=text)
        for name, text in texts.items()
    ]


def dual_sampler(**inputs: Any) -> Node:
    starts = {"start_a": "@split.layer_a", "start_b": "@split.layer_b", "split": "@split.split"}
    return node("sampler", "DualKSamplerProjected", **MEASURED, **wires("fit", "gains"), **starts, **inputs)


def on_checkpoint(loaders: Column, texts: Column) -> dict[str, list[Column]]:
    sampler = dual_sampler(
        model="@checkpoint.MODEL",
        vae="@checkpoint.VAE",
        positive_a="@text_a.CONDITIONING",
        positive_b="@text_b.CONDITIONING",
        negative="@text_neither.CONDITIONING",
        steps=24,
        denoise=0.6,
        **CHECKPOINT_SCHEDULE,
    )
    return FIRST_STEPS | {"Two chains on your checkpoint": [loaders, texts, [sampler]]} | last_steps("sampler")


def stock_stage(stage: int, pictures: dict[str, str], gains: str, steps: tuple[int, int], size: str) -> list[Column]:
    """Both chains through stock samplers, then projected. A stage ends without noise, which cannot be projected."""
    encoders, samplers, decoders = [], [], []
    for chain, (side, picture) in enumerate(pictures.items()):
        key = f"{side}{stage}"
        encoders.append(node(f"encode_{key}", "VAEEncode", pixels=picture, vae="@checkpoint.VAE"))
        samplers.append(
            node(
                f"sample_{key}",
                "KSamplerAdvanced",
                f"Chain {side}, stage {stage}",
                model="@checkpoint.MODEL",
                positive=f"@text_{side}.CONDITIONING",
                negative="@text_neither.CONDITIONING",
                latent_image=f"@encode_{key}.LATENT",
                noise_seed=2 * stage + chain,
                steps=30,
                start_at_step=steps[0],
                end_at_step=steps[1],
                **CHECKPOINT_SCHEDULE,
            )
        )
        decoders.append(node(f"decode_{key}", "VAEDecode", samples=f"@sample_{key}.LATENT", vae="@checkpoint.VAE"))
    layers = {f"layer_{side}": f"@decode_{side}{stage}.IMAGE" for side in pictures}
    fit = node(f"fit{stage}", "FitGains", **MEASURED, **layers, gains=gains)
    inputs = FRAME | layers | wires(fit["key"], "gains") | wires("split", "split")
    return [encoders, samplers, [*decoders, fit], [node(f"project{stage}", "ExposureProjection", **inputs, size=size)]]


_OWN_SCAN = "Pick your own scan in the first node, or drop one on it."
_SAVED = "The pictures are saved in output/dex."
_NEEDS_CHECKPOINT = "Needs a checkpoint of your own. Quality with Stable Diffusion is unmeasured."

RECIPES = {
    "separate": Recipe(
        f"**Press Run** to take the example apart. Nothing is downloaded.\n\n{_OWN_SCAN} {_SAVED}\n\n"
        "If parts land in the wrong picture, open the template **paint_hints**.",
        FIRST_STEPS
        | {
            "Later looks, by two chains": [
                [node("prior", "DexBundledPrior", **wires("split", "split"))],
                [dual_sampler(**wires("prior", "model", "vae", "positive_a", "positive_b"))],
            ]
        }
        | last_steps("sampler"),
    ),
    "one_node": Recipe(
        f"**Press Run.** One node does all that `dex separate` does.\n\n{_OWN_SCAN} {_SAVED}",
        {"Separate": [[node("separate", "DexSeparate")]], "Save": [[save("separate")]]},
    ),
    "paint_hints": Recipe(
        "1. **Run** once.\n2. Right-click the picture on a Paint node and choose **Open in MaskEditor**.\n"
        "3. Dab a few things that belong to that photo, and save. One mask is enough.\n4. **Run** again.",
        {
            "Read the scan": [[LOAD]],
            "Paint": [[node(f"paint_{side}", "DexPaintMask", f"Paint photo {side}", **FRAME) for side in "ab"]],
            "Split with your hints": [
                [node("split", "DexSplit", **FRAME, hint_a="@paint_a.mask", hint_b="@paint_b.mask")]
            ],
        }
        | last_steps("split"),
    ),
    "known_photo": Recipe(
        "With a clean copy of one photo, dex aligns it, takes its light away and returns the other as layer b.\n\n"
        f"Pick the scan and the copy, then **Run**. {_SAVED}",
        {
            "Read the scan and the copy": [
                [LOAD],
                [
                    node(
                        "copy",
                        "LoadDensity",
                        "The known photo",
                        scan="dex example, known photo",
                        scan_type="positive",
                        curve="srgb",
                        border="none",
                    )
                ],
            ],
            "Take the copy away": [[node("known", "DexKnownLayer", **FRAME, known="@copy.positive")]],
            "Finish and save": [[node("finish", "DexFinishLayers", **wires("known", "layers"))], [save("finish")]],
        },
    ),
    "candidates": Recipe(
        "Tries several methods and ranks them without knowing the truth. Tick the slow ones to add them.\n\n"
        "Change **rank** to save another candidate: they are not computed again.",
        {
            "Read the scan": [[LOAD]],
            "Rank and pick": [
                [node("rank", "DexCandidates", **FRAME), node("pick", "DexPickCandidate", **wires("rank", "ranked"))]
            ],
        }
        | last_steps("pick"),
    ),
    "checkpoint": Recipe(
        "Describe each photo in its prompt, then **Run**. Both chains start from the first split."
        f"\n\n{_NEEDS_CHECKPOINT}",
        on_checkpoint([LOAD_CHECKPOINT], prompts(*SCENES)),
    ),
    "checkpoint_auto_prompts": Recipe(
        "A vision-language model, downloaded on first use, writes both prompts. Type in an override to replace one."
        f"\n\n{_NEEDS_CHECKPOINT}",
        on_checkpoint(
            [LOAD_CHECKPOINT, node("describe", "DexDescribeScenes", **wires("split", "split"))],
            prompts("@describe.prompt_a", "@describe.prompt_b"),
        ),
    ),
    "two_ksamplers": Recipe(
        "Two stock chains share one model, and meet in Exposure Projection after each stage. "
        f"Each stage must end without leftover noise.\n\n{_NEEDS_CHECKPOINT}",
        FIRST_STEPS
        | {
            "Checkpoint and prompts": [
                [
                    LOAD_CHECKPOINT,
                    *(
                        node(
                            f"up_{side}",
                            "ImageScaleBy",
                            image=f"@split.layer_{side}",
                            upscale_method="bicubic",
                            scale_by=2,
                        )
                        for side in "ab"
                    ),
                ],
                prompts(*SCENES),
            ],
            "Stage 1": stock_stage(1, {"a": "@up_a.IMAGE", "b": "@up_b.IMAGE"}, "@fit.gains", (12, 21), "input"),
            "Stage 2": stock_stage(
                2, {"a": "@project1.layer_a", "b": "@project1.layer_b"}, "@project1.gains", (21, 30), "scan"
            ),
            "Save": [[save("project2")]],
        },
    ),
}
