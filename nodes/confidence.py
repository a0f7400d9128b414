"""Where the scan measures the light, and where it only bounds it."""

from dataclasses import replace

import numpy as np
import torch
from comfy_api.latest import io
from numpy.typing import NDArray

from ..dex_core.errors import DexError
from ..dex_core.physics.arrays import Picture
from ..dex_core.physics.confidence import SHOULDER, TOE, VALID, confidence_mask
from ..dex_core.physics.density import Density
from ..dex_core.physics.measurement import Measurement
from ..dex_core.resizing import Size, resize
from ..dex_core.separation.frame import Frame
from .display import preview_size, show
from .sockets import CATEGORY, ConfidenceSocket, density_input, output

_TINTS = {TOE: (0.1, 0.35, 1.0), SHOULDER: (1.0, 0.1, 0.1)}


def measurement_at(frame: Frame, confidence: NDArray[np.uint8], size: Size) -> Measurement:
    if confidence.shape != frame.density.picture.shape:
        raise DexError("confidence: was made from another frame than density")
    return replace(Measurement.of(frame.at(size)), mask=_resize_classes(confidence, size))


def _resize_classes(confidence: NDArray[np.uint8], size: Size) -> NDArray[np.uint8]:
    """By the nearest pixel, since an average of toe and shoulder would read as valid."""
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for new, old in zip(size, confidence.shape[:2], strict=True)
    )
    return confidence[rows[:, None], columns]


def _tinted(density: Density, confidence: NDArray[np.uint8]) -> Picture:
    size = preview_size(density.picture)
    classes = _resize_classes(confidence, size)
    picture = resize(density.picture.mean(-1, keepdims=True), size).repeat(3, -1)
    for kind, tint in _TINTS.items():
        marked = (classes == kind).any(-1)
        picture[marked] = 0.25 * picture[marked] + 0.75 * np.array(tint)
    return picture


class ConfidenceMask(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ConfidenceMask",
            display_name="Confidence Mask (dex)",
            category=CATEGORY,
            description="Finds where the film saw too little light to measure (toe), or too much (shoulder).",
            is_output_node=True,
            inputs=[density_input()],
            outputs=[
                output(ConfidenceSocket, "confidence", "Toe, valid or shoulder, for each channel of each pixel."),
                output(io.Mask, "toe", "1 where some channel recorded only fog. At scan size."),
                output(io.Mask, "shoulder", "1 where some channel saturated. At scan size."),
            ],
        )

    @classmethod
    def execute(cls, density: Frame) -> io.NodeOutput:
        scan = density.density
        confidence = confidence_mask(scan)
        masks = np.zeros((2, 1, *scan.positive.shape[:2]), np.float32)
        for mask, kind in zip(masks, _TINTS, strict=True):
            mask[0][scan.window.slices] = np.logical_or.reduce(np.moveaxis(confidence, -1, 0).copy() == kind)
        toe, valid, shoulder = (
            np.count_nonzero(confidence == kind) / confidence.size for kind in (TOE, VALID, SHOULDER)
        )
        text = f"{valid:.1%} measured\n{toe:.1%} toe (blue), {shoulder:.1%} shoulder (red)"
        return io.NodeOutput(
            confidence, *torch.from_numpy(masks), ui=show(_tinted(density.reduced, confidence), text=text)
        )
