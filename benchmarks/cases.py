"""Double exposures with a known answer: mixed here from a folder of photos, or read from a folder of cases."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from dex_core.errors import DexError
from dex_core.files.read import read_scan
from dex_core.files.samples import to_pillow
from dex_core.files.scan import Scan
from dex_core.film.profiles import load_profile
from dex_core.physics.arrays import Picture
from dex_core.physics.colour import linear_to_srgb, luminance, srgb_to_linear
from dex_core.physics.gains import balance_from_stops
from dex_core.physics.tone import SRGB, ToneCurve

Pair = tuple[Picture, Picture]

TIERS = ("clean", "lab", "negative")
_STOPS = (0.0, 0.0, 0.5, 1.0, 2.0)
_BW_FILMS = ("kodak_tri_x_400", "kodak_tri_x_400_dev_9", "kodak_5222", "kodak_5222_dev_5")
_DABS = 6


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    scan: Scan
    truth: Pair
    stops: float
    """How much stronger `truth[0]` was exposed."""
    hints: Pair
    """HxW masks, with a few dabs on each photo."""
    mixture: Picture
    """The scan as a perfect positive. Handing it back twice is the row that every method must beat."""


def load_cases(folder: Path, count: int, size: int, tier: str, seed: int) -> Iterator[Case]:
    """The first `count` cases in a folder that has a cases.json; otherwise new ones, from the photos in it."""
    return _read(folder, count) if (folder / "cases.json").exists() else _make(folder, count, size, tier, seed)


def mix(photos: Pair, stops: float, tone: ToneCurve = SRGB) -> Picture:
    """The light on a frame that was exposed to both."""
    first, second = balance_from_stops(stops).weights
    return first * tone.to_light(photos[0]) + second * tone.to_light(photos[1])


def partly_covered(photo: Picture, rng: Generator) -> tuple[Picture, NDArray[np.bool_]]:
    """A square photo whose frame ends, or has a gap, inside the picture; and where it is wholly missing."""
    side = len(photo)
    rows, columns = np.indices((side, side))
    place = columns + rng.choice([0, rng.uniform(-0.02, 0.02)]) * (rows - side / 2)
    start = round(side * rng.uniform(0.2, 0.85)) - 0.5
    end = start + round(side * rng.choice([rng.uniform(0.04, 0.22), 1]))
    cover = (np.maximum(start - place, place - end) / rng.choice([0.01, rng.uniform(1, 4)]) + 0.5).clip(0, 1)
    cover = np.rot90(cover, rng.choice(4, p=[0.4, 0.1, 0.4, 0.1])).astype(np.float32)
    return linear_to_srgb(srgb_to_linear(photo) * cover[..., None]), cover == 0


def _read(folder: Path, count: int) -> Iterator[Case]:
    listing = json.loads((folder / "cases.json").read_bytes())

    def pair(kind: str, name: str) -> Pair:
        first, second = (read_scan(folder / kind / f"{name}_{side}.png").to_srgb() for side in "ab")
        return first, second

    for name, stops in list(listing["stops_apart"].items())[:count]:
        scan, (dabs_a, dabs_b) = read_scan(next((folder / "scans").glob(f"{name}.*"))), pair("hints", name)
        photo_a, photo_b = np.broadcast_arrays(*pair("truth", name))
        mixture = linear_to_srgb(mix((photo_a, photo_b), stops)) if listing["tier"] == "negative" else scan.to_srgb()
        yield Case(name, scan, (photo_a, photo_b), stops, (dabs_a[..., 0], dabs_b[..., 0]), mixture)


def _make(folder: Path, count: int, size: int, tier: str, seed: int) -> Iterator[Case]:
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".png"))
    if len(paths) < 2 * count:
        raise DexError(f"{folder}: {count} cases need {2 * count} photos, and there are {len(paths)}")
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(len(paths))[: 2 * count].reshape(count, 2)
    for index, (first, second) in enumerate(pairs):
        name, stops = f"{index:02d}", _STOPS[index % len(_STOPS)]
        truth = _square(paths[first], size, tier == "negative"), _square(paths[second], size, tier == "negative")
        if tier == "negative":
            light = mix(truth, stops)
            scan, mixture = _negative(light, rng), linear_to_srgb(light)
        else:
            scan = _lab_scan(truth, stops, rng) if tier == "lab" else as_file(linear_to_srgb(mix(truth, stops)), "PNG")
            mixture = scan.to_srgb()
        strong, weak = (luminance(srgb_to_linear(photo))[..., 0] for photo in truth)
        weak = weak * 2**-stops
        yield Case(name, scan, truth, stops, (_dabs(strong, weak), _dabs(weak, strong)), mixture)


def _square(path: Path, size: int, grey: bool) -> Picture:
    with Image.open(path) as image:
        photo = np.array(ImageOps.fit(image.convert("RGB"), (size, size), Image.Resampling.LANCZOS), np.float32)
    photo /= 255
    return linear_to_srgb(luminance(srgb_to_linear(photo))) if grey else photo


def as_file(picture: Picture, file_format: str) -> Scan:
    stream = io.BytesIO()
    to_pillow(picture.clip(0, 1)).save(stream, file_format, quality=90)
    return Scan.from_array(np.asarray(Image.open(stream)))


def _grain(like: Picture, strength: float, rng: Generator) -> Picture:
    noise = gaussian_filter(rng.standard_normal(like.shape, np.float32), (0.5, 0.5, 0))
    return strength * noise / noise.std()


def _lab_scan(photos: Pair, stops: float, rng: Generator) -> Scan:
    tone = ToneCurve(rng.uniform(1.0, 1.5), rng.uniform(2, 8))
    light = mix(photos, stops, tone)
    return as_file(tone.to_display(light * np.exp(_grain(light, 0.025, rng))), "JPEG")


def _negative(light: Picture, rng: Generator) -> Scan:
    (curve,) = load_profile(str(rng.choice(_BW_FILMS))).curves
    density = curve.density(np.log10(light + 1e-5) + rng.uniform(1.6, 2.2)) + _grain(light, 0.006, rng)
    return Scan.from_array(np.rint(65535 * 10**-density).astype(np.uint16), encoding=None)


def _dabs(own: Picture, other: Picture) -> Picture:
    """Round marks, well apart, where a user would most plainly see this photo and not the other."""
    side = len(own)
    seen_own, seen_other = (
        gaussian_filter(np.hypot(*np.gradient(light)) / (own + other + 0.01) ** 0.55, side / 40)
        for light in (own, other)
    )
    clarity = seen_own - 1.5 * seen_other
    places, mask = np.indices(own.shape), np.zeros(own.shape, np.float32)
    for _ in range(_DABS):
        if clarity.max() > 0:
            distance = np.hypot(*(places - places.reshape(2, -1, 1, 1)[:, clarity.argmax()]))
            mask[distance < side / 24] = 1
            clarity[distance < side / 6] = 0
    return mask
