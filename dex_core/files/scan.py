"""A decoded scan, before anything is known of the film."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DexError
from ..metadata import NO_METADATA, Metadata
from ..physics.arrays import Picture
from ..physics.colour import linear_to_srgb, srgb_to_linear

Encoding = Literal["srgb", "linear", "gamma1.8", "gamma2.2"]
ENCODINGS: tuple[Encoding, ...] = get_args(Encoding)
_GAMMAS = {"linear": 1.0, "gamma1.8": 1.8, "gamma2.2": 2.2}


@dataclass(frozen=True, eq=False)
class Scan:
    """The picture in a file: upright, in sRGB's primaries, without any alpha or infrared channel."""

    pixels: Picture
    """HxWxC in 0..1. C is 1 for grey, also where the file stores grey as three equal channels."""
    encoding: Encoding | None = "srgb"
    """How `pixels` encode light. None where neither the file nor the user says."""
    bit_depth: int = 8
    """Of the file's samples; 32 stands for floating point."""
    name: str = "image"
    """What messages call this scan."""
    assumed: dict[str, Any] = field(default_factory=dict)
    """What the reader found and did, as JSON values, for the report."""
    metadata: Metadata = NO_METADATA

    @classmethod
    def from_array(
        cls, array: ArrayLike, name: str = "image", encoding: Encoding | None = "srgb", bit_depth: int | None = None
    ) -> "Scan":
        """From HxW or HxWxC unsigned integers, or floats in 0..1. A second or fourth channel is dropped."""
        samples = np.asarray(array)
        if samples.ndim == 2:
            samples = samples[..., None]
        if samples.ndim != 3 or samples.shape[2] > 4 or samples.size == 0:
            raise DexError(f"{name}: expected height x width x 1 to 4 channels, not {samples.shape}")
        samples = samples[..., : 3 if samples.shape[2] >= 3 else 1]
        if _is_grey(samples):
            samples = samples[..., :1]
        depth = bit_depth or min(32, 8 * samples.dtype.itemsize)
        return cls(_unit_floats(samples, name), encoding, depth, name)

    def to_linear(self, untagged: Encoding = "srgb") -> Picture:
        """The light that the scanner saw. `untagged` is the encoding to assume where none is known."""
        encoding = self.encoding or untagged
        if encoding == "srgb":
            return srgb_to_linear(self.pixels)
        return self.pixels if encoding == "linear" else self.pixels ** _GAMMAS[encoding]

    def to_srgb(self, untagged: Encoding = "srgb") -> Picture:
        if (self.encoding or untagged) == "srgb":
            return self.pixels
        return linear_to_srgb(self.to_linear(untagged)).clip(0, 1)


def _is_grey(samples: np.ndarray) -> bool:
    # The middle row settles it for nearly every colour picture.
    parts = (samples[len(samples) // 2], samples)
    return all((part[..., 1:] == part[..., :1]).all() for part in parts)


def _unit_floats(samples: np.ndarray, name: str) -> Picture:
    if samples.dtype.kind not in "buf":
        raise DexError(f"{name}: samples of type {samples.dtype} are not supported; use unsigned integers or floats")
    pixels = np.array(samples, np.float32, order="C")
    if samples.dtype.kind == "u":
        pixels /= np.iinfo(samples.dtype).max
    elif not np.isfinite([pixels.min(), pixels.max()]).all():
        raise DexError(f"{name}: the picture holds NaN or infinite values")
    return pixels.clip(0, 1, out=pixels)
