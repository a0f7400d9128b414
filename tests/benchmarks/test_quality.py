import json

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from benchmarks.cases import load_cases
from benchmarks.metrics import guessed_ratio, psnr, score_pair, sum_error
from benchmarks.quality_tables import TITLES
from dex_core.files.write import write_picture
from dex_core.film.densitometry import measure_density
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from tests.film.frames import double, photo

TRUTH = photo("astronaut"), photo("rocket")


@pytest.fixture
def photos(tmp_path):
    for name in ("astronaut", "rocket", "coffee", "chelsea"):
        write_picture(tmp_path / f"{name}.jpg", photo(name))
    return tmp_path


def test_brightness_is_not_scored():
    assert psnr(linear_to_srgb(srgb_to_linear(TRUTH[0]) / 4), TRUTH[0]) > 80


def test_ghost_is_nothing_for_the_truth_and_whole_for_the_scan_or_a_blur():
    blurred = [gaussian_filter(each, (12, 12, 0)) for each in TRUTH]
    assert score_pair(TRUTH, TRUTH, 1)["ghost"] < 0.01
    assert score_pair([double(stops=1)] * 2, TRUTH, 1)["ghost"] == pytest.approx(1, abs=0.01)
    assert score_pair(blurred, TRUTH, 1)["ghost"] > 0.8


def test_order_counts_only_when_asked():
    assert score_pair(TRUTH[::-1], TRUTH, 0)["psnr"] > 80
    assert score_pair(TRUTH[::-1], TRUTH, 0, ordered=True)["psnr"] < 15


def test_sum_error_finds_the_gains():
    assert sum_error(TRUTH, double(stops=2)) < 1e-4 < 0.05 < sum_error((TRUTH[0], photo("coffee")), double())


def test_a_map_that_points_at_the_errors_scores_high():
    guessed = np.zeros((160, 240, 1), np.float32)
    guessed[:16] = 1
    noise = np.random.default_rng(0).normal(0, 0.01, TRUTH[0].shape) * (1 + 4 * guessed)
    layers = [(each + noise).clip(0, 1) for each in TRUTH]
    assert guessed_ratio(guessed, layers, TRUTH) > 4 > 1 > guessed_ratio(1 - guessed, layers, TRUTH)


@pytest.mark.parametrize("tier", ["clean", "lab", "negative"])
def test_cases_develop_into_their_mixture(photos, tier):
    for case in load_cases(photos, 2, 160, tier, 0):
        assert psnr(measure_density(case.scan).positive, case.mixture) > 24
        assert any(0 < mask.mean() < 0.05 for mask in case.hints)


def test_the_command_writes_its_table_sheet_and_scores(photos, tmp_path):
    from benchmarks.quality import main

    output = tmp_path / "results"
    arguments = [str(photos), "-o", str(output), "--count", "1", "--size", "64", "--no-lpips"]
    main([*arguments, "--methods", "heuristic", "warm_start"])
    (case,) = json.loads((output / "scores.json").read_bytes())["cases"]
    assert list(case["methods"]) == ["scan", "heuristic", "warm_start"]
    assert case["ranking"]["regret_db"] >= 0
    assert f"| {TITLES['warm_start']} | 1 | {case['methods']['warm_start']['psnr']:.2f} |" in (
        output / "quality.md"
    ).read_text("utf-8")
    with Image.open(output / "sheet.png") as sheet:
        assert sheet.width > sheet.height
    with pytest.raises(SystemExit, match="--overwrite"):
        main(arguments)
