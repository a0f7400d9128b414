"""From a scan to the total exposure of its frame."""

from ..files.scan import Scan
from ..physics.density import Density, Window
from .options import FilmOptions


def measure_density(scan: Scan, options: FilmOptions | None = None) -> Density:
    options = options or FilmOptions()
    positive = scan.to_srgb()
    assumed = {**scan.assumed, "encoding": scan.encoding or "srgb", "scan_type": "positive", "curve": options.curve}
    return Density(positive, Window(0, 0, *positive.shape[:2]), tone_known=options.curve != "auto", assumed=assumed)
