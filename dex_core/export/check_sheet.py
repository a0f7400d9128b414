"""One picture that shows what the scan proves and what was guessed."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ..files.samples import to_pillow
from ..physics.arrays import Picture
from ..physics.balance import mix
from ..physics.density import Density
from ..resizing import Size, resize
from ..separation.result import SeparationResult

_PANEL_SIDES = (320, 640)  # The least leaves room for the captions.
_GAP, _CAPTION_HEIGHT = 6, 26
_DIFFERENCE_GAIN = 8
_LARGEST_GUESS = 0.2
_MARK_COLOURS = ((255, 0, 0), (0, 70, 255))
_HEAT = np.array([(0, 0, 0), (0.25, 0.05, 0.45), (0.75, 0.2, 0.35), (1, 0.6, 0.1), (1, 1, 0.7)])


def check_sheet(density: Density, result: SeparationResult) -> Picture:
    """For a result at scan size: the scan and both layers; below them the sum, its error and what was guessed."""
    scan_size = density.positive.shape[:2]
    side = int(np.clip(max(scan_size), *_PANEL_SIDES))
    zoom = side / max(scan_size)
    size = max(1, round(scan_size[0] * zoom)), max(1, round(scan_size[1] * zoom))
    step = math.ceil(0.5 / zoom)  # Skipping pixels keeps the cost the same for any scan.
    scan, layer_a, layer_b = (picture[::step, ::step].copy() for picture in (density.positive, *result.layers))
    total = recombine(density, result, (layer_a, layer_b))
    pictures = {
        "scan": scan,
        "layer a": layer_a,
        "layer b": layer_b,
        "a + b": total,
        f"a + b against the scan, x{_DIFFERENCE_GAIN}": _DIFFERENCE_GAIN * np.abs(total - scan),
    }
    panels = {caption: to_pillow(picture).resize(size[::-1]) for caption, picture in pictures.items()}
    if result.marks is not None:
        marked = _with_marks(panels.pop("scan"), _in_frame(result.marks, density, size))
        panels = {"scan, with marks: red on a, blue on b": marked, **panels}
    caption = "what was guessed: " + ("not known for this method" if result.guessed is None else "bright is less sure")
    panels[caption] = to_pillow(_in_frame(guessed_map(result, size), density, size))
    return np.asarray(_arrange(panels, size)) / np.float32(255)


def recombine(density: Density, result: SeparationResult, layers: tuple[Picture, Picture] | None = None) -> Picture:
    """The layers exposed onto one frame again, shown as the scan is."""
    lights = [density.tone.to_light(layer) for layer in layers or result.layers]
    return density.tone.to_display(mix(lights, result.balance.weights)).clip(0, 1)


def guessed_map(result: SeparationResult, size: Size) -> Picture:
    """From black (sure) through red to pale yellow, on one scale for every scan. Grey where the method cannot tell."""
    if result.guessed is None:
        return np.full((*size, 3), 0.5, np.float32)
    level = result.guessed[..., 0] / _LARGEST_GUESS
    colours = [np.interp(level, np.linspace(0, 1, len(_HEAT)), channel) for channel in _HEAT.T]
    return resize(np.stack(colours, -1).astype(np.float32), size)


def _in_frame(planes: Picture, density: Density, size: Size) -> Picture:
    """What covers the photograph alone, within a panel that shows its border too."""
    zoom = max(size) / max(density.positive.shape[:2])
    top, left, bottom, right = (round(edge * zoom) for edge in density.window)
    frame = np.zeros((*size, planes.shape[2]), np.float32)
    if (inside := frame[top:bottom, left:right]).size:
        inside[:] = resize(planes, inside.shape[:2])
    return frame


def _with_marks(scan: Image.Image, marks: Picture) -> Image.Image:
    """Outlined, so that they show on a scan of their own colour."""
    marked = scan.convert("RGB")
    for plane, colour in zip(np.moveaxis(marks > 0.5, -1, 0), _MARK_COLOURS, strict=True):
        painted = Image.fromarray(plane).convert("L")
        marked.paste(colour, mask=painted.point([level * 3 // 5 for level in range(256)]))
        marked.paste("white", mask=painted.filter(ImageFilter.FIND_EDGES))
    return marked


def _arrange(panels: dict[str, Image.Image], size: Size) -> Image.Image:
    cell_height, cell_width = size[0] + _CAPTION_HEIGHT + _GAP, max(size[1], _PANEL_SIDES[0]) + _GAP
    sheet = Image.new("RGB", (3 * cell_width + _GAP, 2 * cell_height), (32, 32, 32))
    draw = ImageDraw.Draw(sheet)
    for index, (caption, panel) in enumerate(panels.items()):
        left, top = _GAP + index % 3 * cell_width, index // 3 * cell_height
        draw.text((left, top + _GAP), caption, (230, 230, 230), font_size=14)
        sheet.paste(panel, (left, top + _CAPTION_HEIGHT))
    return sheet
