"""STEM.marks.png goes with the scan STEM. Needs the standard library alone, so that the headless client shares it."""

from pathlib import Path

from ...errors import DexError

_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".gif")


def is_marks(path: Path) -> bool:
    """In any format, so that a paint program's own file beside the exported one is no scan either."""
    return path.stem.lower().endswith(".marks")


def goes_with(marks: Path, scan: Path) -> bool:
    named_for_it = marks.stem.casefold() == f"{scan.stem}.marks".casefold() and marks.suffix.lower() in _SUFFIXES
    return named_for_it and marks.parent.resolve() == scan.parent.resolve()


def marks_beside(scan: Path) -> Path | None:
    found = sorted(path for path in scan.parent.iterdir() if goes_with(path, scan))
    if len(found) > 1:
        raise DexError(f"both {found[0].name} and {found[1].name} hold its marks; keep one")
    return found[0] if found else None
