from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dex_core.candidates.ensemble import combine_runs
from dex_core.errors import DexError
from dex_core.physics.measurement import Measurement
from dex_core.resizing import resize
from dex_core.separation.order import align_order, is_swapped
from tests.sampling.mixtures import mixture

DENSITY, TRUTH = mixture()
MEASUREMENT = Measurement.of(DENSITY)


def run(seed):
    """Right on the right half, guessing on the left, and in either order."""
    noise = np.random.default_rng(seed).normal(0, 0.1, TRUTH.layer_a.shape).astype(np.float32)
    noise[:, 32:] = 0
    result = replace(TRUTH, layer_a=(TRUTH.layer_a + noise).clip(0, 1), layer_b=(TRUTH.layer_b - noise).clip(0, 1))
    return result.swapped() if seed % 2 else result


def error(result):
    return np.abs(np.array(result.layers) - TRUTH.layers).mean()


@given(st.floats(0.5, 1), st.floats(0.5, 1), st.floats(0, 0.4))
def test_the_order_is_found_through_ghosts_and_other_exposures(gain_a, gain_b, ghost):
    a, b = TRUTH.layers
    layers = gain_a * (a + ghost * (b - a)), gain_b * (b + ghost * (a - b))
    assert not is_swapped(layers, TRUTH.layers)
    assert is_swapped(layers[::-1], TRUTH.layers)


def test_aligning_carries_the_balance_and_takes_a_reference_of_any_size():
    small = replace(TRUTH, layer_a=resize(TRUTH.layer_a, (16, 16)), layer_b=resize(TRUTH.layer_b, (16, 16)))
    aligned = align_order(TRUTH.swapped(), small)
    assert error(aligned) == 0
    assert aligned.balance == TRUTH.balance


def test_averaging_evens_out_the_guesses_sums_to_the_scan_and_says_where_they_were():
    result = combine_runs([run(seed) for seed in range(1, 7)], MEASUREMENT, reference=TRUTH)
    assert error(result) < 0.6 * error(run(0))
    assert result.balance.stops == pytest.approx(TRUTH.balance.stops)
    assert MEASUREMENT.sum_error(result.layers, result.balance) < 1e-4
    assert result.guessed.shape == (64, 64, 1)
    assert result.guessed[:, :24].mean() == pytest.approx(0.1, abs=0.015)
    assert result.guessed[:, 40:].max() < 1e-3


def test_best_keeps_the_run_that_ranks_highest():
    assert error(combine_runs([run(0), TRUTH.swapped(), run(2)], MEASUREMENT, "best")) < 0.002


def test_runs_that_agree_still_carry_the_doubt_of_their_start():
    start = replace(TRUTH, guessed=np.full((8, 8, 1), 0.2, np.float32))
    np.testing.assert_allclose(combine_runs([TRUTH, TRUTH], MEASUREMENT, reference=start).guessed, 0.2, rtol=1e-5)


def test_a_start_with_no_order_leaves_the_first_run_to_set_it():
    twice = replace(TRUTH, layer_a=DENSITY.picture, layer_b=DENSITY.picture)
    assert error(combine_runs([TRUTH, TRUTH.swapped()], MEASUREMENT, reference=twice)) < 0.002


@pytest.mark.parametrize(("seeds", "combine", "cause"), [([0], "median", "combine"), ([], "best", "one run")])
def test_bad_requests_are_refused(seeds, combine, cause):
    with pytest.raises(DexError, match=cause):
        combine_runs([run(seed) for seed in seeds], MEASUREMENT, combine)
