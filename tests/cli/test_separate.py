"""`dex separate` as a user runs it, on the bundled networks."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from dex_core import pipeline
from dex_core.cli import job
from dex_core.cli.main import main
from dex_core.examples import EXAMPLE_SCAN, KNOWN_PHOTO
from dex_core.files.read import read_scan
from dex_core.physics.colour import srgb_to_linear

ENDINGS = ("_a.png", "_b.png", "_check.jpg", "_report.json")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_scan(name, turn=0, **options):
    Path(name).parent.mkdir(exist_ok=True)
    with Image.open(EXAMPLE_SCAN) as example:
        image = example.rotate(turn).resize((97, 65))
    image.save(name, **options)
    return np.asarray(image)


def dex(*arguments):
    return main(["separate", "-o", "out", "--method", "fast", *map(str, arguments)])


def results(*stems):
    return {stem + ending for stem in stems for ending in ENDINGS}


def written():
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("out").glob("*")}


def report(stem):
    return json.loads(Path(f"out/{stem}_report.json").read_text())


def layer(name):
    return read_scan(f"out/{name}.png").pixels


@pytest.fixture
def options_given(monkeypatch):
    given, separate = [], pipeline.separate

    def record(density, options, progress):
        given.append(options)
        return separate(density, options, progress)

    monkeypatch.setattr(pipeline, "separate", record)
    return given


def test_the_example_on_defaults(capsys):
    assert main(["separate", "--example", "-o", "out"]) == 0
    assert set(written()) == results("double_exposure")
    found = report("double_exposure")
    assert found["second_exposure_found"] and found["sum_error"] < 0.02
    assert layer("double_exposure_a").shape == layer("double_exposure_b").shape == (512, 512, 3)
    assert np.abs(layer("double_exposure_a") - layer("double_exposure_b")).mean() > 0.05
    assert not capsys.readouterr().err


def test_the_saved_layers_and_the_reported_gains_make_up_the_scan():
    scan = srgb_to_linear(make_scan("scan.png") / 255)
    assert dex("scan.png", "--curve", "srgb", "--stops", 1) == 0
    found = report("scan")
    total = sum(gain * srgb_to_linear(layer(f"scan_{side}")) for gain, side in zip(found["gains"], "ab", strict=True))
    assert np.abs(total / found["scale"] - scan).sum() / scan.sum() < 0.02


def test_one_picture_in_three_formats_with_one_stem():
    pixels = make_scan("roll/frame.png")
    make_scan("roll/FRAME.webp", lossless=True)
    tifffile.imwrite("roll/frame.tif", pixels * np.uint16(257), tile=(16, 16))
    Path("roll/notes.txt").write_text("not a scan")
    assert dex("roll", "roll/frame.png") == 0
    assert set(written()) == results("FRAME", "frame_2", "frame_3")
    np.testing.assert_array_equal(layer("FRAME_b"), layer("frame_2_b"))
    np.testing.assert_allclose(layer("FRAME_b"), layer("frame_3_b"), atol=1e-3)


def test_bad_scans_get_one_line_each_and_do_not_stop_the_roll(capsys):
    make_scan("good.png")
    Path("empty.jpg").touch()
    Path("nothing").mkdir()
    Image.new("RGB", (64, 64), "white").save("blank.png")
    causes = {"empty.jpg": "is empty", "missing.jpg": "no such file", "blank.png": "is blank", "nothing": "no scans"}
    assert dex(*causes, "good.png") == 1
    for line, (name, cause) in zip(capsys.readouterr().err.splitlines(), causes.items(), strict=True):
        assert line.startswith(f"dex: {name}: ") and cause in line
    assert set(written()) == results("good")


def test_an_interrupted_roll_is_taken_up_again(monkeypatch):
    make_scan("roll/1.png")
    make_scan("roll/2.png", turn=90)
    run = job.Job.run

    def stop_at_the_second(self, path, *rest):
        if path.stem == "2":
            raise KeyboardInterrupt
        return run(self, path, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(job.Job, "run", stop_at_the_second)
        assert dex("roll") == 130
    first = written()
    assert set(first) == results("1")
    assert dex("roll/*.png") == 0
    assert set(written()) == results("1", "2") and first.items() <= written().items()


@pytest.mark.parametrize("lost", ["_b.png", "_report.json"])
def test_a_set_that_lacks_a_file_is_completed(lost):
    make_scan("scan.png")
    dex("scan.png")
    Path(f"out/scan{lost}").unlink()
    kept = written()
    assert dex("scan.png") == 0
    assert set(written()) == results("scan") and kept.items() <= written().items()


def test_other_options_replace_results_only_when_asked(capsys):
    make_scan("scan.png")
    dex("scan.png")
    before, layer_a = written(), layer("scan_a")
    assert dex("scan.png", "--swap") == 1
    assert "--overwrite" in capsys.readouterr().err and written() == before
    assert dex("scan.png", "--swap", "--turn-b", 180, "--overwrite") == 0
    np.testing.assert_array_equal(layer("scan_b"), layer_a[::-1, ::-1])


def test_two_rolls_share_a_folder():
    make_scan("one/01.png")
    make_scan("two/01.png", turn=90)
    dex("one")
    first = written()
    assert dex("two") == dex("two", "--overwrite") == 0
    assert set(written()) == results("01", "01_2") and first.items() <= written().items()


def test_results_beside_their_scans_neither_replace_nor_become_scans():
    make_scan("out/x.png")
    make_scan("out/x_a.png", turn=90)
    scans = written()
    assert dex("out", "--overwrite") == dex("out", "--overwrite") == 0
    assert set(written()) == {*scans, *results("x_2", "x_a")} and scans.items() <= written().items()


@pytest.mark.parametrize("painted_on", ["scan", "crop"])
def test_masks_follow_a_crop(options_given, painted_on):
    make_scan("scan.png")
    mask = np.zeros((130, 194), np.uint8)
    mask[:40, 100:140] = 255
    Image.fromarray(mask if painted_on == "scan" else mask[:, 100:]).save("mask.png")
    assert dex("scan.png", "--crop", "50,0,97,65", "--hint-b", "mask.png") == 0
    assert layer("scan_a").shape == (65, 47, 3) and options_given[0].hints.a is None
    np.testing.assert_array_equal(options_given[0].hints.b, mask[:, 100:] / 255)


def test_a_known_photo_becomes_layer_a():
    assert dex("--example", "--known", KNOWN_PHOTO) == 0
    assert report("double_exposure")["method"] == "known"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--hint-a", "tall.png"], "tall.png: the mask is 20x30"),
        (["--known", "absent.jpg"], "absent.jpg: no such file"),
        (["--curve", "kodachrome_9"], "kodachrome_9"),
        (["--crop", "1,2,three"], "crop must be numbers"),
        (["--stops", "nan"], "stops must be between"),
        (["--device", "abacus"], "'abacus' cannot be used"),
    ],
)
def test_a_bad_option_is_one_line(capsys, options, message):
    make_scan("scan.png")
    Image.new("L", (20, 30)).save("tall.png")
    assert dex("scan.png", *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not written()


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "dex_core", "separate", "--help"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "--hint-a" in run.stdout and "numpy" in imported and "torch" not in imported
