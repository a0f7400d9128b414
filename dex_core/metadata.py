"""What a scan's file says about it, and the saved layers say again. It has no place for GPS."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime


@dataclass(frozen=True)
class Metadata:
    dpi: tuple[float, float] | None = None
    """Across, then down."""
    date: datetime | None = None
    artist: str | None = None
    copyright: str | None = None
    png_text: Mapping[str, str] = field(default_factory=dict)
    """Further text chunks for a PNG, such as ComfyUI's workflow. Never taken from a scan."""

    def turned(self, degrees: int) -> "Metadata":
        return replace(self, dpi=self.dpi[::-1]) if self.dpi and degrees % 180 else self


NO_METADATA = Metadata()
