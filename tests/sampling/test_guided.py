from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

from dex_core.errors import DexError
from dex_core.physics.gains import balance_from_stops
from dex_core.physics.measurement import Measurement
from dex_core.physics.projection import as_luminance
from dex_core.sampling import guided
from dex_core.sampling.codec import PixelCodec, as_batch
from dex_core.sampling.config import GuidedSamplingConfig
from dex_core.sampling.correction import MAX_DRIFT_STOPS, PairCorrector
from dex_core.sampling.guided import guided_separate
from tests.sampling.mixtures import FIXTURES, as_picture, density_of, mixture

FULL = GuidedSamplingConfig(steps=12, start_sigma=1.0, end_sigma=0.02, fresh_noise=0.8, repeats=1, refit_every=5)
WP9 = GuidedSamplingConfig.preset("wp9")
SCANS = {
    "colour fixture": lambda: density_of(as_picture(Image.open(FIXTURES / "colour.png"))),
    "grey fixture": lambda: density_of(as_picture(Image.open(FIXTURES / "grey.png"))),
    "colour 256": lambda: mixture("rocket", "chelsea", 256, stops=1)[0],
    "grey 256": lambda: mixture("camera", "coffee", 256, stops=0, mode="L")[0],
}


def blurs(noisy, sigma):
    """A stub denoiser that knows nothing of the scan."""
    return gaussian_filter(noisy, (0, 0, 2 * sigma**0.5, 2 * sigma**0.5)) / (1 + sigma**2)


def believes(layers, spread=0.0):
    """The exact denoiser of a Gaussian around a pair."""
    mean = PixelCodec().encode(as_batch(layers))
    return lambda noisy, sigma: mean + spread**2 / (spread**2 + sigma**2) * (noisy - mean)


def error(result, truth):
    return np.abs(np.array(result.layers) - truth.layers).mean()


@pytest.fixture(scope="module")
def case():
    density, truth = mixture(side=32)
    return Measurement.of(density), truth


@pytest.mark.parametrize("config", [FULL, WP9], ids=["full", "wp9"])
@pytest.mark.parametrize("scan", SCANS)
def test_the_loop_meets_the_sum_and_its_residual_does_not_rise_at_the_end(scan, config):
    measurement = Measurement.of(SCANS[scan]())
    result = guided_separate(measurement, blurs, config)

    assert np.shape(result.layers) == (2, *measurement.total.shape)
    assert (result.method, result.candidate_id) == ("guided_diffusion", f"guided_i{config.steps}")
    if config is FULL or measurement.total.shape[-1] == 1:  # wp9 constrains only luminance.
        assert result.diagnostics["sum_error"] == measurement.sum_error(result.layers, result.balance) < 0.02
    in_luminance = Measurement(*as_luminance(measurement.total, measurement.mask))
    assert in_luminance.sum_error(result.layers, result.balance) < 0.02

    tail = np.array(result.diagnostics["corrected_steps"]) >= 0.7 * config.steps
    assert tail.sum() == int(0.3 * config.steps)
    for residuals in ("sum_errors_before", "sum_errors_after"):
        assert np.diff(np.array(result.diagnostics[residuals])[tail]).max() <= 1e-6


def test_without_the_projection_the_same_loop_misses_the_sum(case):
    assert guided_separate(case[0], blurs, replace(FULL, strength=0.0)).diagnostics["sum_error"] > 0.3


@pytest.mark.parametrize("channels", ["each", "luminance"])
def test_a_perfect_prior_gives_back_the_photos(case, channels):
    measurement, truth = case
    assert (
        error(
            guided_separate(measurement, believes(truth.layers), replace(FULL, channels=channels), start=truth), truth
        )
        < 0.002
    )


def test_the_fit_repairs_a_wrong_balance_unless_the_user_fixed_it(case):
    measurement, truth = case
    start, prior = replace(truth, balance=balance_from_stops(0.3)), believes(truth.layers)
    assert guided_separate(measurement, prior, FULL, start=start).balance.stops == pytest.approx(1, abs=0.02)
    assert guided_separate(measurement, prior, FULL, start=start, stops=0).balance.stops == pytest.approx(0)


def test_refits_cannot_fade_a_layer_away(case):
    measurement, truth = case
    scan_and_grey = measurement.tone.to_display(measurement.total), np.full_like(truth.layer_b, 0.5)
    config = replace(FULL, steps=100, refit_every=1)
    result = guided_separate(measurement, believes(scan_and_grey), config, start=truth)
    assert result.balance.stops == pytest.approx(truth.balance.stops + MAX_DRIFT_STOPS)


def test_a_warm_start_is_kept_as_far_as_the_noise_allows(case):
    measurement, truth = case
    near, far = (
        error(guided_separate(measurement, blurs, replace(FULL, steps=3, start_sigma=sigma), start=truth), truth)
        for sigma in (0.02, 2.0)
    )
    assert near < 0.02 < far / 3


def test_a_long_run_keeps_the_variety_of_a_short_one(case, monkeypatch):
    """The sum leaves the layers' difference free, so under a Gaussian prior it should keep the prior's spread."""
    grey = np.full((32, 32, 3), 0.5, np.float32)
    measurement = Measurement.of(density_of(grey))

    def spread(**changes):
        result = guided_separate(measurement, believes((grey, grey), 0.1), replace(FULL, fresh_noise=1.0, **changes))
        return (result.layer_a - result.layer_b).std() / (0.05 * 2**0.5)

    short, long, repeated = spread(steps=20), spread(steps=400), spread(steps=20, repeats=20)
    monkeypatch.setattr(guided, "_MOST_WHOLE_PASSES", 10**6)
    assert short <= min(long, repeated) <= max(long, repeated) < 1.1
    assert spread(steps=400) < 0.85 * long


def test_a_long_run_does_not_pile_its_corrections_into_the_noise(case, monkeypatch):
    """A prior that never quite agrees with the scan must still be shown about as much noise as sigma says."""
    measurement, truth = case
    prior = believes((0.8 * truth.layer_a, 0.8 * truth.layer_b))

    def excess_noise(steps):
        seen = []

        def spy(noisy, sigma):
            seen.append((noisy - prior(noisy, sigma)).std() / sigma)
            return prior(noisy, sigma)

        guided_separate(measurement, spy, replace(FULL, steps=steps, end_sigma=0.3, fresh_noise=0.0), start=truth)
        return max(seen)

    short, long = excess_noise(30), excess_noise(300)
    monkeypatch.setattr(guided, "_MOST_WHOLE_PASSES", 10**6)
    assert long < 1.1 * short
    assert excess_noise(300) > 5 * short


def test_the_seed_alone_decides_the_noise_and_tensors_give_the_same(case):
    measurement, _ = case

    def shrinks(noisy, sigma):
        return noisy / (1 + 9 * sigma**2)

    first, again, other = (guided_separate(measurement, shrinks, replace(FULL, seed=seed)) for seed in (0, 0, 1))
    assert error(first, again) == 0
    assert error(first, other) > 0.01
    assert error(first, guided_separate(measurement.beside(torch.zeros(1)), shrinks, FULL)) < 1e-4


def test_both_chains_are_one_batch_and_each_pass_is_reported(case):
    calls, reports = [], []

    def spy(noisy, sigma):
        calls.append((noisy.shape, noisy.dtype, round(sigma, 6)))
        return noisy

    guided_separate(case[0], spy, replace(FULL, steps=2, repeats=2), progress=lambda *done: reports.append(done))
    assert calls == [((2, 3, 32, 32), np.float32, sigma) for sigma in (1.0, 1.0, 0.02, 0.02)]
    assert reports == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_gradient_mode_nears_the_sum_without_encoding(case):
    class DecodesOnly(PixelCodec):
        def encode(self, pictures):
            raise AssertionError("gradient mode must not encode")

    measurement, truth = case
    correct = PairCorrector(measurement, truth.balance, DecodesOnly(), [1, 0], replace(FULL, mode="gradient"))
    x0 = PixelCodec().encode(0.7 * as_batch(truth.layers))
    for _ in range(12):
        x0 = correct(x0, 1.0)
    errors = correct.diagnostics()["sum_errors_before"]
    assert errors == sorted(errors, reverse=True)
    assert errors[0] > 0.3 > 0.02 > errors[-1]


def test_steps_are_found_by_sigma_however_often_the_sampler_calls(case):
    measurement, truth = case
    sigmas = [float(sigma) for sigma in range(10, -1, -1)]
    config = replace(FULL, stride=4, dense_tail=0.2, schedule="ramp")
    correct = PairCorrector(measurement, truth.balance, PixelCodec(), sigmas, config)
    assert [correct.strength_at(step) for step in range(10)] == [0, 0.2, 0, 0, 0, 0.6, 0, 0, 0.9, 1]
    assert [correct.step_at(sigma) for sigma in (11, 10, 9.5, 9.1, 9, 9, 0.3, 0)] == [0, 0, 0, 1, 1, 1, 9, 9]
    x0 = PixelCodec().encode(as_batch(truth.layers))
    assert correct(x0, 8.0) is x0
    assert correct(x0, 9.0) is not x0


def test_reencoding_by_difference_does_not_pile_up_the_codecs_error(case):
    class Fades(PixelCodec):
        def encode(self, pictures):
            return 0.9 * super().encode(pictures)

    measurement, truth = case

    def error_after_30(reencode):
        correct = PairCorrector(measurement, truth.balance, Fades(), [1, 0], replace(FULL, reencode=reencode))
        x0 = first = PixelCodec().encode(as_batch(truth.layers))
        for _ in range(30):
            x0 = correct(x0, 1.0)
        return abs(x0 - first).mean()

    assert error_after_30("difference") < 0.005 < 0.1 < error_after_30("whole")


def test_the_tolerance_leaves_made_up_texture_and_corrects_a_wrong_exposure(case):
    measurement, truth = case
    correct = PairCorrector(measurement, truth.balance, PixelCodec(), [1, 0], replace(FULL, tolerance=1.0))
    photos = as_batch(truth.layers)
    grainy = (photos + np.random.default_rng(0).normal(0, 0.05, photos.shape)).clip(0, 1).astype(np.float32)
    moved_grainy, moved_dim = (
        abs(correct(x0, 1.0) - x0).mean() for x0 in map(PixelCodec().encode, (grainy, photos / 2))
    )
    assert moved_grainy < 0.001
    assert moved_dim > 0.2


@pytest.mark.parametrize("preset", ["default", "checkpoint", "wp9"])
def test_between_refits_nothing_is_read_from_the_device(case, preset):
    """A meta tensor has no values, so any read raises."""
    config = GuidedSamplingConfig.preset(preset, refit_every=0)
    correct = PairCorrector(case[0], case[1].balance, PixelCodec(), [1, 0], config)
    x0 = correct(torch.empty(2, 3, 32, 32, device="meta"), 1.0)
    assert (x0.device.type, x0.dtype) == ("meta", torch.float32)


def test_chains_of_another_size_are_refused(case):
    correct = PairCorrector(case[0], case[1].balance, PixelCodec(), [1, 0], FULL)
    with pytest.raises(DexError, match=r"16x8 pixels.*32x32"):
        correct(np.zeros((2, 3, 8, 16), np.float32), 1.0)


@pytest.mark.parametrize(
    "setting", [{"steps": 0}, {"mode": "dps"}, {"fresh_noise": 1.5}, {"stride": 0}, {"end_sigma": 0}, {"seed": -1}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(DexError, match=next(iter(setting))):
        GuidedSamplingConfig(**setting)
