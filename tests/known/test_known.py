import numpy as np
import pytest
from scipy import ndimage

from benchmarks.cases import as_file, mix, mixed
from benchmarks.metrics import psnr
from dex_core.errors import DexError
from dex_core.known.subtraction import separate_known, tone_from_known
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.density import Density, Window
from dex_core.physics.tone import SRGB, ToneCurve
from tests.film.frames import SIZE, double, framed, grey, photo

WHOLE = Window(0, 0, *SIZE)
KNOWN, OTHER = photo("astronaut"), photo("chelsea")
SCAN = Density(double("astronaut", "chelsea"), WHOLE)


def copy_of(picture, degrees=1.5, shift=(2.3, -3.6, 0), stops=-0.5):
    moved = ndimage.shift(ndimage.rotate(picture, degrees, reshape=False, mode="nearest"), shift, mode="nearest")
    return linear_to_srgb(srgb_to_linear(moved) * 2**stops).clip(0, 1)


@pytest.mark.parametrize(
    "known",
    [
        copy_of(KNOWN),
        copy_of(photo("astronaut", (400, 600))[6:-8, 10:-9]),
        np.rot90(copy_of(KNOWN, stops=0.3)),
        copy_of(KNOWN) ** 1.2 * np.float32([1, 0.95, 0.85]),
    ],
    ids=["moved", "larger and cropped", "on its side and brighter", "graded"],
)
def test_the_other_photo_comes_back(known):
    result = separate_known(SCAN, known)
    assert psnr(result.layer_b, OTHER) > 28 > psnr(SCAN.positive, OTHER) + 8
    assert psnr(result.layer_a, KNOWN) > 26
    assert result.diagnostics["sum_error"] < 1e-4


def test_a_colour_copy_serves_a_grey_scan_inside_a_border():
    density = Density(framed(grey(SCAN.positive), 1.0, 9, 9, 9, 9), Window(9, 9, 169, 249))
    result = separate_known(density, copy_of(KNOWN))
    assert result.layer_b.shape == (*SIZE, 1)
    assert psnr(result.layer_b, grey(OTHER)) > 28


def test_the_known_photo_measures_a_labs_tone_curve():
    tone = ToneCurve(1.4, 3.0)
    density = Density(
        tone.to_display(mix([tone.to_light(KNOWN), tone.to_light(OTHER)], 0)), WHOLE, SRGB, tone_known=False
    )
    measured, assumed = (separate_known(d, KNOWN).layer_b for d in (tone_from_known(density, KNOWN), density))
    assert psnr(measured, OTHER) > max(28, psnr(assumed, OTHER) + 3)


@pytest.mark.parametrize("wrong", [photo("coffee"), KNOWN[:, ::-1], np.zeros_like(KNOWN)])
def test_a_photo_that_is_not_in_the_scan_is_refused(wrong):
    with pytest.raises(DexError, match="does not match"):
        separate_known(SCAN, wrong)


def test_the_scan_itself_is_no_known_photo():
    scan = mixed((KNOWN, OTHER), 0)
    with pytest.raises(DexError, match="the scan itself"):
        separate_known(Density(scan, WHOLE), as_file(scan, "JPEG").to_srgb())


def test_a_copy_of_the_photo_over_a_very_faint_one_is_not_taken_for_the_scan():
    result = separate_known(Density(mixed((KNOWN, OTHER), 5), WHOLE), KNOWN)
    assert psnr(result.layer_b, OTHER) > 20
