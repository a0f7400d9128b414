"""Double exposures with a known answer: mixed here from a folder of photos, or read from a folder of cases.

The films here share no model with dex or its trainer, so that a mistake in theirs cannot cancel out.
"""

import io
import json
from collections.abc import Iterator, Sequence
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
from dex_core.physics.arrays import Picture
from dex_core.physics.colour import linear_to_srgb, luminance, srgb_to_linear

Pair = tuple[Picture, Picture]

TIERS = ("clean", "lab", "negative")
_STOPS = (0.0, 0.0, 0.5, 1.0, 2.0)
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


def mix(lights: Sequence[Picture], stops: float) -> Picture:
    """The light on a frame that was exposed to both, the first `stops` more strongly."""
    share = 1 / (1 + 2**-stops)
    return share * lights[0] + (1 - share) * lights[1]


def mixed(photos: Sequence[Picture], stops: float) -> Picture:
    """The same for sRGB pictures whose own linear values add."""
    return linear_to_srgb(mix([srgb_to_linear(photo) for photo in photos], stops))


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
        mixture = mixed((photo_a, photo_b), stops) if listing["tier"] == "negative" else scan.to_srgb()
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
            mixture = mixed(truth, stops)
            scan = _negative(srgb_to_linear(mixture), rng)
        else:
            scan = _lab_scan(truth, stops, rng) if tier == "lab" else as_file(mixed(truth, stops), "PNG")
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
    to_pillow(picture.clip(0, 1)).save(stream, file_format, quality=92)
    return Scan.from_array(np.asarray(Image.open(stream)))


def _grain(like: Picture, strength: float, rng: Generator) -> Picture:
    noise = gaussian_filter(rng.standard_normal(like.shape), (0.6, 0.6, 0))
    return strength * noise / noise.std()


def _lab_scan(photos: Pair, stops: float, rng: Generator) -> Scan:
    """A minilab's JPEG: light adds in the scene, then come grain and an S-curve of unknown contrast."""
    contrast, shown = rng.uniform(1.05, 1.45), [srgb_to_linear(photo) / 1.15 for photo in photos]
    light = mix([(each / (1 - each)) ** (1 / contrast) for each in shown], stops)
    light = (light * np.exp(_grain(light, 0.025, rng))) ** contrast
    return as_file(linear_to_srgb(1.15 * light / (1 + light)), "JPEG")


def _negative(light: Picture, rng: Generator) -> Scan:
    """Black and white, with toe, shoulder, base fog and grain: untagged, linear and in 16 bits."""
    toe, shoulder = (0.15 * np.logaddexp(0, (np.log10(light + 1e-5) - knee) / 0.15) for knee in (-2.3, 0.15))
    density = 0.25 + rng.uniform(0.55, 0.75) * (toe - shoulder) + _grain(light, 0.006, rng)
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
