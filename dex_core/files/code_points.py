"""Colour spaces as ITU-T H.273 numbers them, for PNG's cICP and HEIC's nclx."""

import numpy as np

from ..physics.colour import srgb_to_linear
from .colour_spaces import D65, SRGB_PRIMARIES, ColourSpace, Curve, power


def _video_curve(offset: float, slope: float, knee: float) -> Curve:
    return lambda values: np.where(values < knee, values / slope, ((values + offset) / (1 + offset)) ** (1 / 0.45))


_UNSPECIFIED = 2
_ILLUMINANT_C = (0.310, 0.316)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
_PRIMARIES = {
    **dict.fromkeys((1, _UNSPECIFIED), SRGB_PRIMARIES),
    4: (*_ILLUMINANT_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)),
    8: (*_ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*D65, *_P3),
    22: (*D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
_CURVES: dict[int, Curve] = {
    **dict.fromkeys((1, 6, 11, 12, 14, 15), _video_curve(0.0993, 4.5, 0.08124)),
    **dict.fromkeys((13, _UNSPECIFIED), srgb_to_linear),
    4: power(2.2),
    5: power(2.8),
    7: _video_curve(0.1115, 4, 0.0912),
    8: power(1),
}
_HDR = {16: "HDR with the PQ curve", 18: "HDR with the HLG curve"}


def coded_colour_space(primaries: int, transfer: int) -> ColourSpace:
    name = _HDR.get(transfer, f"H.273 primaries {primaries}, transfer {transfer}")
    return ColourSpace(name, _CURVES.get(transfer), _PRIMARIES.get(primaries))
