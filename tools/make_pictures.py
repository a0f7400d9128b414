"""Renews the README's pictures from the committed weights, on default settings.

python -m tools.make_pictures
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from skimage import data

from benchmarks.cases import mixed
from dex_core import Scan, measure_density, read_scan, separate
from dex_core.examples import EXAMPLE_SCAN
from dex_core.files.samples import to_pillow

DOCS = Path(__file__).parents[1] / "docs"
SIDE, GAP = 360, 6


def double(*photos: np.ndarray) -> Scan:
    fitted = (ImageOps.fit(Image.fromarray(photo).convert("RGB"), (SIDE, SIDE)) for photo in photos)
    return Scan.from_array(mixed([np.asarray(photo) / 255 for photo in fitted], 0))


def write_strip(name: str, scan: Scan) -> None:
    density, result = separate(measure_density(scan))
    strip = Image.new("RGB", (3 * SIDE + 2 * GAP, SIDE), "white")
    for index, picture in enumerate((density.positive, *result.layers)):
        strip.paste(to_pillow(picture).resize((SIDE, SIDE), Image.Resampling.LANCZOS), (index * (SIDE + GAP), 0))
    strip.save(DOCS / f"{name}.jpg", quality=85, optimize=True)


if __name__ == "__main__":
    write_strip("example", read_scan(EXAMPLE_SCAN))
    write_strip("failure", double(data.camera(), data.chelsea().mean(-1).astype(np.uint8)))
