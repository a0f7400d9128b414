"""The same four files that `dex separate` writes, in ComfyUI's output folder."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from comfy_api.latest import io

from ..dex_core.export.prefix import expand_prefix
from ..dex_core.export.results import save_results
from ..dex_core.files.write import FORMATS
from .display import show
from .folders import next_output
from .host.workflow import widget_values, workflow_as_png_text
from .sockets import CATEGORY, Separation, layers_input


class DexSaveLayers(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DexSaveLayers",
            display_name="Save Layers (dex)",
            category=CATEGORY,
            description="Saves both layers in 16 bits with their colour profile, a check picture and a report.",
            is_output_node=True,
            inputs=[
                layers_input(),
                io.String.Input(
                    "filename_prefix",
                    default="dex/%scan%",
                    tooltip="In the output folder. %scan% is the scan's name, and %date:yyyy-MM-dd% today. "
                    "Numbered, so nothing is replaced.",
                ),
                io.Combo.Input("format", options=list(FORMATS), tooltip="png and tiff keep 16 bits; jpg keeps 8."),
            ],
        )

    @classmethod
    def execute(cls, layers: Separation, filename_prefix: str, format: str) -> io.NodeOutput:
        metadata = replace(layers.density.metadata, png_text=workflow_as_png_text(cls.hidden))
        density, result = replace(layers.density, metadata=metadata), layers.result
        prefix = expand_prefix(filename_prefix, density.assumed["scan"], datetime.now(), widget_values(cls.hidden))
        folder, subfolder, stem = next_output(prefix, density.positive.shape[:2])
        paths = save_results(folder, stem, density, result, picture_format=format, finishes=layers.finishes)
        saved = [{"filename": path.name, "subfolder": subfolder, "type": "output"} for path in paths]
        text = f"Saved as {Path(subfolder, stem).as_posix()}_a.{format} and _b.{format}, with check and report."
        if format == "tiff":  # Browsers cannot show it.
            return io.NodeOutput(ui=show(*layers.finished_layers(), text=text) | {"files": saved})
        return io.NodeOutput(ui=show(text=text) | {"images": saved[:2], "files": saved[2:]})
