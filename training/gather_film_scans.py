"""Rebuild the real film scans that dex is checked on, from the GitHub repositories in film_scans.csv.

    python -m training.gather_film_scans MIRRORS PHOTOS

MIRRORS holds a clone OWNER+NAME/repo of each repository; those that are missing are skipped. The kinds in the list
are model-labelled. The scans are for validation only, and most may not be passed on.
"""

import csv
import io
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from PIL import Image, ImageOps

SOURCES = Path(__file__).parent / "film_scans.csv"
_FOLDER_AND_SIDE = {"positive": ("film", 1024), "negative": ("film_negatives", 1024), "double": ("film_doubles", 2048)}


def files_of(mirror: Path, pattern: str) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The newest version of each matching path in the whole history."""
    listing = subprocess.check_output(["git", "-C", mirror, "rev-list", "--all", "--objects", "--missing=allow-any"])
    blobs = {line[41:]: line[:40] for line in reversed(listing.decode(errors="replace").splitlines())}
    for path in sorted(filter(re.compile(pattern).fullmatch, blobs)):
        yield PurePosixPath(path), subprocess.check_output(["git", "-C", mirror, "cat-file", "blob", blobs[path]])


def _store(file: bytes, target: Path, side: int) -> None:
    if target.suffix.lower() in (".tif", ".tiff"):  # Pillow would cut 16 bits to 8.
        target.write_bytes(file)
        return
    scan = Image.open(io.BytesIO(file))
    profile = scan.info.get("icc_profile") if scan.mode.startswith("RGB") else None
    scan.thumbnail((side, side), Image.Resampling.LANCZOS, reducing_gap=1.5)
    upright = ImageOps.exif_transpose(scan).convert("RGB")
    upright.save(target.with_suffix(".jpg"), quality=95, subsampling=0, icc_profile=profile)


def main(mirrors: Path, photos: Path) -> None:
    for source in csv.DictReader(SOURCES.read_text().splitlines()):
        mirror = mirrors / source["repo"].replace("/", "+") / "repo"
        if not mirror.exists():
            continue
        folder, side = _FOLDER_AND_SIDE[source["kind"]]
        (photos / folder).mkdir(parents=True, exist_ok=True)
        files = list(files_of(mirror, source["path_regex"]))
        for path, file in files:
            name = re.sub(r"[^\w.-]", "_", f"{source['repo'].split('/')[0]}_{path.parent.name}_{path.name}")
            _store(file, photos / folder / name, side)
        print(f"{source['repo']}: {len(files)} of {source['count']} ({source['kind']})", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
