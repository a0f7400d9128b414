"""The laws of the projection. Each is also run on a naive version, to show that the law can fail."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dex_core.physics.balance import Balance
from dex_core.physics.colour import luminance
from dex_core.physics.confidence import SHOULDER, TOE, VALID, confidence_mask
from dex_core.physics.density import Density, Window
from dex_core.physics.gains import balance_from_stops
from dex_core.physics.measurement import Measurement, masked_sum_error
from dex_core.physics.projection import projection_step, settle_pair
from dex_core.physics.tone import SRGB, ToneCurve


@dataclass
class Problem:
    h1: np.ndarray
    h2: np.ndarray
    total: np.ndarray
    mask: np.ndarray
    curve: ToneCurve | None
    gains: tuple[float, float]

    def solve(self, project=projection_step, **options):
        return project(self.h1, self.h2, self.total, self.mask, self.curve, self.gains, **options)

    def residual(self, h1, h2):
        return self.total - self.gains[0] * h1 - self.gains[1] * h2


def problem(seed=0, shape=(12, 10, 3), curve=None, stops=1.0):
    random = np.random.default_rng(seed)
    h1, h2, total = (random.random((3, *shape), np.float32) ** 3) * (random.random((3, *shape)) > 0.1)
    mask = random.integers(0, 3, shape).astype(np.uint8)
    return Problem(h1, h2, 2 * total, mask, curve, balance_from_stops(stops).gains)


problems = st.builds(
    problem,
    st.integers(0, 2**32),
    st.sampled_from([(12, 10), (12, 10, 1), (12, 10, 3)]),
    st.sampled_from([None, SRGB, ToneCurve(1.4, 3.0)]),
    st.floats(-4, 4),
)
options = st.fixed_dictionaries({"ceiling": st.sampled_from([None, 1.0])})


def keeps_a_consistent_pair(case, project, **options):
    case = replace(case, total=case.gains[0] * case.h1 + case.gains[1] * case.h2)
    return np.allclose(case.solve(project, **options), (case.h1, case.h2), atol=1e-5)


def reduces_the_residual(case, project, **options):
    before, after = abs(case.residual(case.h1, case.h2)), abs(case.residual(*case.solve(project, **options)))
    return (after < before)[(case.mask == VALID) & (before > 1e-3)].all()


def never_goes_negative(case, project, **options):
    return np.min(case.solve(project, **options)) >= 0


def only_raises_the_shoulder(case, project, **options):
    h1, h2 = case.solve(project, **options)
    return ((h1 >= case.h1) & (h2 >= case.h2))[case.mask == SHOULDER].all()


def leaves_the_toe(case, project, **options):
    h1, h2 = case.solve(project, **options)
    return ((h1 == case.h1) & (h2 == case.h2))[case.mask == TOE].all()


def halves_the_total(h1, h2, total, mask, curve, gains):
    return total / 2 / gains[0], total / 2 / gains[1]


def forgets_the_gains(h1, h2, total, mask, curve, gains):
    return projection_step(h1, h2, total, mask, curve, (1.0, 1.0))


def splits_blindly(h1, h2, total, mask, curve, gains):
    residual = total - gains[0] * h1 - gains[1] * h2
    return h1 + residual / 2 / gains[0], h2 + residual / 2 / gains[1]


def trusts(region):
    def project(h1, h2, total, mask, curve, gains):
        return projection_step(h1, h2, total, np.where(mask == region, VALID, mask), curve, gains)

    return project


LAWS = [
    (keeps_a_consistent_pair, halves_the_total),
    (reduces_the_residual, forgets_the_gains),
    (never_goes_negative, splits_blindly),
    (only_raises_the_shoulder, trusts(SHOULDER)),
    (leaves_the_toe, trusts(TOE)),
]


@pytest.mark.parametrize("law", [law for law, _ in LAWS])
@given(problems, options, st.floats(0.1, 1))
def test_law_holds(law, case, options, strength):
    assert law(case, projection_step, strength=strength, **options)


@pytest.mark.parametrize(("law", "naive"), LAWS)
def test_law_fails_on_a_naive_version(law, naive):
    assert law(problem(), projection_step)
    assert not law(problem(), naive)


@pytest.mark.parametrize("law", [keeps_a_consistent_pair, never_goes_negative, leaves_the_toe])
@given(problems)
def test_law_holds_by_luminance(law, case):
    if case.mask.ndim == 3:
        case.mask = case.mask[..., :1].repeat(case.mask.shape[-1], -1)
    assert law(case, projection_step, luminance_only=True)


@given(problems, options)
def test_full_strength_meets_the_sum_and_a_second_step_changes_nothing(case, options):
    h1, h2 = case.solve(**options)
    residual = case.residual(h1, h2)
    assert abs(residual[case.mask == VALID]).max() < 1e-5
    assert residual[case.mask == SHOULDER].max() < 1e-5
    np.testing.assert_allclose(replace(case, h1=h1, h2=h2).solve(**options), (h1, h2), atol=2e-5)


@given(problems)
def test_swapping_the_layers_swaps_the_answer(case):
    swapped = replace(case, h1=case.h2, h2=case.h1, gains=case.gains[::-1])
    np.testing.assert_allclose(swapped.solve(ceiling=1.0)[::-1], case.solve(ceiling=1.0), atol=2e-5)


@given(problems)
def test_no_layer_passes_the_ceiling_while_the_other_has_room(case):
    case.total = case.total.clip(None, sum(case.gains))
    assert np.max(case.solve(ceiling=1.0)) <= 1 + 1e-5


@given(problems, st.booleans())
def test_tensors_give_the_same_in_float32_and_inputs_are_kept(case, luminance_only):
    arrays = case.h1, case.h2, case.total, case.mask
    tensors = [torch.tensor(array) for array in arrays]
    result = projection_step(*tensors, case.curve, case.gains, ceiling=1.0, luminance_only=luminance_only)
    expected = case.solve(ceiling=1.0, luminance_only=luminance_only)
    assert result[0].dtype == torch.float32
    assert expected[0].dtype == np.float32
    np.testing.assert_allclose(torch.stack(result), expected, atol=5e-4)
    assert all(np.array_equal(array, tensor) for array, tensor in zip(arrays, tensors, strict=True))


def test_a_mask_without_channels_serves_them_all():
    case = problem(shape=(3, 3, 3))
    flat, full = case.mask[..., 0], case.mask[..., :1].repeat(3, -1)
    np.testing.assert_array_equal(replace(case, mask=flat).solve(), replace(case, mask=full).solve())


def one_pixel(h1, h2, total, curve=None, **options):
    arrays = (np.array([[value]], np.float32) for value in (h1, h2, total))
    return np.squeeze(projection_step(*arrays, np.full((1, 1), VALID), curve, (1.0, 1.0), **options))


def test_without_a_curve_the_residual_is_halved_until_a_layer_is_empty():
    np.testing.assert_allclose(one_pixel(0.5, 0.1, 0.8), [0.6, 0.2], atol=1e-6)
    np.testing.assert_allclose(one_pixel(0.5, 0.1, 0.2), [0.2, 0.0], atol=1e-6)


def test_by_slope_is_the_smallest_visible_change():
    before, total = np.array([0.5, 0.03]), 0.54
    firsts = np.linspace(0.49, 0.52, 3001)
    visible = (SRGB.to_display(np.stack([firsts, total - firsts], 1)) - SRGB.to_display(before)) ** 2
    assert one_pixel(*before, total, SRGB)[0] == pytest.approx(firsts[visible.sum(1).argmin()], abs=1e-4)


def test_by_luminance_keeps_each_layers_colour():
    h1, h2, total = [0.4, 0.2, 0.1], [0.05, 0.1, 0.2], [0.5, 0.5, 0.5]
    new = one_pixel(h1, h2, total, luminance_only=True)
    assert luminance(new.sum(0)) == pytest.approx(0.5, abs=1e-6)
    np.testing.assert_allclose(new / new[:, 1:2], [[2, 1, 0.5], [0.5, 1, 2]], rtol=1e-5)


def test_by_luminance_a_bright_colour_pales_and_black_turns_grey():
    blue, black = one_pixel([0.1, 0.1, 0.9], [0, 0, 0], [1.0] * 3, luminance_only=True, ceiling=1.0)
    assert blue.max() == pytest.approx(1, abs=1e-6)
    assert np.ptp(black) == 0
    assert luminance(blue + black) == pytest.approx(1, abs=1e-6)


def density_of(picture):
    return Density(picture, Window(0, 0, *picture.shape[:2]))


def test_confidence_is_per_channel_and_covers_the_window():
    positive = np.zeros((3, 3, 3), np.float32)
    positive[1, 1] = 0, 0.5, 1
    assert confidence_mask(Density(positive, Window(1, 1, 2, 2))).tolist() == [[[TOE, VALID, SHOULDER]]]
    assert (TOE, VALID, SHOULDER) == (0, 1, 2)


def test_the_sum_error_is_relative_and_counts_only_valid_pixels():
    total, mask = np.array([[2.0, 9.0, 9.0]]), np.array([[VALID, TOE, SHOULDER]])
    half = np.full((1, 3), 0.5)
    assert masked_sum_error(half, half, total, mask, (1.0, 2.0)) == pytest.approx(0.25)
    assert masked_sum_error(half, half, total, 0 * mask, (1.0, 2.0)) == 0


@given(st.integers(0, 2**32), st.sampled_from([1, 3]), st.floats(0.3, 2), st.booleans())
def test_a_finished_pair_sums_to_the_scan_unclipped_and_is_dark_in_the_toe(seed, channels, weight, from_vae):
    random = np.random.default_rng(seed)
    scan = random.random((8, 8, channels), np.float32)
    scan[:2] = 0
    measurement = Measurement.of(density_of(scan))
    layers = tuple(random.random((2, 8, 8, 3), np.float32))
    layers, balance = settle_pair(layers, measurement, balance_from_stops(1, weight), from_vae=from_vae)
    assert measurement.sum_error(layers, balance) < 1e-4
    assert np.shape(layers) == (2, *scan.shape)
    assert np.max(layers) <= 1
    assert np.array(layers)[:, :2].max() < 0.03
    assert balance.stops == pytest.approx(1)


def test_after_a_vae_the_scans_texture_goes_to_the_textured_layer():
    random = np.random.default_rng(0)
    true_texture, made_up = 0.5 + 0.05 * random.standard_normal((2, 32, 32, 1), np.float32)
    smooth = np.full_like(made_up, 0.5)
    scan = SRGB.to_display((SRGB.to_light(true_texture) + SRGB.to_light(smooth)) / 2)
    measurement = Measurement.of(density_of(scan))
    plain, routed = (settle_pair((made_up, smooth), measurement, Balance(), from_vae=v)[0] for v in (False, True))
    assert (routed[0] - true_texture).std() < 0.1 * (plain[0] - true_texture).std()
    assert routed[1].std() < 0.1 * plain[1].std()
