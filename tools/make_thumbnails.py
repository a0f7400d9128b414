"""Renews the templates' thumbnails from the committed weights. Needs no ComfyUI.

python -m tools.make_thumbnails
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dex_core.examples import EXAMPLE_SCAN, KNOWN_PHOTO
from dex_core.files.read import read_scan
from dex_core.files.samples import to_pillow
from dex_core.film.densitometry import measure_density
from dex_core.physics.arrays import Picture
from dex_core.pipeline import SeparationOptions, separate
from dex_core.separation.hints import Hints

WORKFLOWS = Path(__file__).parents[1] / "workflows"
SIDE, GAP = 400, 4
DABS = {"a": [(0.44, 0.22), (0.1, 0.3), (0.75, 0.2), (0.33, 0.68), (0.15, 0.65)], "b": [(0.45, 0.38), (0.62, 0.66)]}
"""Across and down, on the example: the face, flag, shuttle, badge and sleeve; the coffee and the spoon."""
DAB_COLOURS = {"a": (0.0, 0.8, 1.0), "b": (1.0, 0.9, 0.0)}


def dabbed(size: tuple[int, int], centres: list[tuple[float, float]]) -> Picture:
    down, across = (np.indices(size).T / size).T
    return np.any([np.hypot(across - x, down - y) < 0.04 for x, y in centres], 0).astype(np.float32)


def write_thumbnail(name: str, scan: Picture, layers: tuple[Picture, Picture] | None, caption: str) -> None:
    """The scan and a caption, above the layers if there are any."""
    half = (SIDE - GAP) // 2
    sheet = Image.new("RGB", (SIDE, SIDE), (24, 24, 24))
    draw = ImageDraw.Draw(sheet)
    top = 0 if layers else half // 2
    corners = (0, top), (0, SIDE - half), (SIDE - half, SIDE - half)
    for picture, corner in zip((scan, *(layers or ())), corners, strict=False):
        sheet.paste(to_pillow(picture).resize((half, half)), corner)
    middle = SIDE - half / 2, top + half / 2
    draw.text(middle, caption, "white", ImageFont.load_default(28), anchor="mm", align="center")
    sheet.save(WORKFLOWS / f"{name}.jpg", quality=80, optimize=True)


def main() -> None:
    density = measure_density(read_scan(EXAMPLE_SCAN))
    scan = painted = density.positive
    masks = {side: dabbed(scan.shape[:2], centres) for side, centres in DABS.items()}
    for side, mask in masks.items():
        painted = np.where(mask[..., None], np.array(DAB_COLOURS[side], np.float32), painted)
    for name, shown, options, caption in (
        ("separate", scan, SeparationOptions(method="guided"), "Separate\na frame"),
        ("one_node", scan, SeparationOptions(), "In one\nnode"),
        ("candidates", scan, SeparationOptions(method="fast"), "Ranked\ncandidates"),
        ("paint_hints", painted, SeparationOptions(hints=Hints(**masks)), "Paint\nhints"),
        ("known_photo", scan, SeparationOptions(known=read_scan(KNOWN_PHOTO).to_srgb()), "One photo\nis known"),
    ):
        write_thumbnail(name, shown, separate(density, options)[1].layers, caption)
    # These run on the user's checkpoint, so there is no result of theirs to show.
    write_thumbnail("checkpoint", scan, None, "Your own\ncheckpoint")
    write_thumbnail("checkpoint_auto_prompts", scan, None, "Automatic\nprompts")
    write_thumbnail("two_ksamplers", scan, None, "Two stock\nKSamplers")


if __name__ == "__main__":
    main()
