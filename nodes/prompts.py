"""DexDescribeScenes: a prompt for each chain, for the stock text encoders."""

from comfy_api.latest import io

from ..dex_core.prompts import MODELS, VisionLanguageModel, describe_scene
from . import host
from .host.language_model import on_compute_device
from .sockets import CATEGORY, Split, SplitSocket, output


class DexDescribeScenes(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DexDescribeScenes",
            display_name="Describe Scenes (dex)",
            category=CATEGORY,
            description="A vision-language model writes a prompt for each photograph. It is downloaded on first use.",
            inputs=[
                SplitSocket.Input("split", tooltip="The first split. The model looks at each of its layers."),
                io.Combo.Input(
                    "model",
                    options=list(MODELS),
                    tooltip="From the Hugging Face Hub: 1 GB, 0.5 GB and 4.5 GB, in this order.",
                ),
                *(
                    io.String.Input(
                        f"override_{side}",
                        default="",
                        multiline=True,
                        tooltip=f"Type here to replace the description of photograph {side}.",
                    )
                    for side in "ab"
                ),
            ],
            outputs=[
                output(io.String, f"prompt_{side}", f"What photograph {side} shows, for a text encoder.")
                for side in "ab"
            ],
        )

    @classmethod
    def execute(cls, split: Split, model: str, override_a: str, override_b: str) -> io.NodeOutput:
        prompts = [override_a.strip(), override_b.strip()]
        if not all(prompts):
            ask = VisionLanguageModel(model, host.compute_device() == "cpu", host.stop_if_cancelled)
            with on_compute_device(ask.network):
                prompts = [
                    typed or describe_scene(split.frame.working, layer, ask)
                    for typed, layer in zip(prompts, split.result.layers, strict=True)
                ]
        return io.NodeOutput(*prompts, ui={"text": [f"a: {prompts[0]}\nb: {prompts[1]}"]})
