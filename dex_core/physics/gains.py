"""Fitting how strong each exposure was."""

import math

from .arrays import Array, namespace
from .balance import Balance
from .confidence import VALID
from .measurement import per_channel

MAX_STOPS = 5.0
_EQUAL = Balance()
_TRUST_IN_PREVIOUS = 4.0  # Per unit of misfit.
_LEAST_MISFIT = 1e-4  # Of the layers' energy. Keeps the fit determined when both layers are the scan itself.


def balance_from_stops(stops: float, total_weight: float = 1.0) -> Balance:
    """Exposure a is `stops` stronger than b, and two white layers add up to `total_weight`."""
    share = 1 / (1 + 2.0**-stops)
    return Balance.from_weights(total_weight * share, total_weight * share * 2.0**-stops)


def fit_gains(
    h1: Array,
    h2: Array,
    h_total: Array,
    mask: Array,
    previous: Balance = _EQUAL,
    *,
    stops_range: tuple[float, float] = (-MAX_STOPS, MAX_STOPS),
) -> Balance:
    """Least squares for `h_total = w1 * h1 + w2 * h2` over VALID, with the ratio clamped to `stops_range`.

    Layers that are nearly alike, or that explain the total badly, say little about the ratio. It then stays near
    `previous`. A pair that was already projected fits the gains that it was projected with, so fit before projecting.
    """
    valid = per_channel(mask, h_total) == VALID
    a, b, t = h1 * valid, h2 * valid, h_total * valid
    products = [(x * y).mean() for x, y in ((a, a), (a, b), (b, b), (a, t), (b, t), (t, t))]
    aa, ab, bb, at, bt, tt = namespace(a).stack(products).tolist()  # The only read from the device.
    if not (aa > 0 and bb > 0 and at + bt > 0 and math.isfinite(aa + bb + tt)):
        return previous

    def solve(ridge: float) -> tuple[float, float]:
        """With a penalty on leaving the previous ratio, but none on the scale."""
        p, q = balance_from_stops(previous.stops).weights
        m11, m12, m22 = aa + ridge * q * q, ab - ridge * p * q, bb + ridge * p * p
        determinant = m11 * m22 - m12 * m12
        return (m22 * at - m12 * bt) / determinant, (m11 * bt - m12 * at) / determinant

    floor = _LEAST_MISFIT * (aa + bb)
    w1, w2 = solve(floor)
    misfit = max(0.0, 1 - (w1 * at + w2 * bt) / tt)
    w1, w2 = solve(floor + _TRUST_IN_PREVIOUS * misfit * (aa + bb))

    stops = math.log2(max(w1, 1e-30) / max(w2, 1e-30))
    stops = min(max(stops, stops_range[0]), stops_range[1])
    p, q = balance_from_stops(stops).weights
    return balance_from_stops(stops, (p * at + q * bt) / (p * p * aa + 2 * p * q * ab + q * q * bb))
