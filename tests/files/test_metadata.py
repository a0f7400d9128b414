"""The layers say what the scan said: dpi, date, artist and copyright, and never where it was taken."""

import json

import numpy as np
from PIL import Image

from dex_core.files.write import write_picture
from dex_core.metadata import Metadata


def test_a_png_holds_further_text(tmp_path, photo):
    text = {"workflow": json.dumps({"nodes": ["写真"] * 5000}), "prompt": "{}"}
    write_picture(tmp_path / "layer.png", np.float32(photo / 255), metadata=Metadata(png_text=text))
    with Image.open(tmp_path / "layer.png") as image:
        assert text.items() <= image.info.items()
    assert b"tEXtworkflow\0{" in (tmp_path / "layer.png").read_bytes()  # The kind of chunk that every editor reads.
