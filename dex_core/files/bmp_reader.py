"""BMP, which libvips does not read."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from ..errors import DexError
from .stored import Stored, check_size
from .tags import read_metadata

BMP_MAGIC = b"BM"


def read_bmp(path: Path) -> Stored:
    with BmpImageFile(path) as image:  # Not `Image.open`, whose size limit is lower than ours.
        check_size(*image.size)
        tile: Any = image.tile[0]
        codec, _, start, (_, row_bytes, *_) = tile
        # Other ComfyUI packs tell Pillow to accept cut-off files, for the whole process.
        if codec == "raw" and start + row_bytes * image.height > path.stat().st_size:
            raise DexError("the file is damaged: it is cut off")
        samples = np.asarray(image.convert("RGBA" if image.mode == "RGBA" else "RGB"))
        return Stored(samples, "BMP", metadata=read_metadata({}, dpi=image.info.get("dpi", ())))
