"""Fine detail, on numpy arrays or tensors. A VAE keeps a picture's shapes but makes up its textures."""

import numpy as np

from .arrays import Array, namespace
from .measurement import like

_DETAIL_FLOOR = 0.003  # In sRGB values: even a smooth area is not decoded exactly.


def blur(pictures: Array, passes: int) -> Array:
    """...xHxWxC, close to a Gaussian of variance `passes / 2`. Edges repeat."""
    join = namespace(pictures).concatenate
    for _ in range(passes):
        for _axis in range(2):
            padded = join([pictures[..., :1, :, :], pictures, pictures[..., -1:, :, :]], -3)
            sums = padded[..., 1:, :, :] + padded[..., :-1, :, :]
            pictures = (0.25 * (sums[..., 1:, :, :] + sums[..., :-1, :, :])).swapaxes(-3, -2)
    return pictures


def decoding_doubt(pictures: Array) -> Array:
    """...xHxWx1, in proportion to the squared error to expect in decoded pictures: it grows with their local detail."""
    detail = pictures - blur(pictures, 1)
    return (blur((detail * detail).mean(-1)[..., None], 4) + _DETAIL_FLOOR**2) ** 0.85


def decoding_covariance(pictures: Array) -> Array:
    """...xHxWxCxC: `decoding_doubt` between channels. The error follows the colours of the local detail, or is grey."""
    detail = pictures - blur(pictures, 1)
    channels = detail.shape[-1]
    products = (detail[..., None] * detail[..., None, :]).reshape(*detail.shape[:-1], channels**2)
    local = blur(products, 4)
    local = local / (local[..., :: channels + 1].mean(-1)[..., None] + _DETAIL_FLOOR**2)
    independent = like(np.eye(channels, dtype=np.float32).ravel(), local)
    return ((0.5 * local + 0.5 + 0.1 * independent) * decoding_doubt(pictures)).reshape(*detail.shape, channels)


def beyond_decoding_error(pictures: Array, change: Array, tolerance: float) -> Array:
    """The part of a change to a pair, 2xHxWxC, that a VAE's own error does not explain: coarse, and large.

    A VAE cannot hold the rest. Pushed into the latents step after step, it only makes up new textures.
    """
    coarse = blur(change, 2)
    size = (blur((coarse * coarse).mean(-1)[..., None], 4) / decoding_doubt(pictures)).sum(0)
    return coarse * (1 - tolerance / (size + 1e-12)).clip(0, None)
