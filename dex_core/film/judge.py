"""The small networks that tell a negative from a positive. They run on numpy, so reading a scan needs no torch.

One looks at the picture, with each channel's levels evened out so that the film and the scanner hardly matter. The
other looks at those levels alone. training/fit_scan_type.py fits both.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors import SafetensorError
from safetensors.numpy import load_file

from ..errors import DexError
from ..physics.arrays import Picture
from ..resizing import resize

WEIGHTS = Path(__file__).parents[1] / "networks" / "weights"
_BLOCKS = 5
_BINS = 48
_QUANTILES = (0.002, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 0.998)


def odds_from_picture(picture: Picture, maybe_linear: bool, side: int) -> float:
    """The log odds of a negative, from a thumbnail of this side. The picture's inverse gets just the opposite."""
    view = evened(resize(picture, (side, side)), maybe_linear)
    return (_looks_negative(view) - _looks_negative(-view)) / 2


def odds_from_levels(picture: Picture, maybe_linear: bool) -> float:
    """The log odds of a negative, from how light, flat and tinted the scan is."""
    weights, values = stored_weights("scan_type_levels"), levels(resize(picture, (32, 32)), maybe_linear)
    for layer in (0, 2):
        values = (weights[f"{layer}.weight"] @ values + weights[f"{layer}.bias"]).clip(0)
    return (weights["4.weight"] @ values + weights["4.bias"]).item()


def evened(picture: Picture, maybe_linear: bool) -> Picture:
    """Three channels in -2..2, each most of the way to a flat histogram. All the way would magnify grain in a sky."""
    planes = []
    for plane in np.moveaxis(np.sqrt(picture) if maybe_linear else picture, -1, 0):
        place = (plane - plane.min()) * (_BINS / (np.ptp(plane) + 1e-6))
        index = place.astype(np.intp).clip(0, _BINS - 1)
        widths = np.bincount(index.ravel(), minlength=_BINS) ** 0.6
        widths *= 4 / widths.sum()
        planes.append((widths.cumsum() - 2)[index] - widths[index] * (index + 1 - place))
    return np.stack(planes * (3 // len(planes)), axis=-1, dtype=np.float32)


def levels(picture: Picture, maybe_linear: bool) -> Picture:
    """Each channel's histogram, as quantiles."""
    ordered = np.sort(picture.reshape(-1, picture.shape[2]), axis=0)
    quantiles = np.sqrt(ordered[(np.array(_QUANTILES) * len(ordered)).astype(int)])
    grey = quantiles.mean(axis=1, keepdims=True)
    colour = np.broadcast_to(quantiles - grey, (len(_QUANTILES), 3))
    shape = (grey - grey[0]) / (grey[-1] - grey[0] + 1e-3)
    return np.concatenate([4 * grey - 2, 8 * colour, 4 * shape - 2, [maybe_linear]], axis=None, dtype=np.float32)


@cache
def stored_weights(network: str) -> dict[str, Picture]:
    """What `networks.storage.load_weights` reads, as arrays."""
    path = WEIGHTS / f"{network}-1.safetensors"
    try:
        weights = {name: array.astype(np.float32) for name, array in load_file(path).items()}
    except (OSError, SafetensorError):
        raise DexError(f"{path}: these weights are missing or damaged; install dex again") from None
    for name in [name for name in weights if name.endswith(".step")]:
        steps = weights.pop(name)
        weights[name.removesuffix(".step")].reshape(len(steps), -1)[:] *= steps
    return weights


def _looks_negative(view: Picture) -> float:
    """The first blocks of a ResNet-18."""
    weights = stored_weights("scan_type_picture")
    features = _patches(_convolved(view, "stem", 2).clip(0), 3, 2).max(axis=(2, 3))
    for block in range(_BLOCKS):
        halves = f"shortcut{block}.weight" in weights
        change = _convolved(_convolved(features, f"first{block}", 1 + halves).clip(0), f"second{block}", 1)
        features = (change + (_convolved(features, f"shortcut{block}", 2) if halves else features)).clip(0)
    return (weights["verdict.weight"] @ features.mean(axis=(0, 1)) + weights["verdict.bias"]).item()


def _convolved(features: Picture, layer: str, stride: int) -> Picture:
    weights = stored_weights("scan_type_picture")
    kernel = weights[f"{layer}.weight"].transpose(2, 3, 1, 0)
    return np.tensordot(_patches(features, len(kernel), stride), kernel, 3) + weights[f"{layer}.bias"]


def _patches(features: Picture, size: int, stride: int) -> Picture:
    """Height x width x size x size x channels."""
    padded = np.pad(features, [(size // 2, size // 2)] * 2 + [(0, 0)])
    return np.moveaxis(sliding_window_view(padded, (size, size), axis=(0, 1))[::stride, ::stride], 2, -1)
