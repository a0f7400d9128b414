import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dex_core.errors import DexError
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.tone import ToneCurve
from dex_core.separation.finishing import Finish, finish

LAYER = np.random.default_rng(0).uniform(0.1, 0.4, (6, 9, 3)).astype(np.float32)
STOPS = st.floats(-1, 1)


def test_no_finishing_changes_nothing():
    np.testing.assert_array_equal(finish(LAYER, Finish()), LAYER)


@given(STOPS, st.floats(0.8, 1.5), st.floats(0, 3))
def test_exposure_multiplies_light(stops, contrast, shoulder):
    tone = ToneCurve(contrast, shoulder)
    finished = finish(LAYER, Finish(exposure=stops), tone)
    assert finished.dtype == np.float32
    np.testing.assert_allclose(tone.to_light(finished), tone.to_light(LAYER) * 2**stops, rtol=1e-4)


@given(STOPS, STOPS)
def test_white_balance_is_in_stops_and_grey_stays_grey(warmth, tint):
    settings = Finish(warmth=warmth, tint=tint)
    red, green, blue = np.log2(srgb_to_linear(finish(LAYER, settings)) / srgb_to_linear(LAYER))[0, 0]
    assert (red - blue, (red + blue) / 2 - green) == pytest.approx((warmth, tint), abs=1e-4)
    np.testing.assert_array_equal(finish(LAYER[..., :1], settings), LAYER[..., :1])


def test_automatic_white_balance_removes_a_cast():
    cast = linear_to_srgb(srgb_to_linear(LAYER[..., :1]) * np.float32([1.3, 1, 0.7]))
    assert np.ptp(finish(cast, Finish(auto_white_balance=True)), axis=2).max() < 1e-5


def test_a_turn_is_clockwise():
    np.testing.assert_array_equal(finish(LAYER, Finish(turn=90))[:, -1], LAYER[0])


@pytest.mark.parametrize("settings", [{"turn": 45}, {"exposure": float("nan")}, {"tint": 99}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(DexError, match=next(iter(settings))):
        Finish(**settings)
