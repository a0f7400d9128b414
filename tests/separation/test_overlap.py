from dataclasses import replace

import numpy as np
import pytest

from benchmarks.metrics import psnr
from dex_core.physics.balance import Balance
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.density import Density, Window
from dex_core.physics.measurement import Measurement
from dex_core.pipeline import SeparationOptions, separate
from dex_core.result import SeparationResult
from dex_core.separation.overlap import apply_band, band_from_mask, find_single_band
from tests.film.frames import SIZE, framed, photo

WHOLE, PART = photo("coffee"), photo("chelsea")
ROWS, COLUMNS = np.indices(SIZE)
BANDS = {
    "gap": (COLUMNS >= 100) & (COLUMNS < 120),
    "left": COLUMNS < 70,
    "bottom": ROWS >= 120,
    "tilted": COLUMNS + np.rint(0.02 * (ROWS - 80)) >= 170,
}


def frame(cover, leak=0.06):
    """The scan, and a first split in which each layer keeps some of the other."""
    whole, part = srgb_to_linear(WHOLE), srgb_to_linear(PART) * np.float32(cover)[..., None]
    density = Density(linear_to_srgb((whole + part) / 2), Window(0, 0, *SIZE))
    layers = (linear_to_srgb(own + leak * (other - own)) for own, other in ((whole, part), (part, whole)))
    return density, SeparationResult(
        *layers, Balance(), "one_pass", "one_pass", guessed=np.ones((*SIZE, 1), np.float32)
    )


@pytest.mark.parametrize("name", BANDS)
@pytest.mark.parametrize("swapped", [False, True])
def test_the_band_comes_back_whole_in_one_layer(name, swapped):
    band = BANDS[name]
    density, start = frame(~band)
    start = start.swapped() if swapped else start
    result = apply_band(density, start, find_single_band(density, start))
    whole, part = result.layers[::-1] if swapped else result.layers
    assert psnr(whole[band], WHOLE[band]) > 40
    assert part[band].mean() < 0.003 < 0.05 < start.layers[not swapped][band].mean()
    assert result.guessed[band].mean() < 0.02
    assert abs(result.diagnostics["singly_exposed_share"] - band.mean()) < 0.005
    assert Measurement.of(density).sum_error(result.layers, result.balance) < 1e-4


@pytest.mark.parametrize("cover", [np.ones(SIZE), np.where(BANDS["bottom"], 0.35, 1)], ids=["plain", "horizon"])
def test_a_full_overlap_has_no_band(cover):
    assert find_single_band(*frame(cover)) is None


def test_a_mask_of_any_size_marks_the_band_on_a_bordered_scan():
    density, start = frame(~BANDS["left"], leak=0.3)
    density = replace(density, positive=framed(density.positive, 1, 10, 20, 10, 20), window=Window(10, 20, 170, 260))
    mask = np.zeros((90, 140), np.float32)
    assert band_from_mask(density, start, mask) is None
    mask[:, :45] = 1
    band = band_from_mask(density, start, mask)
    np.testing.assert_array_equal(band.mask[..., 0], BANDS["left"])
    assert band.layer == 0


def test_the_bundled_network_finds_a_gap_end_to_end():
    band = BANDS["gap"]
    _, result = separate(frame(~band)[0], SeparationOptions("fast"))
    whole, part = sorted(result.layers, key=lambda layer: -layer[band].mean())
    assert psnr(whole[band], WHOLE[band]) > 30
    assert part[band].mean() < 0.02
