"""Save Layers and the headless client, on a real ComfyUI."""

import json
import re
import shutil
import time

import pytest
from PIL import Image

from headless import separate_folder
from headless.comfy_client import GraphError
from tests.host.graphs import put, saved_path, shipped, small_frame


def quick(scan="", **saving):
    return shipped("one_node", DexSeparate={"scan": scan, "method": "fast"}, DexSaveLayers=saving)


def saved_layers(host, job):
    return next(node for node in host.outputs(job).values() if "files" in node)["images"]


@pytest.fixture(scope="module")
def scan(host):
    return put(host, "a..b.png", small_frame()[:64, :96])


@pytest.mark.parametrize(
    ("prefix", "pattern"),
    [
        ("mine/", r"mine/a\.b"),
        ("", r"a\.b"),
        ("%date:yyyy-MM-dd%/%DexSeparate.method%_%width%", r"\d{4}-\d\d-\d\d/fast_96"),
    ],
)
def test_a_prefix_saves_twice_where_it_says_and_can_be_shown(host, scan, prefix, pattern):
    for number, picture_format in enumerate(("png", "jpg"), 1):
        layer, _ = saved_layers(host, host.queue(quick(scan, filename_prefix=prefix, format=picture_format)))
        path = saved_path(host, layer)
        assert re.fullmatch(
            rf"{pattern}_{number:05}_a\.{picture_format}", path.relative_to(host.base / "output").as_posix()
        )
        assert host.download(layer) == path.read_bytes()


def test_a_png_holds_the_workflow(host, scan):
    graph, workflow = quick(scan, filename_prefix="embedded"), {"nodes": [{"title": "二重露光"}]}
    request = {"prompt": graph, "extra_data": {"extra_pnginfo": {"workflow": workflow}}}
    for layer in saved_layers(host, host.post("/prompt", json=request).json()["prompt_id"]):
        with Image.open(saved_path(host, layer)) as image:
            assert json.loads(image.info["workflow"]) == workflow
            assert json.loads(image.info["prompt"]).keys() == graph.keys()


@pytest.fixture
def headless(host, tmp_path, capsys):
    """Runs the client on a folder, and returns its last line."""
    workflow = tmp_path / "quick.json"
    workflow.write_text(json.dumps(quick()))
    for roll, height in (("one", 64), ("two", 48)):
        (tmp_path / roll).mkdir()
        (host.base / "input" / put(host, "07.png", small_frame()[:height, :96])).rename(tmp_path / roll / "07.png")

    def run(roll):
        arguments = [tmp_path / roll, "-o", tmp_path / "one", "--workflow", workflow, "--server", host.url]
        separate_folder.main(list(map(str, arguments)))
        return capsys.readouterr().out.splitlines()[-1]

    return run


NEW, DONE = "1 separated, 0 failed, 0 already done", "0 separated, 0 failed, 1 already done"


def test_the_client_tells_two_rolls_apart_and_results_from_scans(headless, tmp_path):
    assert [headless(roll) for roll in ("one", "two", "one", "two")] == [NEW, NEW, DONE, DONE]
    heights = [json.loads((tmp_path / f"one/{stem}_report.json").read_text())["height"] for stem in ("07", "07_2")]
    assert heights == [64, 48]
    (tmp_path / "quick.json").write_text(json.dumps(quick(format="jpg")))
    assert headless("one") == "0 separated, 1 failed, 0 already done"


def test_the_client_resumes_a_roll_of_the_first_release(host, headless, tmp_path):
    headless("one")
    path = tmp_path / "one/07_report.json"
    report = {
        key: value for key, value in json.loads(path.read_text()).items() if key not in ("files", "scan", "options")
    }
    path.write_text(json.dumps(report | {"format_version": 1}))
    shutil.copy(tmp_path / "one/07.png", host.base / "input" / report["assumed"]["scan"])
    assert [headless(roll) for roll in ("one", "two")] == [DONE, NEW]


def test_a_job_that_is_cleared_from_the_queue_is_not_waited_for(host, scan):
    slow = shipped("one_node", DexSeparate={"scan": scan, "method": "dip", "stops": "0"})
    running, cleared = host.queue(slow), host.queue(quick(scan))
    host.post("/queue", json={"delete": [cleared]})
    try:
        with pytest.raises(GraphError, match="no longer has this job"):
            host.wait(cleared, timeout=60)
    finally:
        while not host.get(f"/history/{running}").json():
            host.post("/interrupt")
            time.sleep(0.1)
