"""Results keep their precision and profile, and appear whole or not at all."""

import io
import json
import logging
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from dex_core.errors import DexError
from dex_core.export import results
from dex_core.export.check_sheet import check_sheet, recombine
from dex_core.files.read import read_scan
from dex_core.files.write import write_picture
from dex_core.physics.balance import Balance
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.density import Density, Window
from dex_core.separation.finishing import Finish
from dex_core.separation.result import SeparationResult


@pytest.fixture
def separated(photo):
    layer_a, layer_b = np.float32(photo / 255), np.float32(photo[::-1] / 255)
    scan = linear_to_srgb(0.8 * srgb_to_linear(layer_a) + 0.2 * srgb_to_linear(layer_b))
    found = {"sum_error": 0.001, "steps": 3}
    guessed = np.linspace(0, 0.2, 64, dtype=np.float32).reshape(8, 8, 1)
    result = SeparationResult(layer_a, layer_b, Balance.from_weights(0.8, 0.2), "one_pass", "id", found, guessed)
    result = replace(result, second_exposure_found=True)
    return Density(scan, Window(2, 3, 50, 60), assumed={"scan_type": "positive"}), result


@settings(max_examples=30)
@given(st.integers(1, 70), st.integers(2, 70), st.sampled_from([1, 3]), st.sampled_from(["png", "tiff"]))
def test_16_bits_come_back(tmp_path_factory, height, width, channels, suffix):
    picture = np.random.default_rng(height).random((width, height, channels), np.float32).swapaxes(0, 1)
    path = tmp_path_factory.mktemp("written") / f"layer.{suffix}"
    write_picture(path, picture)
    scan = read_scan(path)
    assert (scan.encoding, scan.bit_depth, scan.pixels.shape) == ("srgb", 16, picture.shape)
    np.testing.assert_allclose(scan.pixels, picture, atol=0.51 / 65535)


@pytest.mark.parametrize("suffix", ["png", "tiff", "jpg"])
@pytest.mark.parametrize(("channels", "space"), [(1, "GRAY"), (3, "RGB ")])
def test_pillow_finds_the_picture_and_a_profile_that_suits_it(tmp_path, photo, suffix, channels, space):
    large = np.tile(photo[..., :channels], (12, 8, 1))  # More than one strip.
    write_picture(tmp_path / f"layer.{suffix}", np.float32(large / 255))
    with Image.open(tmp_path / f"layer.{suffix}") as image:
        samples = np.atleast_3d(image) / (257 if image.mode.startswith("I") else 1)
        assert ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"])).profile.xcolor_space == space
    assert samples.shape == large.shape
    assert np.abs(samples - large).mean() <= (3 if suffix == "jpg" else 0)


def test_a_missing_library_is_named_before_anything_is_written(tmp_path, photo, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyvips", None)
    with pytest.raises(DexError, match=r"writing 16-bit PNG .* pip install pyvips pyvips-binary"):
        write_picture(tmp_path / "out" / "layer.png", np.float32(photo / 255))
    assert not list(tmp_path.iterdir())


def test_the_report(tmp_path, separated):
    paths = results.save_results(tmp_path, "frame", *separated, seed=7, finishes=(Finish(), Finish(turn=90)))
    report = json.loads(paths.report.read_text())
    assert (report["format_version"], report["seed"], report["sum_error"]) == (1, 7, 0.001)
    assert report["stops"] == pytest.approx(2) and report["gains"] == pytest.approx([2, 0.5])
    assert report["second_exposure_found"] and report["assumed"]["scan_type"] == "positive"
    assert report["finishing"]["b"]["turn"] == 90
    assert read_scan(paths.layer_b).pixels.shape[:2] == (report["width"], report["height"])


def test_one_file_in_the_way_stops_all_four(tmp_path, separated):
    theirs = tmp_path / "frame_check.jpg"
    theirs.write_text("precious")
    with pytest.raises(DexError, match=r"frame_check\.jpg: this file exists"):
        results.save_results(tmp_path, "frame", *separated)
    assert list(tmp_path.iterdir()) == [theirs] and theirs.read_text() == "precious"
    with pytest.raises(DexError, match="never replaced"):
        results.save_results(tmp_path, "frame", *separated, overwrite=True)
    assert list(tmp_path.iterdir()) == [theirs] and theirs.read_text() == "precious"


def test_an_interruption_leaves_nothing(tmp_path, separated, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(results, "check_sheet", interrupt)
    with pytest.raises(KeyboardInterrupt):
        results.save_results(tmp_path, "frame", *separated)
    assert not list(tmp_path.iterdir())


def test_a_file_in_place_of_the_folder_is_one_line(tmp_path, separated):
    (tmp_path / "out").touch()
    with pytest.raises(DexError, match="out: cannot write here"):
        results.save_results(tmp_path / "out", "frame", *separated)


def test_the_check_sheet_shows_a_wrong_sum(separated):
    density, result = separated
    np.testing.assert_allclose(recombine(density, result), density.positive, atol=1e-5)

    def difference_panel(result):
        sheet = check_sheet(density, result)
        height, width = sheet.shape[:2]
        return sheet[height * 6 // 10 : height * 9 // 10, width * 4 // 10 : width * 6 // 10]

    assert difference_panel(result).max() == 0
    assert difference_panel(replace(result, balance=Balance(), guessed=None)).mean() > 0.2


@pytest.mark.parametrize("channels", [1, 3])
def test_the_check_sheet_shows_the_marks_on_the_scan(separated, channels):
    density, result = separated
    grey = np.full((*density.positive.shape[:2], channels), 0.5, np.float32)
    marks = np.zeros((8, 8, 2), np.float32)
    marks[1:3, 1:3, 0] = marks[5:7, 5:7, 1] = 1
    sheet = check_sheet(
        replace(density, positive=grey), replace(result.with_layers((grey, grey), Balance()), marks=marks)
    )
    panel = sheet[: len(sheet) // 2, : sheet.shape[1] // 3]
    red, blue = (np.argwhere(sign * (panel[..., 0] - panel[..., 2]) > 0.5) for sign in (1, -1))
    assert len(red) > 500 and len(blue) > 500 and (red.max(0) < blue.min(0)).all()


@pytest.mark.parametrize("writer", ["dex", "a program that gives grey an RGB profile"])
def test_a_grey_png_leaves_nothing_in_the_hosts_log(tmp_path, photo, caplog, writer):
    caplog.set_level(logging.INFO)  # As in ComfyUI.
    if writer == "dex":
        caplog.set_level(logging.WARNING, "pyvips")  # Its own files give no cause, even to one who listens.
        write_picture(tmp_path / "grey.png", np.float32(photo[..., :1] / 255))
    else:
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        Image.fromarray(photo[..., 0]).save(tmp_path / "grey.png", icc_profile=profile)
    np.testing.assert_allclose(read_scan(tmp_path / "grey.png").pixels[..., 0], photo[..., 0] / 255, atol=1e-3)
    assert not caplog.records
