import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dex_core.errors import DexError
from dex_core.film.curve import FilmCurve
from dex_core.film.profiles import curve_names, load_profile
from dex_core.film.reversal import reversal_tone
from dex_core.physics.colour import linear_to_srgb


@st.composite
def curves(draw):
    densities = np.cumsum([draw(st.floats(low, 1.5)) for low in (0, 0.1, 0, 0.1)])
    return FilmCurve(draw(st.floats(0.3, 3)), *densities, reversal=draw(st.booleans()))


@given(curves())
def test_the_inverse_inverts(curve):
    density = np.linspace(curve.base + 1e-3, curve.d_max - 1e-3, 200)
    np.testing.assert_allclose(curve.density(curve.log_exposure(density)), density, atol=1e-9)


@given(curves())
def test_a_curve_is_monotone_without_kinks_and_never_steeper_than_gamma(curve):
    slope = np.diff(curve.density(np.arange(-8, 8, 1e-3))) / 1e-3 * (-1 if curve.reversal else 1)
    assert slope.min() >= -1e-9
    assert slope.max() == pytest.approx(curve.gamma, rel=0.02)
    assert np.abs(np.diff(slope)).max() < 0.1


@given(curves())
def test_densities_beyond_the_ends_give_finite_light(curve):
    assert np.isfinite(curve.exposure(np.float32([-1, curve.base, curve.d_max, 12]))).all()


def test_a_slide_tone_shows_light_as_the_film_does():
    curve = load_profile("fuji_provia_100f").curves[1]
    density = np.linspace(0, 2, 50) + curve.base + 0.05
    shown = reversal_tone(curve).to_display(curve.exposure(density) / curve.exposure(density[0]))
    assert np.abs(shown - linear_to_srgb(10 ** (density[0] - density))).max() < 0.03


def test_every_bundled_curve_loads():
    assert {len(load_profile(name).curves) for name in curve_names()} == {1, 3}
    assert load_profile("Kodak Portra-400") == load_profile("kodak_portra_400")


def test_stocks_follow_their_data_sheets(data_folder):
    for path in (data_folder / "curves").glob("*.json"):
        sheet = json.loads(path.read_bytes())
        for traced, curve in zip(sheet["curves"], load_profile(path.stem).curves, strict=True):
            log_exposure = np.log10(sheet["exposure_base"]) * np.array(traced["log_exposure"])
            errors = curve.density(log_exposure + np.arange(-1, 5, 0.005)[:, None]) - traced["density"]
            assert np.sqrt(np.square(errors).mean(axis=1)).min() < 0.045, path.stem


CURVE = {"gamma": 0.6, "base": 0.2, "toe": 0.4, "shoulder": 1.8, "d_max": 3}
PROFILE = {"format_version": 1, "name": "Fomapan \u00e9", "film_type": "negative", "curves": [CURVE]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_reads_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps(PROFILE, indent="\t", ensure_ascii=False), encoding=encoding, newline="\r\n")
    assert load_profile(str(path)).curves == (FilmCurve(**CURVE),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "JSON"),
        ("[1]", "format_version"),
        (json.dumps(PROFILE | {"format_version": 2}), "format_version"),
        (json.dumps(PROFILE | {"film_type": "slide"}), "film_type"),
        (json.dumps(PROFILE | {"curves": [CURVE] * 2}), "three"),
        (json.dumps(PROFILE | {"curves": [CURVE | {"gamma": "0,6"}]}), '"gamma" as a number'),
        (json.dumps(PROFILE | {"curves": [CURVE | {"gamma": float("nan")}]}), "gamma must"),
        (json.dumps(PROFILE | {"curves": [CURVE | {"toe": 2}]}), "must rise"),
        (json.dumps(PROFILE).replace('"base"', '"gamma": 1, "base"'), "twice"),
    ],
)
def test_a_bad_profile_is_refused_with_its_name_and_the_cause(tmp_path, text, cause):
    path = tmp_path / "mine.json"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(DexError, match=f"mine.json: .*{cause}"):
        load_profile(str(path))


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(DexError, match="kodak_portra_400"):
        load_profile("portra_400")
