from dataclasses import replace

import numpy as np
import pytest
import torch

from dex_core.candidates.dip import DipConfig, exclusion_loss, split_with_dip
from dex_core.candidates.heuristic import split_heuristically
from dex_core.candidates.ranking import rank_candidates
from dex_core.networks import chains
from dex_core.physics.measurement import Measurement
from dex_core.physics.projection import settle_pair
from dex_core.pipeline import generate_candidates
from dex_core.sampling.config import GuidedSamplingConfig
from tests.sampling.mixtures import density_of, mixture

PAIRS = [("astronaut", "coffee"), ("rocket", "chelsea"), ("coffee", "chelsea"), ("camera", "astronaut")]


def test_by_default_only_the_quick_methods_run():
    assert [each.method for each in generate_candidates(mixture()[0])] == ["heuristic", "one_pass"]


def test_guided_and_dip_join_when_asked_for_and_are_scored(monkeypatch):
    monkeypatch.setattr(chains, "denoise", lambda separator, noisy, sigma, prompt: noisy / (1 + sigma**2))
    density, reports = mixture()[0], []
    candidates = generate_candidates(
        density,
        include_guided=True,
        include_dip=True,
        stops=1.0,
        seed=7,
        guided_config=GuidedSamplingConfig(steps=3, repeats=1, refit_every=1),
        dip_steps=2,
        progress=lambda *report: reports.append(report),
    )
    ranked = {each.method: each for each in rank_candidates(candidates, density)}

    assert set(ranked) == {"heuristic", "one_pass", "guided_diffusion", "dip"}
    assert ranked["guided_diffusion"].candidate_id == "guided_i3"
    assert ranked["guided_diffusion"].diagnostics["sum_error"] < 0.02
    assert ranked["guided_diffusion"].diagnostics["seed"] == ranked["dip"].diagnostics["seed"] == 7
    scores = [each.diagnostics["score"] for each in ranked.values()]
    assert np.isfinite(scores).all()
    assert scores == sorted(scores, reverse=True)
    assert [each.balance.stops for each in candidates] == pytest.approx([1] * 4)
    assert reports == [(1, 3), (2, 3), (3, 3), (1, 2), (2, 2)]


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("stops", [0, 2])
@pytest.mark.parametrize("photos", PAIRS)
def test_the_truth_ranks_first_and_the_scan_twice_and_a_flat_layer_last(photos, stops, mode):
    density, truth = mixture(*photos, side=128, stops=stops, mode=mode)
    scan, measurement = density.picture, Measurement.of(density)

    def settled(name, *layers):
        layers, balance = settle_pair(layers, measurement, truth.balance)
        return replace(truth, layer_a=layers[0], layer_b=layers[1], balance=balance, candidate_id=name)

    grey = np.full_like(scan, 0.3)
    rest = (measurement.total - truth.balance.weights[1] * density.tone.to_light(grey)) / truth.balance.weights[0]
    candidates = [
        replace(truth, layer_a=scan, layer_b=scan, candidate_id="twice"),
        replace(truth, layer_a=density.tone.to_display(rest).clip(0, 1), layer_b=grey, candidate_id="flat"),
        replace(truth, layer_a=scan, layer_b=0 * scan, candidate_id="black"),
        split_heuristically(density),
        settled("ghosted", *((2 * scan + layer) / 3 for layer in truth.layers)),
        replace(truth, layer_a=truth.layer_a[::-1], candidate_id="another photo"),
        truth.swapped(),
    ]
    order = [each.candidate_id for each in rank_candidates(candidates, density)]
    assert order[0] == "truth"
    assert set(order[-3:]) == {"twice", "flat", "black"}


def test_a_score_depends_on_the_pictures_and_not_on_who_made_them():
    density, truth = mixture()
    ranked = rank_candidates([replace(truth, method=method) for method in ("dip", "one_pass")], density)
    assert ranked[0].diagnostics["score"] == ranked[1].diagnostics["score"]


def test_further_readings_differ_and_keep_the_order():
    config = GuidedSamplingConfig.preset("separator", steps=1)
    *_, first, second = generate_candidates(mixture(side=128)[0], include_guided=True, readings=2, guided_config=config)
    assert second.candidate_id == "reading_2"
    assert 0.005 < np.abs(first.layer_a - second.layer_a).mean() < np.abs(first.layer_a - second.layer_b).mean()


def test_a_single_photo_ranks_above_any_split_of_it():
    _, truth = mixture()
    density = density_of(truth.layer_a)
    whole = truth.as_single_photo(truth.layer_a)
    assert rank_candidates([split_heuristically(density), whole], density)[0].candidate_id == whole.candidate_id


@pytest.mark.parametrize("stops", [None, -1.5])
@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("method", ["heuristic", "dip"])
def test_untrained_methods_give_two_different_pictures_that_sum_to_the_scan(method, mode, stops):
    density = density_of(mixture(mode=mode)[0].picture[:32])
    if method == "dip":
        result = split_with_dip(density, DipConfig(steps=5, side=48), stops=stops)
    else:
        result = split_heuristically(density, stops)
    height, width, channels = result.layer_a.shape
    assert (width / height, channels) == (pytest.approx(2, abs=0.1), len(mode))
    assert result.layer_a.dtype == result.layer_b.dtype == np.float32
    assert 0 <= np.min(result.layers) <= np.max(result.layers) <= 1
    assert Measurement.of(density, (height, width)).sum_error(result.layers, result.balance) < 1e-3
    assert (result.layer_a - result.layer_b).std() > 0.01
    assert result.balance.stops >= 0 if stops is None else result.balance.stops == pytest.approx(stops)


def test_dip_follows_its_own_seed_even_in_inference_mode_and_leaves_the_global_one():
    density, state = mixture()[0], torch.get_rng_state()
    with torch.inference_mode():
        first, again, other = (split_with_dip(density, DipConfig(5, seed, side=32)).layers for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other, atol=0.01)
    assert torch.equal(state, torch.get_rng_state())


def test_exclusion_prefers_the_photos_to_the_scan_twice_and_cannot_be_cheated_by_dimming():
    density, truth = mixture()
    photos, twice = torch.tensor(np.array(truth.layers)), torch.tensor(np.array([density.picture] * 2))
    assert exclusion_loss(photos) < 0.7 * exclusion_loss(twice)
    assert exclusion_loss(twice * torch.tensor([1, 0.1]).view(2, 1, 1, 1)) > 0.99 * exclusion_loss(twice)
