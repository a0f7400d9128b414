"""Where one picture lies in another, and a coarse search for that place."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from ..physics.arrays import Picture
from ..resizing import Size, resize, size_with_area

_SEARCH_AREA = 96 * 96
_ANGLES = np.radians(np.arange(-10, 10.1, 2))
_ZOOM_STEP = 0.035  # This and the next are natural logarithms.
_MOST_ZOOM = 0.22
_CERTAIN = 12.0


@dataclass(frozen=True, eq=False)
class Placement:
    """An affine map from the scan to the copy, whatever size either is held at.

    Each has its origin in the middle, and the square root of its area as the unit.
    """

    matrix: NDArray[np.float64]
    """2x3, on (row, column, 1)."""
    scan_size: Size
    copy_size: Size

    def in_pixels(self, scan_size: Size, copy_size: Size) -> NDArray[np.float64]:
        """2x3, between the pixels of resized versions of the two."""
        to_copy = np.linalg.inv(_from_pixels(copy_size, self.copy_size))
        return (to_copy @ np.vstack([self.matrix, [0, 0, 1]]) @ _from_pixels(scan_size, self.scan_size))[:2]

    def warp(self, plane: Picture, size: Size, order: int = 3) -> Picture:
        """One channel of the copy, as it lies in a scan of `size`. Its edges are drawn out over what it lacks."""
        matrix = self.in_pixels(size, plane.shape[:2])
        return ndimage.affine_transform(plane, matrix, output_shape=size, order=order, mode="nearest")

    def covers(self, size: Size) -> NDArray[np.bool_]:
        matrix = self.in_pixels(size, self.copy_size).astype(np.float32)
        rows, columns = np.arange(size[0], dtype=np.float32)[:, None], np.arange(size[1], dtype=np.float32)
        inside = np.ones(size, bool)
        for (down, across, shift), length in zip(matrix, self.copy_size, strict=True):
            inside &= np.abs(down * rows + across * columns + (shift - (length - 1) / 2)) <= length / 2 - 0.25
        return inside

    def copy_size_for(self, size: Size) -> Size:
        """The size at which the copy's pixels are as large as those of a scan of `size`."""
        area = size[0] * size[1] / abs(np.linalg.det(self.matrix[:, :2]))
        return size_with_area(self.copy_size, round(area), 1)


def _from_pixels(size: Size, true_size: Size) -> NDArray[np.float64]:
    extent = np.array(true_size) / np.sqrt(np.prod(true_size))
    pitch = extent / size
    return np.array([[pitch[0], 0, (pitch[0] - extent[0]) / 2], [0, pitch[1], (pitch[1] - extent[1]) / 2], [0, 0, 1]])


def texture(grey: Picture) -> Picture:
    """Fine detail at even strength everywhere, so that a faint layer counts where the other one is smooth."""
    detail = grey - ndimage.gaussian_filter(grey, 1.5)
    return detail / np.sqrt(ndimage.gaussian_filter(detail**2, 2.5) + 2e-5)


def search(scan: Picture, copy: Picture) -> Placement:
    """The shift, zoom and turn at which the detail of `copy` best matches that of `scan`, to about a hundredth."""
    scan_size, copy_size = scan.shape[:2], copy.shape[:2]
    size = size_with_area(scan_size, _SEARCH_AREA, 1)
    padded = [fft.next_fast_len(side * 3 // 2, real=True) for side in size]
    spectrum = fft.rfft2(texture(resize(scan, size).mean(axis=2)), padded)
    detail = texture(resize(copy, size_with_area(copy_size, _SEARCH_AREA, 1)).mean(axis=2))
    pitch = _from_pixels(size, scan_size).diagonal()[:2]

    def attempt(angle: float, log_zoom: float) -> tuple[float, Placement]:
        turn = np.exp(log_zoom) * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = Placement(np.column_stack([turn, [0, 0]]), scan_size, copy_size).in_pixels(size, detail.shape)
        warped = ndimage.affine_transform(detail, matrix, output_shape=size, order=1)
        match = fft.irfft2(spectrum * fft.rfft2(warped, padded).conj(), padded)
        peak = np.array(np.unravel_index(match.argmax(), match.shape))
        shift = ((peak + np.array(padded) // 2) % padded - np.array(padded) // 2) * pitch
        placement = Placement(np.column_stack([turn, -turn @ shift]), scan_size, copy_size)
        return float(match.max() / (match.std() + 1e-9)), placement

    attempts = []
    for quarter in (0, 1, 3, 2):
        # A copy of another shape may match the scan in width or in height.
        aspects = np.log([scan_size[0] / scan_size[1], (copy_size[0] / copy_size[1]) ** (-1) ** quarter])
        steps = round((_MOST_ZOOM + min(np.ptp(aspects) / 2, _MOST_ZOOM)) / _ZOOM_STEP)
        grid = product(quarter * np.pi / 2 + _ANGLES, _ZOOM_STEP * np.arange(-steps, steps + 1))
        attempts += [attempt(angle, log_zoom) for angle, log_zoom in grid]
        strength, best = max(attempts, key=lambda each: each[0])
        if strength > _CERTAIN:
            break
    return best
