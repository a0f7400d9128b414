"""What `dex separate` makes of a folder's other files, and of its options. The separation itself is a stand-in."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from dex_core import pipeline
from dex_core.cli.main import main
from dex_core.examples import EXAMPLE_SCAN
from dex_core.export.report import REPORT_VERSION
from dex_core.physics.balance import Balance
from dex_core.separation.result import SeparationResult


@pytest.fixture(autouse=True)
def separated(tmp_path, monkeypatch):
    """Has an entry for each frame that was separated."""
    calls = []

    def separate(density, options, progress):
        calls.append(options)
        layers = density.positive, 1 - density.positive
        return density, SeparationResult(*layers, Balance(), "one_pass", "stand-in", second_exposure_found=True)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "separate", separate)
    return calls


def make_scan(name, turn=0, mode="RGB"):
    Path(name).parent.mkdir(exist_ok=True)
    with Image.open(EXAMPLE_SCAN) as example:
        example.resize((48, 32)).rotate(turn).convert(mode).save(name)


def dex(*arguments, out="out"):
    return main(["separate", "-o", str(out), "--scan-type", "positive", "--border", "none", *map(str, arguments)])


def files(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*")}


def results(stem, picture_format="png"):
    return {f"{stem}_{ending}" for ending in (f"a.{picture_format}", f"b.{picture_format}", "check.jpg", "report.json")}


def edit_report(stem, **changes):
    path = Path(f"out/{stem}_report.json")
    report = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: value for key, value in report.items() if value is not None}))


def as_first_release(stem):
    """It listed no files, and had fewer options."""
    options = json.loads(Path(f"out/{stem}_report.json").read_text())["options"]
    del options["swap"]
    edit_report(stem, format_version=1, files=None, options=options)


@pytest.mark.parametrize("first_release", [False, True])
def test_a_scan_that_is_named_like_a_layer_is_kept_and_separated(first_release):
    make_scan("out/12.jpg")
    make_scan("out/12_a.png", turn=180)
    scans = files()
    assert dex("out/12.jpg", "--format", "tiff") == 0
    if first_release:
        as_first_release("12")
    assert dex("out", "--overwrite") == 0
    after = files()
    assert set(after) == {*scans, *results("12_2"), *results("12_a")} and scans.items() <= after.items()
    assert dex("out/12.jpg") == dex("out") == 0 and files() == after


def test_overwrite_spares_another_rolls_results():
    make_scan("one/01.png")
    make_scan("two/01.png", turn=180)
    dex("one")
    first = files()
    assert dex("two", "--overwrite") == dex("two", "--overwrite", "--swap") == 0
    assert set(files()) == results("01") | results("01_2") and first.items() <= files().items()


def test_results_that_a_shell_pattern_names_are_not_scans(separated, capsys):
    make_scan("out/1.jpg")
    make_scan("out/2.jpg", turn=180)
    assert dex(*Path("out").glob("*.jpg"), "--format", "jpg") == 0
    first = files()
    assert dex(*Path("out").glob("*"), "--format", "jpg") == 0
    assert files() == first and len(separated) == 2
    assert capsys.readouterr().out.count("is a result") == 8


def test_a_layer_that_is_named_alone_is_separated():
    make_scan("x.png")
    assert dex("x.png") == dex("out/x_b.png") == 0
    assert set(files()) == results("x") | results("x_b")


@pytest.mark.parametrize("first_release", [False, True])
def test_a_retouched_layer_counts_as_done_and_is_never_replaced(first_release, capsys):
    make_scan("x.png")
    dex("x.png")
    if first_release:
        as_first_release("x")
        os.utime("out/x_report.json", (0, Path("out/x_report.json").stat().st_mtime - 60))
    make_scan("out/x_a.png", turn=180)
    before = files()
    assert (dex("x.png"), dex("x.png", "--overwrite")) == (0, 1)
    assert "x_a.png: this file exists already" in capsys.readouterr().err and files() == before
    assert dex("x.png", "--overwrite", "--format", "jpg") == 0
    assert files()["x_a.png"] == before["x_a.png"]


@pytest.mark.parametrize("first_release", [False, True])
def test_overwrite_removes_the_layers_of_another_format(first_release):
    make_scan("x.png")
    dex("x.png", "--format", "jpg")
    if first_release:
        as_first_release("x")
    assert dex("x.png", "--overwrite") == 0
    assert set(files()) == results("x")


def test_a_roll_of_the_first_release_is_taken_up_again(separated):
    for stem in "12":
        make_scan(f"out/{stem}.png")
    dex("out")
    for stem in "12":
        as_first_release(stem)
    Path("out/2_b.png").unlink()
    before = files()
    assert dex("out") == 0
    assert set(files()) == {*before, "2_b.png"} and len(separated) == 3
    assert files()["1_report.json"] == before["1_report.json"]


@pytest.mark.parametrize("version", [REPORT_VERSION + 1, "1", [1]])
def test_a_report_of_an_unknown_version_is_neither_trusted_nor_replaced(version, capsys):
    make_scan("x.png")
    dex("x.png")
    edit_report("x", format_version=version)
    before = files()
    assert dex("x.png") == dex("x.png", "--overwrite") == 1
    assert capsys.readouterr().err.count("has format version") == 2 and files() == before


def test_a_report_reaches_only_its_own_pictures():
    make_scan("x.png")
    dex("x.png")
    Path("out/x_notes.txt").write_text("mine")
    listed = json.loads(files()["x_report.json"])["files"]
    edit_report("x", files=listed | {"notes.txt": None})
    assert dex("x.png", "--overwrite") == 0 and files()["x_notes.txt"] == b"mine"


@pytest.mark.parametrize("moves_done", range(4))
def test_a_run_that_is_killed_among_its_moves_is_completed_and_cleaned_up(moves_done, monkeypatch):
    make_scan("x.png")
    dex("x.png", "--swap", out="whole")
    dex("x.png")
    move, moved = Path.replace, []

    def move_until_killed(draft, target):
        if len(moved) == moves_done:
            shutil.copytree("out", "killed")
            raise KeyboardInterrupt
        moved.append(move(draft, target))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", move_until_killed)
        dex("x.png", "--swap", "--overwrite")
    assert any(name.endswith(".part") for name in files("killed"))
    assert dex("x.png", "--swap", out="killed") == 0
    assert files("killed") == files("whole")


def test_old_drafts_go_but_not_a_running_ones_or_the_users():
    make_scan("x.png")
    dex("x.png")
    old, running, theirs = (Path("out", f".dex-{name}.part") for name in ("0" * 32, "1" * 32, "notes"))
    running.touch()
    for path in (old, theirs):
        path.touch()
        os.utime(path, (0, 0))
    dex("x.png")
    assert set(files()) == {*results("x"), running.name, theirs.name}


NAMES = st.sampled_from(["1.jpg", "1.png", "1_a.png", "1_b.jpg", "1_check.jpg", "1_2.png", "1_2_a.png"])
RUNS = st.tuples(st.sampled_from(["folder", "pattern", "one"]), st.sampled_from(["png", "jpg"]), st.booleans())


@settings(max_examples=15)
@given(st.lists(NAMES, min_size=2, max_size=3, unique=True), st.lists(RUNS, min_size=2, max_size=3))
def test_no_series_of_runs_costs_a_scan_or_separates_a_result(names, runs):
    folder = Path(tempfile.mkdtemp(dir="."))
    for index, name in enumerate(names):
        make_scan(folder / name, turn=index)
    scans = files(folder)
    for way, picture_format, overwrite in runs:
        named = {"folder": [folder], "pattern": sorted(folder.glob("*g")), "one": [folder / names[0]]}[way]
        dex(*named, "--format", picture_format, *["--overwrite"] * overwrite, out=folder)
        after = files(folder)
        reports = [json.loads(content) for name, content in after.items() if name.endswith(".json")]
        sources = [report["scan"]["name"] for report in reports]
        assert scans.items() <= after.items() and len(after) == len(scans) + 4 * len(reports)
        assert len(set(sources)) == len(sources) and set(sources) <= set(names)


def paint(name, columns=slice(0, 10)):
    mask = np.zeros((32, 48), np.uint8)
    mask[8:24, columns] = 255
    Image.fromarray(mask).save(name)


@pytest.mark.parametrize("option", ["--hint-a", "--hint-b", "--single"])
def test_a_mask_is_for_one_scan(option, separated, capsys):
    make_scan("roll/1.png")
    paint("roll/mask.png")
    assert dex("roll", option, "roll/mask.png") == 0 and set(files()) == results("1")
    make_scan("roll/2.png", turn=180)
    assert dex("roll", option, "roll/mask.png") == 1 and len(separated) == 1
    assert f"{option} marks one frame, but there are 2 scans" in capsys.readouterr().err


def test_marks_that_are_all_cropped_off_are_refused(capsys):
    make_scan("x.png")
    paint("mask.png")
    assert dex("x.png", "--hint-a", "mask.png", "--crop", "20,0,48,32") == 1
    assert "mask.png: every mark lies" in capsys.readouterr().err


def test_a_second_file_for_one_option_is_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        dex("x.png", "--hint-a", "1.png", "--hint-a", "2.png")
    assert "--hint-a: takes one file" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ("--known other.png --method dip --seed 3", "--method, --seed"),
        ("--warmth-a 1 --auto-white-balance-b --exposure-a 1", "--warmth-a, --auto-white-balance-b"),
        ("--colour colour", "--colour"),
        ("--curve kodak_portra_400 --scan-type positive", "--curve"),
    ],
)
def test_an_option_with_nothing_to_act_on_is_named(options, idle, capsys):
    make_scan("x.png", mode="L")
    make_scan("other.png", turn=180)
    assert dex("x.png", *options.split()) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert f"not applied: {idle}, since" in line


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (
            "--curve sRGB --encoding sRGB --format tif --color gray",
            "--curve srgb --encoding srgb --format tiff --colour grey",
        ),
        ("--format JPEG --colour color --method Fast", "--format jpg --colour colour --method fast"),
    ],
)
def test_other_spellings_give_the_same_files(typed, meant):
    make_scan("x.png")
    assert dex("x.png", *typed.split()) == dex("x.png", *meant.split(), out="meant") == 0
    assert files() == files("meant")


def mark(scan, name, red=(4, 4, 14, 12), blue=(30, 18, 42, 26)):
    with Image.open(scan) as copy:
        copy.paste("red", red)
        copy.paste("blue", blue)
        copy.save(name)


@pytest.mark.parametrize("named", [["roll"], ["roll/*.png"], ["roll/1.marks.png", "roll/1.png", "roll/2.png"]])
def test_marks_go_with_their_scan(named, separated, capsys):
    make_scan("roll/1.png")
    make_scan("roll/2.png", turn=180)
    mark("roll/1.png", "roll/1.marks.png")
    assert dex(*named) == 0 and set(files()) == results("1") | results("2") and not capsys.readouterr().err
    marked, bare = (options.hints for options in separated)
    assert marked.a[4:12, 4:14].all() and marked.b[18:26, 30:42].all() and bare.a is bare.b is None
    assert np.count_nonzero(marked.a) == 80 and np.count_nonzero(marked.b) == 96


@pytest.mark.parametrize("change", ["added", "repainted", "removed"])
def test_other_marks_are_other_options(change, separated, capsys):
    make_scan("1.png")
    if change != "added":
        mark("1.png", "1.marks.png")
    assert dex("1.png") == dex("1.png") == 0 and len(separated) == 1
    mark("1.png", "1.marks.png", red=(16, 4, 26, 12))
    if change == "removed":
        Path("1.marks.png").unlink()
    assert dex("1.png") == 1 and "other options (the marks have changed)" in capsys.readouterr().err
    assert dex("1.png", "--overwrite") == 0 and len(separated) == 2


def test_marks_that_are_not_used_are_named(separated, capsys):
    make_scan("roll/1.png")
    mark("roll/1.png", "roll/1.marks.png")
    mark("roll/1.png", "roll/9.marks.png")
    mark("roll/1.png", "other.png", red=(16, 4, 26, 12))
    assert dex("roll", "--marks", "other.png") == 0 and separated[0].hints.a[4:12, 16:26].all()
    first, second = capsys.readouterr().err.splitlines()
    assert "1.marks.png, since --marks was given" in first and "9.marks.png, since no scan" in second


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("1.marks.png", "holds marks, and is no scan"),
        ("1.png", "both 1.MARKS.jpg and 1.marks.png"),
        ("1.png --marks 1.marks.png --hint-a 1.marks.png", "leave out --hint-a"),
        ("1.png --marks absent.png", "absent.png: no such file"),
    ],
)
def test_unclear_marks_are_refused(arguments, cause, separated, capsys):
    make_scan("1.png")
    mark("1.png", "1.marks.png")
    mark("1.png", "1.MARKS.jpg")
    assert dex(*arguments.split()) == 1 and cause in capsys.readouterr().err and not separated


def test_the_headless_client_takes_no_marks_for_a_scan(capsys):
    client = pytest.importorskip("headless.separate_folder", reason="the client needs requests")
    make_scan("roll/1.marks.png")
    assert client.separate_roll(Path("roll"), Path("out"), [], client.DEFAULT_WORKFLOW)
    said = capsys.readouterr()
    assert "0 separated, 0 failed" in said.out and "1.marks.png: not applied" in said.err
