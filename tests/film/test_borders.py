import numpy as np
import pytest
from scipy import ndimage

from dex_core.files.scan import Scan
from dex_core.film.densitometry import measure_density
from dex_core.film.options import FilmOptions
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear

from .frames import developed, double, film_strip, framed, photo

WHOLE = (0, 0, 160, 240)


def window_of(picture, **options):
    noise = np.random.default_rng(0).normal(0, 0.004, picture.shape)
    return measure_density(Scan.from_array(picture + noise), FilmOptions(**options)).window


@pytest.mark.parametrize("colour", [1.0, 0.0, (0.93, 0.89, 0.78), 0.5])
@pytest.mark.parametrize(
    "widths", [(12, 12, 12, 12), (4, 4, 4, 4), (10, 10, 45, 10), (20, 0, 20, 0), (9, 300, 200, 14)]
)
def test_a_border_is_left_out(colour, widths):
    top, left = widths[:2]
    picture = double("astronaut", "coffee") * (0.5 if colour == 0.5 else 0.85) + (0 if colour else 0.1)
    window = window_of(framed(picture, colour, *widths))
    np.testing.assert_allclose(window, (top, left, top + 160, left + 240), atol=1)


def test_a_holder_on_one_side_is_left_out():
    assert window_of(framed(double(), 0.01, 0, 25, 0, 0)) == (0, 25, 160, 265)


@pytest.mark.parametrize(("degrees", "zoom"), [(2.5, 1), (-1, 1), (-4, 1), (1.5, 5)])
def test_a_tilted_print_is_followed_to_its_edges(degrees, zoom):
    def turned(picture, colour):
        scan = framed(picture, colour, *[20 * zoom] * 4)
        return ndimage.rotate(scan, degrees, reshape=False, order=1, mode="nearest")

    picture = 0.8 * double(size=(160 * zoom, 240 * zoom))[..., 1:2]
    density = measure_density(Scan(turned(picture, 0.97)), FilmOptions("positive"))
    layer = density.positive.copy()
    layer[density.window.slices] = -1
    density.restore_wedges(layer)
    photograph, separated = turned(np.ones_like(picture), 0)[..., 0] > 0.5, layer[..., 0] < 0
    assert separated[ndimage.binary_erosion(photograph, iterations=3 + zoom)].all()
    assert not separated[~photograph].any()
    np.testing.assert_array_equal(layer[~separated], density.positive[~separated])
    assert density.picture.max() < 0.9


def test_a_big_scan_gets_its_window_in_its_own_pixels():
    window = window_of(framed(double(size=(800, 1700)), 1.0, 51, 51, 51, 51))
    inward = (np.array(window) - (51, 51, 851, 1751)) * (1, 1, -1, -1)
    assert 0 <= inward.min() <= inward.max() <= 6


@pytest.mark.parametrize("film", ["kodak_tri_x_400", "kodak_gold_200"])
@pytest.mark.parametrize("upright", [False, True])
def test_a_strip_gives_its_middle_frame_and_its_base(film, upright):
    strip = film_strip(film)
    density = measure_density(Scan(strip.swapaxes(0, 1) if upright else strip, None, 16))
    np.testing.assert_allclose(density.window, (60, 37, 300, 197) if upright else (37, 60, 197, 300), atol=2)
    assert (density.assumed["scan_type"], density.assumed["film_base_from"]) == ("negative", "border")
    np.testing.assert_allclose(density.assumed["film_base_density"], -np.log10(strip[0, 0]), atol=0.01)


@pytest.mark.parametrize("film", ["kodak_tri_x_400", "kodak_gold_200"])
@pytest.mark.parametrize("blank", [(0, 240, 0, 0), (0, 0, 0, 60), (160, 0, 0, 0), (0, 500, 0, 30)])
@pytest.mark.parametrize("holder", [0, 10])
def test_blank_film_beside_the_frame_is_a_border_and_gives_the_base(film, blank, holder):
    scan = framed(developed(framed(double(), 0, *blank), film), 1e-4, *[holder] * 4)
    scan *= 10 ** np.random.default_rng(0).normal(0, 0.006, scan.shape)
    density = measure_density(Scan(scan, None, 16))
    top, left = blank[0] + holder, blank[1] + holder
    np.testing.assert_allclose(density.window, (top, left, top + 160, left + 240), atol=2)
    assert (density.positive.shape, density.assumed["film_base_from"]) == (scan.shape, "border")
    base = -np.log10(developed(np.zeros((1, 1, 3)), film)[0, 0])
    np.testing.assert_allclose(density.assumed["film_base_density"], base, atol=0.01)


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea", "rocket", "camera"])
def test_an_ordinary_photo_has_no_border(name):
    assert window_of(photo(name)) == WHOLE


@pytest.mark.parametrize("level", [1.0, 0.7])
def test_a_blank_sky_over_a_level_horizon_is_no_border(level):
    assert window_of(framed(photo("coffee")[50:] * 0.6, level, 50, 0, 0, 0)) == WHOLE


@pytest.mark.parametrize("gap", [slice(100, 115), slice(0, 40), slice(170, None)])
def test_one_frames_gap_is_no_border(gap):
    second = srgb_to_linear(photo("coffee"))
    second[:, gap] = 0
    assert window_of(linear_to_srgb((srgb_to_linear(photo("rocket")) + second) / 2)) == WHOLE


def test_the_search_can_be_turned_off():
    assert window_of(framed(double(), 1.0, 12, 12, 12, 12), border="none") == (0, 0, 184, 264)
