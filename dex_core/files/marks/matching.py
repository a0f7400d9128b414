"""Whether a painting is a copy of a picture, and what that copy looked like before it was painted on."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, product

import numpy as np

from ...physics.arrays import Picture
from ...resizing import resize
from .strokes import as_rgb, distance, shrunk

LEAST_LIKENESS = 0.3
_COMPARED_SIDE = 256
_TILE = 8
_EXACT = 0.012


def likeness(copy: Picture, original: Picture) -> float:
    """The share of the original's detail that the copy has too, in any tones, also inverted ones."""
    alike, detailed = _alike_tiles(shrunk(copy, _COMPARED_SIDE), original)
    return float(alike.sum() / max(detailed.sum(), 1))


def unpainted(copy: Picture, originals: Sequence[Picture]) -> Picture:
    """`originals` are one picture in several tones, such as a negative and its positive."""
    small = shrunk(copy, _COMPARED_SIDE)
    sized = [resize(original, copy.shape[:2]) for original in originals]
    smalls = [as_rgb(resize(original, small.shape[:2])) for original in sized]
    alike = max((_alike_tiles(small, original)[0] for original in smalls), key=np.sum)
    bare = np.nonzero(np.kron(alike, np.ones((_TILE, _TILE), bool)))
    errors = [np.median(distance(small[bare], original[bare])) for original in smalls]
    if min(errors) < _EXACT:  # No fit then, which might learn a colour that was painted wherever it occurs.
        return sized[int(np.argmin(errors))]
    fits = [_fit_tones(original[bare], small[bare]) for original in smalls]
    best = int(np.argmin([error for _, error in fits]))
    return np.stack([_terms(row) @ fits[best][0] for row in as_rgb(sized[best])]).clip(0, 1)


def is_shifted(copy: Picture, ground: Picture) -> bool:
    """Whether some quarter fits better two pixels away. Every edge there would pass for a stroke."""
    ours, theirs = copy[..., 1], ground[..., 1]
    height, width = ours.shape

    def misfit(down: int, across: int) -> np.ndarray:
        errors = np.abs(ours - np.roll(theirs, (down, across), (0, 1))).clip(0, 0.25)[2:-2, 2:-2]
        halves = ((slice(side // 2 - 2), slice(side // 2 - 2, None)) for side in (height, width))
        return np.array([errors[quarter].mean() for quarter in product(*halves)])

    moved = np.min([misfit(*step) for step in product((-2, 0, 2), repeat=2) if any(step)], axis=0)
    return bool((moved < 0.95 * misfit(0, 0) - 2e-4).any())


def _alike_tiles(small: Picture, original: Picture) -> tuple[np.ndarray, np.ndarray]:
    """Which tiles agree, and which have any detail to tell by."""
    ours, theirs = _tiles(small), _tiles(resize(original, small.shape[:2]))
    spread = np.sqrt((theirs**2).mean(-1))
    detailed = spread > max(1e-4, 0.1 * spread.max(initial=0))
    correlation = (ours * theirs).mean(-1) / (np.sqrt((ours**2).mean(-1)) * spread + 1e-9)
    return max((detailed & (sign * correlation > 0.9) for sign in (1, -1)), key=np.sum), detailed


def _tiles(picture: Picture) -> np.ndarray:
    rows, columns = (side // _TILE for side in picture.shape[:2])
    grey = picture[: rows * _TILE, : columns * _TILE].mean(-1)
    tiles = grey.reshape(rows, _TILE, columns, _TILE).swapaxes(1, 2).reshape(rows, columns, _TILE**2)
    return tiles - tiles.mean(-1, keepdims=True)


def _fit_tones(original: np.ndarray, copy: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights of `_terms`, and their median error. What fits worst is left out, since it may be paint."""
    terms, kept = _terms(original).astype(np.float64), np.ones(len(copy), bool)
    for _ in range(5):
        damping = 1e-7 * kept.sum() * np.eye(terms.shape[1])
        weights = np.linalg.solve(terms[kept].T @ terms[kept] + damping, terms[kept].T @ copy[kept])
        errors = distance(terms @ weights, copy)
        kept = errors <= max(0.04, 3 * np.median(errors))
    return weights.astype(np.float32), float(np.median(errors))


def _terms(colours: np.ndarray) -> np.ndarray:
    """Enough for curves, an inversion or another colour space. Roots, since the original may be linear."""
    roots = np.sqrt(colours)
    products = [roots[:, first] * roots[:, second] for first, second in combinations_with_replacement(range(3), 2)]
    return np.column_stack([np.ones_like(roots[:, 0]), roots, *products, roots * colours, colours**2])
