from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.metrics import psnr
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.density import Density, Window
from dex_core.physics.measurement import Measurement
from dex_core.physics.tone import SRGB
from dex_core.pipeline import SeparationOptions, separate
from dex_core.separation.cover import find_alone, marked_alone, with_alone_parts_whole
from dex_core.separation.first_split import split_by
from dex_core.separation.frame import Look
from tests.film.frames import SIZE, framed, photo

WHOLE, PART = photo("coffee"), photo("chelsea")
ROWS, COLUMNS = np.indices(SIZE)
BANDS = {
    "gap": (COLUMNS >= 100) & (COLUMNS < 120),
    "left": COLUMNS < 70,
    "bottom": ROWS >= 120,
    "tilted": COLUMNS + np.rint(0.02 * (ROWS - 80)) >= 170,
}


def frame(cover, other_cover=1.0, leak=0.06):
    """The scan, a look at it that knows the bands only roughly, and the split, in which each layer has a ghost."""
    whole, part = (
        srgb_to_linear(each) * np.atleast_3d(np.float32(c)) for each, c in ((WHOLE, other_cover), (PART, cover))
    )
    density = Density(linear_to_srgb((whole + part) / 2), Window(0, 0, *SIZE))
    missing = np.stack(np.broadcast_arrays(cover == 0, other_cover == 0), -1).astype(np.float32)
    chances = (ndimage.gaussian_filter1d(missing.min(axis), 2, 0) for axis in (0, 1))
    share = leak + (1 - 2 * leak) * whole / (whole + part + 1e-9)
    return density, Look(share, (0.5, 0.5), np.ones((*SIZE, 1), np.float32), SRGB, -9, -9, *chances)


def split(density, look):
    return with_alone_parts_whole(replace(split_by(look, density, None), alone=find_alone(look, density)), density)


@pytest.mark.parametrize("name", BANDS)
@pytest.mark.parametrize("swapped", [False, True])
def test_the_band_comes_back_whole_in_one_layer(name, swapped):
    band = BANDS[name]
    density, look = frame(~band)
    look = look.swapped() if swapped else look
    result = split(density, look)
    whole, part = result.layers[::-1] if swapped else result.layers
    assert psnr(whole[band], WHOLE[band]) > 40
    assert part[band].mean() < 0.003 < 0.05 < split_by(look, density, None).layers[not swapped][band].mean()
    assert result.guessed[band].mean() < 0.02
    assert abs(result.diagnostics["singly_exposed_share"] - band.mean()) < 0.005
    assert Measurement.of(density).sum_error(result.layers, result.balance) < 1e-4


def test_where_both_passes_end_each_layer_gets_its_own_band():
    left, right = COLUMNS < 50, COLUMNS >= 190
    result = split(*frame(~left, ~right))
    assert max(result.layer_b[left].mean(), result.layer_a[right].mean()) < 0.003
    assert min(psnr(result.layer_a[left], WHOLE[left]), psnr(result.layer_b[right], PART[right])) > 40


def test_a_soft_edge_is_left_to_both_layers():
    cover = ((COLUMNS - 70) / 8).clip(0, 1)
    alone = split(*frame(cover)).alone[..., 0] > 0
    assert alone[:, :68].all()
    assert cover[alone].max() < 0.2


def test_a_band_needs_an_edge_in_the_scan():
    density, _ = frame(np.ones(SIZE))
    assert find_alone(frame(~BANDS["left"])[1], density) is None


def test_each_patch_of_a_mask_goes_to_the_layer_that_runs_on_into_it():
    left, right = COLUMNS < 50, COLUMNS >= 190
    density, look = frame(~left, ~right, leak=0.3)
    np.testing.assert_array_equal(marked_alone(np.float32(left | right), look, density), np.dstack([left, right]))


def test_a_mask_of_any_size_marks_the_band_on_a_bordered_scan():
    density, _ = frame(~BANDS["left"])
    density = replace(density, positive=framed(density.positive, 1, 10, 20, 10, 20), window=Window(10, 20, 170, 260))
    mask = np.zeros((90, 140), np.float32)
    mask[:, :45] = 1
    _, result = separate(density, SeparationOptions("fast", single=mask))
    np.testing.assert_array_equal(result.alone.any(-1), BANDS["left"])


@pytest.mark.parametrize("cover", [np.ones(SIZE), np.where(BANDS["bottom"], 0.35, 1)], ids=["plain", "horizon"])
def test_the_bundled_network_finds_no_band_in_a_full_overlap(cover):
    assert separate(frame(cover)[0], SeparationOptions("fast"))[1].alone is None


def test_the_bundled_network_finds_a_gap():
    band = BANDS["gap"]
    _, result = separate(frame(~band)[0], SeparationOptions("fast"))
    whole, part = sorted(result.layers, key=lambda layer: -layer[band].mean())
    assert psnr(whole[band], WHOLE[band]) > 30
    assert part[band].mean() < 0.02
