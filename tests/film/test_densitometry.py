import json

import numpy as np
import pytest

from benchmarks.metrics import psnr
from dex_core.errors import DexError
from dex_core.files.read import read_scan
from dex_core.files.scan import Scan
from dex_core.film.densitometry import measure_density
from dex_core.film.options import FilmOptions, parse_numbers
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.tone import SRGB

from .frames import developed, double, film_strip, framed, grey, photo


def measure(pixels, encoding="srgb", bit_depth=8, **options):
    return measure_density(Scan(np.float32(pixels), encoding, bit_depth, "roll.tif"), FilmOptions(**options))


@pytest.mark.parametrize("picture", [double(), grey(double()), photo("coffee"), grey(photo("rocket"))])
def test_a_positive_is_the_same_however_its_file_encodes_it(picture):
    for density in measure(picture), measure(picture, None, 16), measure(srgb_to_linear(picture), "linear", 32):
        assert density.assumed["scan_type"] == "positive"
        np.testing.assert_allclose(density.positive, picture, atol=2e-4)


def test_a_positives_tone_is_open_unless_the_curve_fixes_it():
    assert not measure(double()).tone_known
    plain, slide = measure(double(), curve="srgb"), measure(double(), curve="fuji_velvia_50")
    assert (plain.tone_known, plain.tone) == (True, SRGB)
    assert slide.tone_known
    assert slide.tone.contrast > 1.5


def test_naming_the_film_of_a_lab_scan_does_not_invert_it():
    density = measure(double(), curve="kodak_portra_400")
    assert (density.assumed["scan_type"], density.tone_known) == ("positive", False)
    assert "curve_ignored" in density.assumed


@pytest.mark.parametrize("film", ["kodak_tri_x_400", "kodak_5222", "kodak_portra_400", "fuji_c200"])
def test_a_negative_is_found_and_inverted(film):
    truth, negative = double("astronaut", "chelsea"), developed(double("astronaut", "chelsea"), film)
    raw, encoded = measure(negative, None, 16), measure(linear_to_srgb(negative))
    assert (raw.assumed["scan_type"], raw.assumed["encoding"]) == ("negative", "linear")
    assert raw.positive.shape == negative.shape
    assert psnr(grey(raw.positive), grey(truth)) > 27
    np.testing.assert_allclose(encoded.positive, raw.positive, atol=0.005)


def test_with_the_film_and_its_base_given_the_light_is_exact():
    negative, base = (developed(picture, "kodak_5222_dev_12") for picture in (double(), np.zeros((1, 1, 3))))
    density = measure(negative * 0.8, None, 16, curve="kodak_5222_dev_12", film_base=(0.8 * base.item(),))
    ratio = density.tone.to_light(density.positive) / srgb_to_linear(grey(double()))
    low, high = np.percentile(ratio, [1, 99])
    assert high / low < 1.02


def test_the_orange_mask_is_removed():
    negative = developed(np.repeat(grey(double()), 3, axis=2), "kodak_gold_200")
    assert np.ptp(measure(negative, None, 16, colour="colour").positive, axis=2).mean() < 0.02


@pytest.mark.parametrize("film", ["kodak_tri_x_400", "kodak_gold_200"])
def test_automatic_levels_on_a_negative_are_undone(film):
    scene = double("astronaut", "coffee")
    negative = linear_to_srgb(developed(scene, film))
    density = measure((negative - negative.min((0, 1))) / np.ptp(negative, (0, 1)), scan_type="negative")
    assert psnr(grey(density.positive), grey(scene)) > 25


@pytest.mark.parametrize("encoding", ["linear", "srgb"])
def test_dust_is_not_taken_for_a_raised_black_point(encoding):
    negative = developed(double(), "kodak_tri_x_400")
    negative *= 0.95 / negative.max()
    negative[70:77, 100:107] = 0
    pixels = negative if encoding == "linear" else linear_to_srgb(negative)
    assert "black_point_undone" not in measure(pixels, encoding, 16, scan_type="negative").assumed


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_fewer_bits_in_a_16_bit_file_are_scaled_up(bits):
    picture = double() / double().max()
    density = measure(np.rint(picture * (2**bits - 1)) / 65535, None, 16)
    assert (density.assumed["scan_type"], density.assumed["bits_used"]) == ("positive", bits)
    np.testing.assert_allclose(density.positive, picture, atol=1e-3)


def test_a_film_base_is_given_as_a_12_bit_file_holds_it():
    negative, base = (developed(picture, "kodak_5222") for picture in (double(), np.zeros((1, 1, 3))))
    full, dim = (measure(negative * gain, None, 16, film_base=(base.item() * gain,)) for gain in (1, 1 / 16))
    np.testing.assert_allclose(dim.positive, full.positive, atol=0.005)


def test_a_holder_does_not_change_the_positive():
    negative = developed(double(), "kodak_portra_160")
    bare, held = measure(negative, None, 16), measure(framed(negative, 1e-4, 15, 15, 15, 15), None, 16)
    assert psnr(held.picture, bare.picture) > 35


def test_black_and_white_film_scanned_in_colour_is_grey():
    tinted_negative = developed(double(), "kodak_tri_x_400") * np.float32([1, 0.8, 0.3])
    assert measure(tinted_negative, None, 16).positive.shape[2] == 1
    assert measure(grey(double()) * [1, 0.99, 0.98]).positive.shape[2] == 1


@pytest.mark.parametrize("saturation", [0.1, 0.2, 0.5])
@pytest.mark.parametrize("balanced", [False, True])
def test_a_negative_with_muted_colours_keeps_them(saturation, balanced):
    scene = grey(photo("astronaut")) + saturation * (photo("astronaut") - grey(photo("astronaut")))
    negative = developed(scene, "kodak_portra_400")
    if balanced:
        negative *= 0.9 / developed(np.zeros((1, 1, 3)), "kodak_portra_400")
    suit = measure(negative, None, 16, scan_type="negative").positive[110:150, 40:90].mean(axis=(0, 1))
    assert len(suit) == 3
    assert suit[0] > suit[2]


def test_black_and_white_film_under_a_lamp_of_uneven_colour_is_grey():
    lamp = 1 - np.linspace(-1, 1, 240)[:, None] ** 2 * [0.2, 0.1, 0.02]
    assert measure(developed(double(), "kodak_tri_x_400") * lamp, None, 16).positive.shape[2] == 1


def test_a_toned_print_and_a_spot_of_colour_stay_in_colour():
    spotted = np.repeat(grey(double()), 3, axis=2)
    spotted[50:56, 50:56] = 0.8, 0.2, 0.2
    assert measure(spotted).positive.shape[2] == 3
    assert measure(grey(double()) * [1, 0.9, 0.75]).positive.shape[2] == 3


def test_each_assumption_can_be_overridden():
    negative = linear_to_srgb(developed(double(), "kodak_gold_200"))
    np.testing.assert_array_equal(measure(negative, scan_type="positive").positive, negative)
    assert np.corrcoef(measure(double(), scan_type="negative").positive.ravel(), double().ravel())[0, 1] < -0.5
    assert measure(double(), colour="grey").positive.shape[2] == 1


@pytest.mark.parametrize("crop", [(60, 40, 180, 160), (0.25, 0.25, 0.75, 1)])
def test_a_crop_is_in_pixels_or_fractions(crop):
    np.testing.assert_array_equal(measure(double(), crop=crop).positive, double()[40:, 60:180])


def test_a_frame_cropped_from_a_strip_keeps_the_strips_base():
    density = measure(film_strip("kodak_gold_200"), None, 16, crop=(62, 39, 298, 195))
    assert (density.positive.shape, density.assumed["film_base_from"]) == ((156, 236, 3), "border")
    assert json.loads(json.dumps(density.assumed)) == density.assumed


@pytest.mark.parametrize(
    ("pixels", "options", "cause"),
    [
        (np.zeros((64, 64, 3)), {}, "blank"),
        (np.ones((64, 64, 1)), {}, "clipped"),
        (np.full((64, 64, 3), (0.8, 0.5, 0.3)), {}, "blank"),
        (np.random.default_rng(0).normal(0.5, 0.01, (256, 256, 1)), {}, "blank"),
        (framed(np.full((64, 64, 3), 0.4), 1.0, 9, 9, 9, 9), {}, "blank"),
        (double() > 0.5, {}, "clipped"),
        (double()[:3], {}, "too small"),
        (double(), {"crop": (0, 0, 500, 100)}, "only 240x160"),
        (double(), {"film_base": (0.05,)}, "darker"),
        (double(), {"scan_type": "negative", "curve": "generic_slide"}, "cannot be the curve"),
        (double(), {"film_base": (0.9,), "curve": "generic_slide"}, "or have a film base"),
        (linear_to_srgb(film_strip("kodak_gold_200")), {"curve": "sRGB"}, "srgb curve is for a positive"),
    ],
)
def test_an_unusable_frame_is_refused_with_its_name(pixels, options, cause):
    with pytest.raises(DexError, match=f"^roll.tif: .*{cause}"):
        measure(pixels, **options)


@pytest.mark.parametrize("options", [{"scan_type": "slide"}, {"crop": (9, 0, 3, 5)}, {"film_base": (200, 120, 80)}])
def test_bad_options_are_refused(options):
    with pytest.raises(DexError):
        FilmOptions(**options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scan_type": "positive", "film_base": (0.9,)}, "only a negative has a film base"),
        ({"scan_type": "negative", "curve": "srgb"}, "srgb curve is for a positive"),
        ({"film_base": (0.9,), "curve": "srgb"}, "srgb curve is for a positive"),
    ],
)
def test_options_that_could_not_both_apply_are_refused(options, cause):
    with pytest.raises(DexError, match=cause):
        FilmOptions(**options)


def test_numbers_are_parsed_as_typed():
    assert (parse_numbers(" 0.8, 0.5 0.3", "base"), parse_numbers(" ", "base")) == ((0.8, 0.5, 0.3), None)
    with pytest.raises(DexError, match="crop"):
        parse_numbers("10x20", "crop")


def test_real_scans_get_the_right_type_colour_and_window(data_folder):
    for path in (data_folder / "scans").glob("*_*.*"):
        density = measure_density(read_scan(path))
        bordered = path.stem.endswith(("border", "strip", "sprockets"))
        assert (density.assumed["scan_type"] == "negative") == ("_neg_" in path.name), path.name
        assert (density.positive.shape[2] == 1) == path.name.startswith("bw_"), path.name
        assert (density.picture.shape != density.positive.shape) == bordered, path.name
