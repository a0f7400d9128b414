"""Rebuild the photos that the separator is trained and validated on, from the GitHub repositories in photos.csv.

    python -m training.gather_photos MIRRORS PHOTOS TEST_PHOTOS...

MIRRORS holds a clone OWNER+NAME/repo of each repository; those that are missing are skipped. PHOTOS/training gets
shuffled tars of at most 62 MiB, and PHOTOS/validation the JPEGs of the repositories that are held out. Photos that are
small, flat, repeated or like one in the TEST_PHOTOS folders are left out.
"""

import csv
import io
import random
import re
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy.fft import dctn

SOURCES = Path(__file__).parent / "photos.csv"
_AREA = 118_000
_HELD_OUT_AREA = 400_000
_TAR_BYTES = 65_000_000
# Flat tables and full-size colour leave the fewest traces for a network to tell the layers apart by.
_TABLES = [[6] + [10] * 63, [5] + [8] * 63]

Found = tuple[bytes, np.ndarray]
"""A JPEG and its fingerprints."""


def fingerprints(photo: Image.Image) -> np.ndarray:
    """Perceptual hashes of the whole photo and of its middle square."""
    grey = photo.convert("L")
    views = grey.resize((32, 32), Image.Resampling.BOX), ImageOps.fit(grey, (32, 32))
    waves = np.stack([dctn(np.asarray(view, np.float32), norm="ortho")[:8, :8].ravel() for view in views])
    return np.packbits(waves > np.median(waves[:, 1:], 1, keepdims=True)).view(np.uint64)


def _files_of(mirror: Path, pattern: str) -> Iterator[bytes]:
    listing = subprocess.check_output(["git", "-C", mirror, "rev-list", "--all", "--objects", "--missing=allow-any"])
    blobs = [line[:40] for line in listing.decode(errors="replace").splitlines() if re.search(pattern, line[41:])]
    random.Random(1).shuffle(blobs)
    for blob in blobs:
        yield subprocess.run(["git", "-C", mirror, "cat-file", "blob", blob], capture_output=True).stdout


def shrunk(file: bytes, area: int, trim: float = 0.0) -> Image.Image | None:
    """None for what is no usable photo. `trim` is cut from each side."""
    try:
        photo = Image.open(io.BytesIO(file))
        photo.draft("RGB", (2 * round(area**0.5),) * 2)
        upright = ImageOps.exif_transpose(photo).convert("RGB")
    except (OSError, Image.DecompressionBombError):
        return None
    width, height = upright.size
    if min(width, height) < 300 or width * height < 135_000 or max(width, height) > 2.05 * min(width, height):
        return None
    upright = ImageOps.crop(upright, (round(trim * width), round(trim * height)))
    zoom = min((area / (upright.width * upright.height)) ** 0.5, 0.85)
    size = round(upright.width * zoom), round(upright.height * zoom)
    small = upright.resize(size, Image.Resampling.LANCZOS, reducing_gap=2.5)
    grey = np.asarray(small.reduce(4).convert("L"), np.int16)
    flat = grey.std() < 14 or (grey > 250).mean() > 0.45 or (grey < 4).mean() > 0.6 or (np.diff(grey) == 0).mean() > 0.6
    return None if flat else small


def _photos_of(source: dict[str, str]) -> list[Found]:
    area = _HELD_OUT_AREA if source["use"] == "validation" else _AREA
    found: list[Found] = []
    for file in _files_of(Path(source["mirror"]), source["path_regex"]):
        if photo := shrunk(file, area, float(source["trim"])):
            photo.save(buffer := io.BytesIO(), "JPEG", qtables=_TABLES, subsampling=0)
            found.append((buffer.getvalue(), fingerprints(photo)))
        if len(found) == int(source["photos_used"]):
            break
    return found


def _write_tars(jpegs: list[bytes], folder: Path) -> None:
    random.Random(1).shuffle(jpegs)
    shards = np.cumsum([len(jpeg) + 1024 for jpeg in jpegs]) // _TAR_BYTES
    for shard in np.unique(shards):
        with tarfile.open(folder / f"{shard:02d}.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
            for index in np.flatnonzero(shards == shard):
                member = tarfile.TarInfo(f"{index:06d}.jpg")
                member.size = len(jpegs[index])
                archive.addfile(member, io.BytesIO(jpegs[index]))


def main(mirrors: Path, photos: Path, *tests: Path) -> None:
    forbidden = np.concatenate([fingerprints(Image.open(path)) for test in tests for path in test.glob("*.[jp][pn]g")])
    listed = csv.DictReader(SOURCES.read_text().splitlines())
    sources = [row | {"mirror": str(mirrors / row["repo"].replace("/", "+") / "repo")} for row in listed]
    sources = [source for source in sources if Path(source["mirror"]).exists()]
    for use in ("training", "validation"):
        (photos / use).mkdir(parents=True)

    seen, count, training = np.zeros(200_000, np.uint64), 0, []
    with Pool() as pool:
        for source, found in zip(sources, pool.imap(_photos_of, sources), strict=True):
            for jpeg, prints in found:
                repeated = np.bitwise_count(seen[:count] ^ prints[0]).min(initial=64) <= 6
                if repeated or np.bitwise_count(forbidden ^ prints[:, None]).min() <= 8:
                    continue
                seen[count], count = prints[0], count + 1
                if source["use"] == "training":
                    training.append(jpeg)
                else:
                    (photos / "validation" / f"{source['repo'].split('/')[0]}_{count:05d}.jpg").write_bytes(jpeg)
            print(source["repo"], count, flush=True)
    _write_tars(training, photos / "training")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
