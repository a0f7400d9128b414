"""Fit the bundled film profiles to curves traced from data sheets.

    python -m training.fit_stocks CURVES

CURVES holds one JSON file for each stock, exported from JanLohse/spectral_film_lut.
"""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from dex_core.film.curve import FilmCurve
from dex_core.film.profiles import CURVE_KEYS, FORMAT_VERSION, STOCKS_FILE

CREDIT = (
    "Fitted to curves that Jan Lohse traced from the makers' data sheets: github.com/JanLohse/spectral_film_lut "
    "at 02ecafd78c, Copyright (c) 2026 Jan Lohse, MIT licence. Generic curves are medians of these fits, "
    "except generic_print, which is a chosen shape."
)
# A print shows the scene with a little more contrast than life, and rolls off at both ends.
PRINT = FilmCurve(gamma=1.3, base=0.05, toe=0.55, shoulder=1.7, d_max=2.3, reversal=True)
# Most sheets stop before the shoulder. A faint pull keeps what they do not show long and gentle.
_UNSEEN_HEAD = 1.0
_PULL = 0.003


def fit_curve(log_exposure: np.ndarray, density: np.ndarray, reversal: bool) -> tuple[FilmCurve, float]:
    """The closest curve, and its RMS error in density."""

    def curve(values: np.ndarray) -> FilmCurve:
        base, toe, shoulder, d_max = np.cumsum(values[1:5]).tolist()
        return FilmCurve(float(values[0]), base, toe, shoulder, d_max, reversal)

    def errors(values: np.ndarray) -> np.ndarray:
        misfit = curve(values).density(log_exposure - values[5]) - density
        # A sheet starts at unexposed film, and densitometry matches `base` to the unexposed film in a scan.
        off_base = values[1] - density.min()
        return np.append(misfit, [off_base, _PULL * (values[4] - _UNSEEN_HEAD), _PULL * (values[3] - np.ptp(density))])

    toe_at = log_exposure[np.abs(density - density.min() - 0.2).argmin()]
    starts = (
        [2 if reversal else 0.6, density.min(), 0.2, share * np.ptp(density), 0.5, toe_at] for share in (0.4, 0.8)
    )
    bounds = ([0.1, 0, 0.02, 0, 0.1, -10], [10, 2, 2, 3.5, 2, 10])
    best = min((least_squares(errors, start, bounds=bounds) for start in starts), key=lambda fit: fit.cost)
    return curve(best.x), float(np.sqrt(np.mean(best.fun[: len(density)] ** 2)))


def median_curves(stocks: list[list[FilmCurve]]) -> list[FilmCurve]:
    medians = []
    for channel in zip(*stocks, strict=True):
        gamma, base, toe, shoulder, d_max = np.median([[getattr(c, key) for key in CURVE_KEYS] for c in channel], 0)
        medians.append(FilmCurve(gamma, base, toe, shoulder, d_max, channel[0].reversal))
    return medians


def as_profile(curves: list[FilmCurve], **notes: Any) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        **notes,
        "film_type": "positive" if curves[0].reversal else "negative",
        "curves": [{key: round(float(getattr(curve, key)), 3) for key in CURVE_KEYS} for curve in curves],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("curves", type=Path)
    fitted, profiles = {}, {}
    for path in sorted(parser.parse_args().curves.glob("*.json")):
        sheet = json.loads(path.read_bytes())
        to_log10, reversal = math.log10(sheet["exposure_base"]), sheet["film_type"] == "positive"
        fits = [
            fit_curve(to_log10 * np.array(traced["log_exposure"]), np.array(traced["density"]), reversal)
            for traced in sheet["curves"]
        ]
        fitted[path.stem] = [curve for curve, _ in fits]
        profiles[path.stem] = as_profile(fitted[path.stem], rms_error=round(max(error for _, error in fits), 3))

    def generic(channels: int, reversal: bool) -> dict[str, Any]:
        family = [curves for curves in fitted.values() if (len(curves), curves[0].reversal) == (channels, reversal)]
        return as_profile(median_curves(family))

    generics = {
        "generic_bw": generic(1, False),
        "generic_colour": generic(3, False),
        "generic_slide": generic(3, True),
        "generic_print": as_profile([PRINT]),
    }
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(stored)}" for name, stored in (generics | profiles).items())
    STOCKS_FILE.write_text(f'{{"credit": {json.dumps(CREDIT)}, "profiles": {{\n{lines}\n}}}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
