"""A mask painted in ComfyUI's mask editor, on the positive whatever the scan's own format."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from comfy_api.latest import io
from PIL import Image

from ..dex_core.errors import DexError
from ..dex_core.physics.arrays import Picture
from ..dex_core.resizing import resize
from ..dex_core.separation.frame import Frame
from .display import preview_size, show
from .folders import fingerprint, input_file
from .sockets import CATEGORY, density_input, output

_HOW_TO_PAINT = "Right-click the picture, choose Open in MaskEditor, paint, save, and run again."
_COMPARED_SIZE = (64, 64)
_SAME_FRAME_CORRELATION = 0.8


class DexPaintMask(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DexPaintMask",
            display_name="Paint Mask (dex)",
            category=CATEGORY,
            description="Shows the positive, so that you can paint a hint on it in the mask editor.",
            is_output_node=True,
            inputs=[
                density_input(),
                # The mask editor stores its result in whichever widget is called `image`.
                io.String.Input("image", default="", tooltip="Filled in by the mask editor. Clear it to start again."),
            ],
            outputs=[output(io.Mask, "mask", "1 where you painted. All zero until you do.")],
        )

    @classmethod
    def fingerprint_inputs(cls, image: str | None = None, **_: Any) -> Any:
        return fingerprint(input_file(image)) if image else None

    @classmethod
    def execute(cls, density: Frame, image: str) -> io.NodeOutput:
        positive = resize(density.density.positive, preview_size(density.density.positive))
        nothing = torch.zeros(1, *positive.shape[:2])
        if not image:
            return io.NodeOutput(nothing, ui=show(positive, text=_HOW_TO_PAINT))
        painting = _read_painting(input_file(image))
        if not _was_painted_on(painting, positive):
            shown = show(positive, text=f"The last marks were made on another frame, so they are off. {_HOW_TO_PAINT}")
            return io.NodeOutput(nothing, ui=shown | {"stale": [image]})
        mask = 1 - painting[..., 3]
        # Shown with its holes, from which the mask editor takes up the marks again.
        shown = show(np.dstack([resize(positive, mask.shape).repeat(3 // positive.shape[2], 2), 1 - mask]))
        text = (
            f"{mask.mean():.1%} painted." if mask.any() else "Nothing is masked. Use the mask pen, not the paint pen."
        )
        return io.NodeOutput(torch.from_numpy(mask)[None], ui=shown | {"text": [text]})


def _read_painting(file: Path) -> Picture:
    try:
        with Image.open(file) as painting:
            return np.asarray(painting.convert("RGBA"), np.float32) / np.float32(255)
    except OSError as error:
        raise DexError(f"{file.name}: not a picture from the mask editor; clear `image` and paint again") from error


def _was_painted_on(painting: Picture, positive: Picture) -> bool:
    """Whether the unpainted parts show this frame, in any tone. Marks made for another scan would mislead."""
    if abs(np.log(painting.shape[0] * positive.shape[1] / (painting.shape[1] * positive.shape[0]))) > 0.01:
        return False
    small = resize(painting, _COMPARED_SIZE)
    unpainted = small[..., 3] > 0.99
    before, now = small[..., :3].mean(-1)[unpainted], resize(positive, _COMPARED_SIZE).mean(-1)[unpainted]
    if unpainted.mean() < 0.05 or max(before.std(), now.std()) < 0.02:
        return True  # Too little is left to tell by.
    return bool(np.cov(before, now)[0, 1] > _SAME_FRAME_CORRELATION * before.std() * now.std())
