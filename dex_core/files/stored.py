"""What every reader returns, and the size limit that each checks before it decodes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import DexError
from ..metadata import NO_METADATA, Metadata
from .colour_spaces import ColourSpace
from .scan import Encoding

MOST_PIXELS = 400_000_000


@dataclass(frozen=True, eq=False)
class Stored:
    """A picture as its file holds it: not yet upright, and not yet colour managed."""

    samples: np.ndarray
    """HxWxC: grey or RGB, then perhaps one channel of alpha or infrared."""
    kind: str
    orientation: int = 1
    """As EXIF numbers them."""
    profile: bytes | None = None
    encoding: Encoding | None = None
    """What the format itself implies."""
    colour_space: ColourSpace | None = None
    """Counts after `profile`, and before `encoding`."""
    metadata: Metadata = NO_METADATA
    notes: dict[str, Any] = field(default_factory=dict)

    def upright(self) -> np.ndarray:
        samples = self.samples.swapaxes(0, 1) if self.orientation in (5, 6, 7, 8) else self.samples
        rows = -1 if self.orientation in (3, 4, 7, 8) else 1
        columns = -1 if self.orientation in (2, 3, 6, 7) else 1
        return samples[::rows, ::columns]


def check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise DexError(f"{width}x{height} pixels is over the limit of {MOST_PIXELS // 10**6} megapixels")
