"""Changing the size of float pictures."""

import numpy as np

from .physics.arrays import Picture

Size = tuple[int, int]
"""Height and width."""


def resize(picture: Picture, size: Size) -> Picture:
    """Bicubic, antialiased when shrinking, and kept inside the picture's own range."""
    if picture.shape[:2] == size:
        return picture
    from PIL import Image  # Not at the top: the physics needs numpy alone.

    rows = max(1, len(picture) // (2 * size[0]))
    box = (0, 0, picture.shape[1], len(picture) / rows)
    picture = _rows_averaged(picture, rows)
    planes = [Image.fromarray(np.ascontiguousarray(plane, np.float32)) for plane in np.moveaxis(picture, -1, 0)]
    resized = np.stack([np.asarray(plane.resize(size[::-1], Image.Resampling.BICUBIC, box)) for plane in planes], -1)
    return resized.clip(picture.min(), picture.max())


def _rows_averaged(picture: Picture, rows: int) -> Picture:
    """Rows lie whole in memory, so this takes most of a large scan away in one quick pass."""
    if rows == 1:
        return picture
    return np.stack([picture[top : top + rows].mean(0) for top in range(0, len(picture), rows)])


def size_with_area(size: Size, area: int, multiple: int) -> Size:
    """About `area` pixels in the aspect of `size`, each side a multiple of `multiple`."""
    zoom = (area / (size[0] * size[1])) ** 0.5
    height, width = (max(1, round(side * zoom / multiple)) * multiple for side in size)
    return height, width
