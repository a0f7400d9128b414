import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dex_core.physics.confidence import SHOULDER, TOE, VALID
from dex_core.physics.gains import MAX_STOPS, balance_from_stops, fit_gains

SHAPE = (32, 32, 3)
ALL_VALID = np.full(SHAPE, VALID, np.uint8)
seeds = st.integers(0, 2**32)


def mixture(seed, stops, weight=1.0):
    h1, h2 = np.random.default_rng(seed).random((2, *SHAPE), np.float32) ** 2
    weights = balance_from_stops(stops, weight).weights
    return h1, h2, weights[0] * h1 + weights[1] * h2


@given(seeds, st.floats(-4, 4), st.floats(0.1, 10))
def test_true_layers_give_the_true_gains_with_product_one(seed, stops, weight):
    balance = fit_gains(*mixture(seed, stops, weight), ALL_VALID)
    assert balance.stops == pytest.approx(stops, abs=0.02)
    assert sum(balance.weights) == pytest.approx(weight, rel=0.01)
    assert math.prod(balance.gains) == pytest.approx(1)


def test_only_valid_pixels_count():
    h1, h2, total = mixture(0, 2)
    mask = np.full(SHAPE[:2], VALID)
    mask[:8], total[:8] = TOE, 0
    mask[-8:], total[-8:] = SHOULDER, 5
    assert fit_gains(h1, h2, total, mask).stops == pytest.approx(2, abs=0.02)


@given(seeds, st.floats(-3, 3), st.sampled_from([0, 1e-6, 1e-3, 0.03]))
def test_layers_that_are_nearly_alike_keep_the_previous_balance(seed, previous, jitter):
    *_, total = mixture(seed, 0)
    noise = np.random.default_rng(seed + 1).standard_normal((3, *SHAPE), np.float32)
    h1, h2 = total * (1 + jitter * (noise[:2] + 2 * noise[2]))
    balance = fit_gains(h1, h2, total, ALL_VALID, balance_from_stops(previous))
    assert balance.stops == pytest.approx(previous, abs=0.3)
    assert sum(balance.weights) == pytest.approx(1, abs=0.05)


def test_the_ratio_is_clamped():
    h1, h2, _ = mixture(0, 0)
    assert fit_gains(h1, h2, h1, ALL_VALID).stops == pytest.approx(MAX_STOPS)
    assert fit_gains(h1, h2, h2, ALL_VALID, stops_range=(-1, 1)).stops == pytest.approx(-1)


def test_with_nothing_to_fit_the_previous_balance_stands():
    h1, h2, total = mixture(0, 0)
    previous = balance_from_stops(1.5)
    assert fit_gains(h1, h2, total, 0 * ALL_VALID, previous) == previous
    assert fit_gains(h1, 0 * h2, total, ALL_VALID, previous) == previous
    assert fit_gains(h1 * np.nan, h2, total, ALL_VALID, previous) == previous


def test_tensors_give_the_same():
    arrays = *mixture(0, 1.3), ALL_VALID
    assert fit_gains(*map(torch.tensor, arrays)).weights == pytest.approx(fit_gains(*arrays).weights, rel=1e-4)
