"""From a scan to the total exposure of its frame. Everything is estimated on a small copy and applied by lookup."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import DexError
from ..files.scan import Encoding, Scan
from ..physics.arrays import Picture, strips
from ..physics.colour import luminance
from ..physics.density import Density, Window
from ..resizing import resize
from .black_point import find_black_point
from .blank_film import without_blank_film
from .borders import Frame, find_frame
from .monochrome import is_monochrome
from .negative import base_among, fit_negative
from .options import FilmOptions
from .polarity import CLUE, DOUBT, margin_odds, negative_odds
from .profiles import FilmProfile, load_profile
from .reversal import reversal_tone
from .tilt import around_tilted

_PREVIEW_SIDE = 768
_SMALLEST_SIDE = 8
_LEVELS = np.linspace(0, 1, 2**16, dtype=np.float32)
_FLATTEST = 3 / 255
_RAW_FILE_ODDS, _FINISHED_FILE_ODDS = -1.0, -2.3  # Inverting a positive is the worse mistake.


def measure_density(scan: Scan, options: FilmOptions | None = None) -> Density:
    options = options or FilmOptions()
    profile = None if options.curve in ("auto", "srgb") else load_profile(options.curve)
    try:
        return _measure(scan, options, profile)
    except DexError as error:
        raise DexError(f"{scan.name}: {error}") from None


def _measure(whole: Scan, options: FilmOptions, profile: FilmProfile | None) -> Density:
    whole, options = _at_full_range(whole, options)
    scan = _cropped(whole, options.crop)
    preview = replace(scan, pixels=_shrunk(scan.pixels))
    strip = replace(whole, pixels=_shrunk(whole.pixels)) if options.crop else None
    frame = _find_frame(preview, strip, "srgb", options)
    odds = _negative_odds(preview, frame, options, profile)
    negative = odds > 0
    # Scanners write raw negatives untagged and linear, but only where there are more than 8 bits to hold them.
    encoding: Encoding = scan.encoding or ("linear" if negative and scan.bit_depth > 8 else "srgb")
    if encoding != (scan.encoding or "srgb"):
        frame = _find_frame(preview, strip, encoding, options)
    scan, preview = replace(scan, encoding=encoding), replace(preview, encoding=encoding)
    if negative and options.border == "auto":
        frame = without_blank_film(preview.to_srgb(), frame)
    picture = _interior(preview.to_srgb(), frame)
    _refuse_blank(preview.to_srgb()[frame.window.slices])
    grey = is_monochrome(picture, negative) if options.colour == "auto" else options.colour == "grey"
    if grey and scan.pixels.shape[2] > 1:
        scan, preview = (replace(each, pixels=luminance(each.pixels).clip(0, 1)) for each in (scan, preview))

    window = _enlarged(frame.window, preview.pixels, scan.pixels)
    window, wedges = around_tilted(window, frame.lines, preview.pixels.shape[:2], scan.pixels.shape[:2])
    if negative:
        density = _read_negative(scan, window, preview, frame, options, profile)
    else:
        density = _read_positive(scan, window, options, profile)
    assumed = {
        **scan.assumed,
        "encoding": encoding,
        "scan_type": "negative" if negative else "positive",
        **({"scan_type_in_doubt": True} if abs(odds) < DOUBT else {}),
        "colour": "grey" if scan.pixels.shape[2] == 1 else "colour",
        "window": [window.left, window.top, window.right, window.bottom],
        **density.assumed,
    }
    return replace(density, wedges=wedges, assumed=assumed, metadata=whole.metadata)


def _read_positive(scan: Scan, window: Window, options: FilmOptions, profile: FilmProfile | None) -> Density:
    positive = scan.pixels if scan.encoding == "srgb" else _look_up(scan, Scan.to_srgb)
    if profile and profile.reversal:
        return Density(positive, window, reversal_tone(profile.for_channels(1)[0]), assumed={"curve": profile.name})
    if options.curve == "srgb":
        return Density(positive, window, assumed={"curve": "srgb"})
    assumed = {"curve": "auto"}
    if profile:
        assumed["curve_ignored"] = f"{profile.name} is a negative film, and this scan has already been inverted"
    return Density(positive, window, tone_known=False, assumed=assumed)


def _read_negative(
    scan: Scan, window: Window, preview: Scan, frame: Frame, options: FilmOptions, profile: FilmProfile | None
) -> Density:
    if profile and profile.reversal:
        raise DexError(f"{profile.name} gives a positive, so it cannot be the curve of a negative or have a film base")
    if options.curve == "srgb":
        raise DexError(
            "this looks like a negative, and the srgb curve is for a positive; "
            "leave the curve on auto, or set the scan type to positive"
        )
    channels = scan.pixels.shape[2]
    film = profile or load_profile("generic_bw" if channels == 1 else "generic_colour")
    picture = _interior(preview.to_linear(), frame)
    black_point = find_black_point(picture, linear_file=scan.encoding == "linear")
    picture = black_point.undo(picture)

    def transmittance(colour: Any, encoding: Encoding | None) -> Picture:
        values = np.asarray(colour, np.float32)
        values = np.broadcast_to(luminance(values) if channels == 1 else values, channels)
        return black_point.undo(Scan(values, encoding).to_linear())

    base: Picture | None
    if options.film_base:
        base, source = transmittance(options.film_base, scan.encoding), "given"
        if (np.median(picture, axis=(0, 1)) > 1.1 * base).any():
            raise DexError("the film base given is darker than most of the picture; read it from unexposed film")
    else:
        base = base_among([transmittance(margin, "srgb") for margin in frame.margins], picture)
        source = "picture" if base is None else "border"
    negative = fit_negative(picture, film.for_channels(channels), base, known_film=profile is not None)
    assumed: dict[str, Any] = {
        "curve": film.name,
        "film_base_from": source,
        "film_base_density": [round(float(value), 3) for value in negative.base],
        "gamma": [
            round(float(k * curve.gamma), 3) for k, curve in zip(negative.contrast, negative.curves, strict=True)
        ],
    }
    if black_point.offset.any():
        assumed["black_point_undone"] = [round(float(value), 3) for value in black_point.offset]
    positive = _look_up(scan, lambda levels: negative.positive(black_point.undo(levels.to_linear())))
    return Density(positive, window, negative.tone, toe=max(negative.toe, Density.toe), assumed=assumed)


def _negative_odds(preview: Scan, frame: Frame, options: FilmOptions, profile: FilmProfile | None) -> float:
    """Log odds, which are infinite where the options settle it."""
    if options.scan_type == "negative" or options.film_base:
        return math.inf
    if options.scan_type == "positive" or (profile and profile.reversal):
        return -math.inf
    shown = preview.to_srgb()
    picture = _interior(shown, without_blank_film(shown, frame))
    maybe_linear = preview.encoding is None and preview.bit_depth > 8
    prior = _RAW_FILE_ODDS if maybe_linear or preview.encoding == "linear" else _FINISHED_FILE_ODDS
    prior += margin_odds(frame, picture) + CLUE * ((profile is not None) - (options.curve == "srgb"))
    return negative_odds(picture, maybe_linear, prior)


def _at_full_range(scan: Scan, options: FilmOptions) -> tuple[Scan, FilmOptions]:
    """Some scanners store 10, 12 or 14 bits in a 16-bit file without scaling them up."""
    if scan.bit_depth != 16 or scan.pixels[::16, ::16].max() > 0.25:
        return scan, options
    brightest = round(float(scan.pixels.max()) * 65535)
    # A dim scan may stay under a quarter of white too, so 14 bits count only if they are used up.
    bits = 10 if brightest < 2**10 else 12 if brightest < 2**12 else 14 if brightest == 2**14 - 1 else 16
    if bits == 16:
        return scan, options
    gain = 65535 / (2**bits - 1)
    base = options.film_base and tuple(min(gain * value, 1) for value in options.film_base)
    scan = replace(scan, pixels=(scan.pixels * gain).clip(0, 1), assumed={**scan.assumed, "bits_used": bits})
    return scan, replace(options, film_base=base)


def _find_frame(preview: Scan, strip: Scan | None, untagged: Encoding, options: FilmOptions) -> Frame:
    """The `strip` that a frame was cropped from still shows what film it is, and its base."""
    if options.border == "none":
        return Frame(Window(0, 0, *preview.pixels.shape[:2]), [], False)
    frame = find_frame(preview.to_srgb(untagged))
    if strip is None:
        return frame
    around = find_frame(strip.to_srgb(untagged))
    return frame._replace(margins=frame.margins + around.margins, sprockets=frame.sprockets or around.sprockets)


def _interior(preview: Picture, frame: Frame) -> Picture:
    """The part to estimate from. A border that was found may have ragged edges or round corners, so stay clear."""
    picture = preview[frame.window.slices]
    inset = int(0.03 * min(picture.shape[:2])) if frame.margins else 0
    return picture[inset : picture.shape[0] - inset, inset : picture.shape[1] - inset]


def _refuse_blank(picture: Picture) -> None:
    if ((picture <= Density.toe) | (picture >= Density.shoulder)).mean() > 0.999:
        raise DexError("the frame is blank or wholly clipped to black or white, so there is nothing to separate")
    if np.ptp(resize(picture, (24, 24)), axis=(0, 1)).max() < _FLATTEST:
        raise DexError("the frame is blank, so there is nothing to separate")


def _cropped(scan: Scan, crop: tuple[float, ...] | None) -> Scan:
    height, width = scan.pixels.shape[:2]
    if crop:
        unit = (width, height) * 2 if max(crop) <= 1 else (1, 1, 1, 1)
        left, top, right, bottom = (round(value * size) for value, size in zip(crop, unit, strict=True))
        if right > width or bottom > height:
            raise DexError(f"the crop reaches to {right}, {bottom}, but the scan is only {width}x{height}")
        assumed = {**scan.assumed, "crop": [left, top, right, bottom]}
        scan = replace(scan, pixels=scan.pixels[top:bottom, left:right].copy(), assumed=assumed)
        height, width = scan.pixels.shape[:2]
    if min(height, width) < _SMALLEST_SIDE:
        raise DexError(f"a frame of {width}x{height} is too small; each side needs {_SMALLEST_SIDE} pixels")
    return scan


def _shrunk(pixels: Picture) -> Picture:
    """Each pixel is the mean of a few samples from its block, so the cost does not grow with the scan."""
    step = min(round(max(pixels.shape[:2]) / _PREVIEW_SIDE), min(pixels.shape[:2]))
    if step <= 1:
        return pixels
    height, width = (size // step * step for size in pixels.shape[:2])
    offsets = np.linspace(0, step - 1, min(step, 3)).round().astype(int)
    total = np.zeros((height // step, width // step, pixels.shape[2]), np.float32)
    for row in offsets:
        for column in offsets:
            total += pixels[row:height:step, column:width:step]
    total /= len(offsets) ** 2
    return total


def _enlarged(window: Window, preview: Picture, pixels: Picture) -> Window:
    """`window` at scan size. An edge that was found moves one preview pixel inwards, since it lies within one."""
    step = min(pixels.shape[0] // preview.shape[0], pixels.shape[1] // preview.shape[1])
    slack = step > 1
    top, left = ((start + slack) * step if start else 0 for start in window[:2])
    bottom, right = (
        full if end == small else (end - slack) * step
        for end, small, full in zip(window[2:], preview.shape, pixels.shape, strict=False)
    )
    return Window(top, left, bottom, right)


def _look_up(scan: Scan, convert: Callable[[Scan], Picture]) -> Picture:
    """What `convert`, which treats each value on its own, would make of `scan`: from a 16-bit table, in strips."""
    _, width, channels = scan.pixels.shape
    table = convert(replace(scan, pixels=np.repeat(_LEVELS[:, None, None], channels, axis=2)))[:, 0]
    table = np.ascontiguousarray(table.T.clip(0, 1), np.float32)
    starts = np.tile(np.arange(channels, dtype=np.int32) * len(_LEVELS), (width, 1))
    result = np.empty(scan.pixels.shape, np.float32)
    for rows in strips(result):
        index = (scan.pixels[rows] * (len(_LEVELS) - 1) + 0.5).astype(np.int32)
        table.take(index + starts, out=result[rows], mode="clip")
    return result
