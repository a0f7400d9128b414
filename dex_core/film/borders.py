"""Finding the photograph inside a print's border, a holder, or a strip of film with its sprocket holes.

A border ends in a long straight step, with blank material just outside it. Skies and walls can look like that on
one side, so a step only counts with more evidence: a twin on the opposite side, sprocket holes, or pure black.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..physics.arrays import Picture
from ..physics.density import Window
from ..resizing import resize

Span = tuple[int, int]

_SAMPLES = 96  # Along each line.
_ALONG = np.linspace(-0.5, 0.5, _SAMPLES)
_TREND = np.linalg.qr(np.vander(_ALONG, 5))[0]  # Uneven light: what a low polynomial explains.
_SLOPES = np.array(sorted(np.linspace(-0.09, 0.09, 37), key=abs))  # Up to five degrees.
_STEP = 0.025  # In sRGB values, as are the next four.
_BLANK = 0.012
_SAME_LEVEL = 0.05
_BLACK = 0.08
_WHITE = 0.9
_MOST_LINES = 12
_THIN = 0.05  # Of the scan's side.
_NARROWEST_FRAME = 0.6  # Width over height; half frames are 0.75.


class Line(NamedTuple):
    """Where the picture starts, counted from one side of the scan, at the first pixel along that side."""

    depth: float
    slope: float


class Frame(NamedTuple):
    window: Window
    margins: list[Picture]
    """The colour just outside each edge that was found."""
    sprockets: bool
    lines: tuple[Line | None, ...] = (None,) * 4
    """The top, bottom, left and right edges, where they are tilted."""


@dataclass(frozen=True, eq=False)
class _Edge:
    depth: int
    """From the scan's side to the first row that is picture all the way along."""
    middle: int
    """The depth halfway along."""
    slope: float
    colour: Picture
    step: float
    """The share of its length along which the picture differs from the margin."""
    beyond: float
    """How much lighter or darker than nearly all of the picture the margin is; negative if it is neither."""
    blank_outside: bool
    plain_outside: bool
    """Blank, and of one level throughout."""
    pitch: float
    """Of the sprocket holes just outside; 0 if there are none."""

    @property
    def level(self) -> float:
        return float(self.colour.mean())

    @property
    def extreme(self) -> bool:
        return self.beyond >= 0


Edges = tuple[_Edge | None, _Edge | None]


def find_frame(preview: Picture) -> Frame:
    """`preview` is the whole scan in sRGB, at most about a thousand pixels long."""
    height, width = preview.shape[:2]
    frame = Frame(Window(0, 0, height, width), [], False)
    if min(height, width) < 32:
        return frame
    grey = preview @ np.full(preview.shape[2], 1 / preview.shape[2], np.float32)
    rows, columns = _busy_span(grey), _busy_span(grey.T)
    # The first look, at the middle of each side, only finds how far the sides run; the later ones test all of them.
    for trim in (0.2, 0.04, 0.04):
        centres = [(sum(span) - 1) / 2 for span in (columns, columns, rows, rows)]
        top, bottom = _both_sides(preview, rows, _trimmed(columns, trim))
        left, right = _both_sides(preview.transpose(1, 0, 2), columns, _trimmed(rows, trim))
        across, down = _choose(top, bottom, height), _choose(left, right, width)
        down = _between_frames(down, left, right, width, across, height)
        across = _between_frames(across, top, bottom, height, down, width)
        rows, columns = _inside(across, height), _inside(down, width)
        edges = [edge for edge in across + down if edge]
        window = Window(rows[0], columns[0], rows[1], columns[1])
        if min(rows[1] - rows[0], columns[1] - columns[0]) < 16:
            break
        settled = window == frame.window
        lines = tuple(map(_line, across + down, centres))
        frame = Frame(window, [edge.colour for edge in edges], any(edge.pitch for edge in edges), lines)
        if settled or not edges:
            break
    return frame


def _line(edge: _Edge | None, centre: float) -> Line | None:
    tilted = edge and edge.depth > edge.middle
    return Line(edge.middle - edge.slope * centre, edge.slope) if edge and tilted else None


def _busy_span(grey: NDArray[np.float32]) -> Span:
    """The rows between any empty margins, which on a scanner's bed may be most of the scan."""
    busy = np.flatnonzero(grey.std(axis=1) > 2 * _BLANK)
    return (int(busy[0]), int(busy[-1]) + 1) if len(busy) >= 16 else (0, len(grey))


def _trimmed(span: Span, share: float) -> Span:
    cut = int(share * (span[1] - span[0]))
    return span[0] + cut, span[1] - cut


def _inside(edges: Edges, length: int) -> Span:
    return edges[0].depth if edges[0] else 0, length - (edges[1].depth if edges[1] else 0)


def _both_sides(preview: Picture, rows: Span, columns: Span) -> tuple[list[_Edge], list[_Edge]]:
    width = columns[1] - columns[0]
    strip = resize(preview[:, slice(*columns)], (len(preview), _SAMPLES))
    dark, light = np.percentile(strip[slice(*_trimmed(rows, 0.25))].mean(axis=2), [10, 90])
    middle = sum(rows) // 2
    return _edges(strip, width, middle, (dark, light)), _edges(strip[::-1], width, len(strip) - middle, (dark, light))


def _edges(strip: Picture, width: int, reach: int, tones: tuple[float, float]) -> list[_Edge]:
    """Every line in the top `reach` rows that might end a border, outermost first."""
    grey = strip.mean(axis=2)
    last = len(grey) - 1
    offsets = np.arange(reach)
    rise = grey[(offsets + 1).clip(0, last)] - grey[(offsets - 2).clip(0)]
    # The step from one row to the next breaks ties, so that the line that follows the edge exactly wins.
    votes = np.sign(rise) * (np.abs(rise) > _STEP) + 2 * (grey[offsets] - grey[(offsets - 1).clip(0)]).clip(-0.15, 0.15)
    shifts = np.rint(np.outer(_SLOPES, _ALONG) * width).astype(int)
    samples = np.arange(_SAMPLES)
    support = np.abs([votes[(offsets[:, None] + shift).clip(0, reach - 1), samples].mean(axis=1) for shift in shifts])
    edges = []
    for _ in range(_MOST_LINES):
        slope, offset = divmod(int(support.argmax()), reach)
        if support[slope, offset] < 0.3:
            break
        shift = shifts[slope]
        # Every line that touches this one owes its votes to the same edge.
        support[np.abs(offsets - offset) <= 2 + np.abs(shifts - shift).max(axis=1, keepdims=True)] = 0
        levelled = strip[(np.arange(max(offset + 4, 8))[:, None] + shift).clip(0, last), samples]
        edges.append(_examine(levelled, offset, float(_SLOPES[slope]), (len(grey), width), tones))
    return sorted(filter(None, edges), key=lambda edge: edge.depth)


def _examine(
    levelled: Picture, offset: int, slope: float, size: tuple[int, int], tones: tuple[float, float]
) -> _Edge | None:
    """`levelled` holds the rows down to just past the line at `offset`, sheared so that it lies level."""
    grey = levelled.mean(axis=2)
    ripple = grey - grey @ _TREND @ _TREND.T
    roughness = np.percentile(np.abs(ripple), 80, axis=1)
    first = max(offset - 4, 0)
    outer = first + int(roughness[first : max(offset - 1, 1)].argmin())
    unlike_margin = np.flatnonzero(np.abs(grey[:outer] - grey[outer]).mean(axis=1) > _STEP)
    margin_start = unlike_margin[-1] + 1 if len(unlike_margin) else 0
    pitch = _sprocket_pitch(ripple[: margin_start + 1], size[1])
    if roughness[outer] > _BLANK and not pitch:  # Some cameras' frames touch the holes, leaving no blank row.
        return None
    change = grey[outer : offset + 4] - grey[outer]
    distance = np.abs(change).mean(axis=1)
    inner = int((distance >= 0.75 * distance[-1]).argmax())
    level = float(np.median(grey[outer]))
    outside = grey[: outer + 1]
    # A caption or a ragged edge may spoil a few rows.
    blank = roughness[: outer + 1] <= _BLANK
    mostly_blank = (~blank).sum() <= min(0.025 * size[0], 0.4 * outer)
    tilt = round(abs(slope) * size[1] / 2)
    return _Edge(
        depth=outer + inner + (tilt + 1 if tilt else 0),
        middle=outer + inner,
        slope=slope,
        colour=np.median(levelled[outer], axis=0),
        step=float(max((change[inner] > _STEP).mean(), (change[inner] < -_STEP).mean())),
        beyond=float(max(tones[0] - level, level - tones[1])),
        blank_outside=bool(mostly_blank and np.median(outside.std(axis=1)) < _BLANK),
        plain_outside=bool(np.percentile(np.abs(outside - level), 95) < 1.5 * _BLANK),
        pitch=pitch,
    )


def _sprocket_pitch(ripple: NDArray[np.float64], width: int) -> float:
    """The spacing of a row of holes that ends near the last row: one strong beat, the same for several rows."""
    ripple = ripple[-width // 5 :]
    busy = np.flatnonzero(ripple.std(axis=1) > 0.03)
    power = np.abs(np.fft.rfft(ripple[busy], 4 * _SAMPLES, axis=1)) ** 2
    beat = power[:, 14:].argmax(axis=1) + 14  # In quarters of a cycle: at least 3.5 holes along the side.
    near_beat = np.abs(np.arange(power.shape[1]) - beat[:, None]) <= 4
    regular = (power * near_beat).sum(axis=1) > 0.55 * power.sum(axis=1)
    if not regular.any():
        return 0.0
    typical = np.median(beat[regular])
    rows, pitch = busy[regular & (np.abs(beat - typical) <= 1)], float(4 * width / typical)
    return pitch if len(rows) >= max(3, 0.2 * pitch) and len(ripple) - rows[-1] < 0.4 * pitch else 0.0


def _choose(near: list[_Edge], far: list[_Edge], length: int) -> Edges:
    twins = [pair for pair in product(near, far) if _are_twins(*pair, length)]
    if twins:
        # Any line near sprocket holes has them just outside, so there the clearest pair comes before the innermost.
        first, second = max(
            twins, key=lambda pair: sum(length * (edge.pitch > 0 and edge.step > 0.8) + edge.depth for edge in pair)
        )
        return _past_rebate(first, near, length), _past_rebate(second, far, length)
    alone = [next((edge for edge in side if _stands_alone(edge, length)), None) for side in (near, far)]
    return _past_rebate(alone[0], near, length), _past_rebate(alone[1], far, length)


def _are_twins(first: _Edge, second: _Edge, length: int) -> bool:
    if first.pitch and second.pitch:
        # 35 mm film has a hole every 4.75 mm, and 25.4 mm between its two rows.
        standard = 4 < (length - first.depth - second.depth) / first.pitch < 6
        return abs(first.pitch / second.pitch - 1) < 0.15 and (standard or (first.extreme and second.extreme))
    if np.abs(first.colour - second.colour).max() > _SAME_LEVEL or max(first.step, second.step) < 0.6:
        return False
    if first.plain_outside and second.plain_outside and min(first.step, second.step) > 0.8:
        return True
    return all(edge.blank_outside and (edge.extreme or edge.level < _BLACK) for edge in (first, second))


def _stands_alone(edge: _Edge, length: int) -> bool:
    if edge.pitch:
        return edge.extreme and edge.step > 0.9 and edge.depth < 2 * edge.pitch
    white_sliver = edge.level > _WHITE and edge.depth < _THIN * length
    return edge.plain_outside and edge.step > 0.9 and edge.extreme and (edge.level < _BLACK or white_sliver)


def _past_rebate(edge: _Edge | None, side: list[_Edge], length: int) -> _Edge | None:
    """A holder often leaves a thin line of unexposed film showing."""
    if edge is None or edge.pitch:
        return edge
    nested = [other for other in side if other.extreme and 0 < other.depth - edge.depth < _THIN * length]
    return nested[-1] if nested else edge


def _between_frames(found: Edges, near: list[_Edge], far: list[_Edge], length: int, rails: Edges, width: int) -> Edges:
    """On a strip, which has `rails` along both sides, the gaps that part the middle frame from its neighbours."""
    if not (rails[0] and rails[1]) or (all(found) and not rails[0].pitch):
        return found
    start, end = _inside(rails, width)

    def gaps(side: list[_Edge], border: _Edge | None) -> list[_Edge | None]:
        deeper = [edge for edge in side if edge.depth > (border.depth if border else 0)]
        likely = [edge for edge in deeper if edge.extreme and edge.step > 0.7 and like_rails(edge)]
        # A post in deep shadow can pass for a gap, but a true gap is emptier still.
        emptiest = max((edge.beyond for edge in likely), default=0)
        return [border, *(edge for edge in likely if edge.beyond > emptiest - _SAME_LEVEL)]

    def like_rails(edge: _Edge) -> bool:
        return any(rail and abs(edge.level - rail.level) < 3 * _SAME_LEVEL for rail in rails)

    def size(pair: Edges) -> int:
        first, last = _inside(pair, length)
        return last - first

    pairs = product(gaps(near, found[0]), gaps(far, found[1]))
    return min((pair for pair in pairs if size(pair) >= _NARROWEST_FRAME * (end - start)), key=size, default=found)
