"""The committed weights, judged against the truth on photos that they were not trained on."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.cases import mixed
from benchmarks.metrics import psnr, score_pair
from dex_core import Balance, Density, DexError, Hints, SeparationOptions, SeparationResult, ToneCurve, separate
from dex_core.export.check_sheet import recombine
from dex_core.networks.loading import bundled
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.density import Window
from dex_core.pipeline import first_split, look_at, to_scan_size
from dex_core.resizing import resize
from tests.make_example import STOPS_APART, example_frame, example_photos

SIZE = (256, 256)
PHOTOS = [resize(photo, SIZE) for photo in example_photos()]
FRAME = resize(example_frame(), SIZE)
PAINTED = np.ones((8, 8), np.float32)


def density_of(picture):
    return Density(picture, Window(0, 0, *picture.shape[:2]))


def enlarged(density, guess):
    return to_scan_size(look_at(density, bundled()), guess, bundled())


def run(picture, **options):
    return separate(density_of(picture), SeparationOptions(**{"method": "fast", **options}))[1]


@pytest.mark.parametrize(("method", "gain", "ghost"), [("fast", 3, 0.4), ("guided", 3, 0.4)])
def test_the_layers_are_much_nearer_to_the_photos_than_the_scan_is(method, gain, ghost):
    result = run(FRAME, method=method)
    found, scan_twice = (score_pair(pair, PHOTOS, STOPS_APART) for pair in (result.layers, (FRAME, FRAME)))
    assert found["psnr"] > scan_twice["psnr"] + gain
    assert found["ghost"] < ghost
    assert result.diagnostics["sum_error"] < 0.02
    assert result.balance.stops >= 0


@pytest.mark.parametrize("method", ["fast", "guided"])
@pytest.mark.parametrize("side", ["a", "b"])
def test_one_mask_alone_names_the_layer(method, side):
    on_the_astronaut = np.zeros((1000, 1000), np.float32)
    on_the_astronaut[200:230, 400:480] = on_the_astronaut[660:700, 290:340] = 1
    result = run(FRAME, method=method, hints=Hints(**{side: on_the_astronaut}))
    named, other = result.layers if side == "a" else result.layers[::-1]
    assert psnr(named, PHOTOS[0]) > psnr(other, PHOTOS[0]) + 5


def test_empty_masks_change_nothing():
    empty = np.zeros((64, 64), np.float32)
    assert np.array_equal(run(FRAME).layer_a, run(FRAME, hints=Hints(empty, empty)).layer_a)


@pytest.mark.parametrize("photo", PHOTOS)
def test_a_single_photo_comes_back_whole(photo):
    result = run(photo, method="guided")
    assert result.is_single_photo
    assert np.array_equal(result.layer_a, photo)
    assert not result.layer_b.any()


def test_a_single_photo_is_split_on_request():
    result = run(PHOTOS[0], split=True)
    assert result.second_exposure_found
    assert result.layer_b.std() > 0.01


def test_a_photo_over_a_shifted_copy_of_itself_is_no_success():
    result = run(mixed((PHOTOS[0], np.roll(PHOTOS[0], 6, 1)), 0), split=True)
    assert "copies" in result.unreliable
    assert run(FRAME).unreliable is None


@pytest.mark.parametrize("side", [128, 160, 192])
def test_a_small_double_exposure_is_not_taken_for_a_single_photo(side):
    assert run(resize(FRAME, (side, side))).second_exposure_found


def test_marking_a_singly_exposed_part_says_that_the_rest_is_double():
    left = np.zeros(SIZE, np.float32)
    left[:, :60] = 1
    result = run(PHOTOS[0], single=left)
    assert result.second_exposure_found
    assert result.layer_b[:, :50].max() < 0.05


@pytest.mark.parametrize("stops", [1.5, -1.0])
def test_given_stops_hold_to_the_end(stops):
    assert run(FRAME, method="guided", stops=stops).balance.stops == pytest.approx(stops)


def test_a_seed_fixes_the_pictures():
    small = resize(FRAME, (128, 128))
    first, again, other = (run(small, method="guided", seed=seed).layer_b for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("options", [{"method": "best"}, {"stops": float("nan")}, {"stops": 9}])
def test_bad_options_are_refused(options):
    with pytest.raises(DexError, match=next(iter(options))):
        SeparationOptions(**options)


@pytest.mark.parametrize(
    ("told", "name"), [({"stops": 1}, "stops"), ({"hints": Hints(b=PAINTED)}, "hints"), ({"single": PAINTED}, "singly")]
)
def test_what_a_known_photo_leaves_no_use_for_is_refused(told, name):
    with pytest.raises(DexError, match=name):
        SeparationOptions(known=PHOTOS[0], **told)


@settings(max_examples=12)
@given(st.integers(8, 300), st.integers(8, 300), st.integers(0, 9), st.sampled_from([1, 3]), st.floats(0, 6))
def test_any_guess_ends_at_scan_size_and_adds_up_to_the_scan(height, width, border, channels, shoulder):
    positive = np.pad(resize(FRAME[..., :channels], (height, width)), [(border, border)] * 2 + [(0, 0)])
    density = Density(positive, Window(border, border, border + height, border + width), ToneCurve(1.2, shoulder))
    guesses = np.random.default_rng(0).random((2, 32, 48, channels), np.float32)
    result = enlarged(density, SeparationResult(*guesses, Balance(), "noise", "noise"))
    assert result.layer_a.shape == result.layer_b.shape == positive.shape
    assert np.abs(recombine(density, result) - positive).mean() < 0.004
    assert not result.layer_a[:border].any()


def test_fine_detail_goes_to_its_own_layer():
    """Given the true photos at a quarter of the size, against sharing each pixel as its neighbourhood is shared."""
    truth, frame = example_photos(), example_frame()
    share = 1 / (1 + 2**-STOPS_APART)
    small = [resize(photo, (128, 128)) for photo in truth]
    start = SeparationResult(*small, Balance.from_weights(share, 1 - share), "truth", "truth")
    routed = enlarged(density_of(frame), start).layers
    blurred = [srgb_to_linear(resize(photo, frame.shape[:2])) for photo in small]
    scale = srgb_to_linear(frame) / (share * blurred[0] + (1 - share) * blurred[1] + 1e-6)
    plain = [linear_to_srgb(light * scale).clip(0, 1) for light in blurred]
    assert score_pair(routed, truth, STOPS_APART)["ghost"] < 0.7 * score_pair(plain, truth, STOPS_APART)["ghost"]


def test_a_lab_curve_is_estimated_only_when_it_is_not_known():
    lab = ToneCurve(1.3, 5.0)
    scan = lab.to_display(0.5 * lab.to_light(PHOTOS[0]) + 0.5 * lab.to_light(PHOTOS[1]))
    options = SeparationOptions(method="fast")
    tones = [separate(replace(density_of(p), tone_known=False), options)[0].tone for p in (scan, FRAME)]
    assert tones[0].shoulder > tones[1].shoulder + 1
    assert separate(density_of(scan), options)[0].tone == ToneCurve()


def test_the_look_that_gave_the_tone_is_the_first_split_too():
    networks, passes = bundled(), []
    with networks.separator.register_forward_hook(lambda *_: passes.append(1)):
        frame = look_at(replace(density_of(resize(FRAME, (128, 128))), tone_known=False), networks)
        first_split(frame, SeparationOptions(), networks, first_looks=1)
    assert len(passes) == 1
    assert frame.density.tone == frame.working.tone == frame.look.tone


def test_the_physics_imports_numpy_alone():
    code = "import sys, dex_core as d; d.projection_step, d.fit_gains, d.guided_separate; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "scipy", "PIL"} & set(loaded)
