"""The shipped graphs through a real ComfyUI's queue."""

import json

import numpy as np
import pytest

from benchmarks.metrics import psnr
from dex_core.cli.main import main as dex
from dex_core.files.read import read_scan
from dex_core.film.densitometry import measure_density
from dex_core.networks.loading import bundled
from dex_core.pipeline import first_split, look_at, to_scan_size
from dex_core.separation.options import SeparationOptions
from headless import separate_folder
from tests.host.graphs import SAVED_WORKFLOWS, TEMPLATES, id_of, listen, put, run, saved_path, shipped, small_frame
from tests.make_example import example_frame, example_photos

FIVE = {"LoadDensity", "ConfidenceMask", "FitGains", "DualKSamplerProjected", "ExposureProjection"}


def quick(scan, **sampler):
    return shipped("separate", LoadDensity={"scan": scan}, DualKSamplerProjected={"steps": 2, **sampler})


def test_the_default_graph_saves_two_pictures_that_beat_the_scan(host):
    done = run(host, shipped("separate"))
    assert {node["class_type"] for node in shipped("separate").values()} >= FIVE
    for file in done.shown["DexSaveLayers"]["images"]:
        assert saved_path(host, file).suffix == ".png"
        assert read_scan(saved_path(host, file)).bit_depth == 16
    assert (done.report["method"], done.report["seed"]) == ("guided_diffusion", 0)
    assert done.report["sum_error"] < 0.02
    photos = example_photos()
    best = max(sum(map(psnr, layers, photos)) for layers in (done.layers, done.layers[::-1]))
    assert best > sum(psnr(example_frame(), photo) for photo in photos)


@pytest.mark.parametrize("name", ["separate", "one_node", "paint_hints", "known_photo", "candidates"])
def test_a_graph_saved_with_the_first_release_still_runs(host, name):
    graph = json.loads((SAVED_WORKFLOWS / "api" / f"{name}.json").read_bytes())
    frame = example_frame()[::4, ::4]
    for node in graph.values():
        if node["inputs"].get("scan") == "dex example":
            node["inputs"]["scan"] = put(host, f"saved_{name}.png", frame)
    layers, photos = run(host, graph).layers, [photo[::4, ::4] for photo in example_photos()]
    assert max(sum(map(psnr, order, photos)) for order in (layers, layers[::-1])) > sum(psnr(frame, p) for p in photos)


def test_every_template_is_served_with_its_thumbnail(host):
    # ComfyUI would serve a folder called examples/ in place of workflows/, if the pack had one.
    assert sorted(host.get("/workflow_templates").json()["dex"]) == TEMPLATES
    for name in TEMPLATES:
        assert host.get(f"/api/workflow_templates/dex/{name}.json").json()["groups"]
        assert host.get(f"/api/workflow_templates/dex/{name}.jpg").content.startswith(b"\xff\xd8")


def test_every_node_loads_with_tooltips_and_a_help_page(host):
    nodes = {name: node for name, node in host.get("/object_info").json().items() if node["category"] == "dex"}
    used = {node["class_type"] for name in TEMPLATES for node in shipped(name).values()}
    assert set(nodes) == {name for name in used if name in FIVE or name.startswith("Dex")}
    for name, node in nodes.items():
        inputs = node["input"]["required"] | node["input"].get("optional", {})
        assert node["description"] and all(node["output_tooltips"]), name
        assert all(options.get("tooltip") for _, options in inputs.values()), name
        assert host.get(f"/extensions/dex/docs/{name}.md").text.startswith("# ")
    assert nodes["LoadDensity"]["input"]["optional"]["encoding"][1]["advanced"]


def test_one_node_gives_what_the_command_line_gives(host, tmp_path):
    scan = put(host, "alike.png", small_frame())
    done = run(host, shipped("one_node", DexSeparate={"scan": scan, "crop": "10, 0, 240, 170", "seed": 3}))
    dex(["separate", str(host.base / "input" / scan), "-o", str(tmp_path), "--seed=3", "--crop=10,0,240,170"])
    for layer, side in zip(done.layers, "ab", strict=True):
        assert layer.shape == (170, 230, 3)
        np.testing.assert_allclose(layer, read_scan(tmp_path / f"alike_{side}.png").pixels, atol=2e-3)


def test_a_chain_of_nodes_gives_what_the_library_gives(host):
    scan = put(host, "chained.png", small_frame())
    frame = look_at(measure_density(read_scan(host.base / "input" / scan)), bundled())
    expected = to_scan_size(frame, first_split(frame, SeparationOptions(), bundled()), bundled())
    done = run(host, shipped("paint_hints", LoadDensity={"scan": scan}))
    np.testing.assert_allclose(done.layers, expected.layers, atol=2e-3)


def test_a_changed_scan_is_read_again_and_an_unchanged_one_is_cached(host):
    graph = shipped("paint_hints", LoadDensity={"scan": put(host, "changing.png", small_frame())})
    first = run(host, graph)
    graph[id_of(graph, "DexSaveLayers")]["inputs"]["filename_prefix"] = "again"
    assert run(host, graph).cached == {"LoadDensity", "DexPaintMask", "DexSplit", "ExposureProjection"}
    put(host, "changing.png", small_frame()[::-1])
    changed = run(host, graph)
    assert not changed.cached
    assert np.abs(changed.layers[0] - first.layers[0]).mean() > 0.05


def test_the_same_seed_gives_the_same_pictures(host):
    # Each copy has its own name, so that nothing comes from the cache.
    first, same, other = (
        run(host, quick(put(host, f"seeded_{copy}.png", small_frame()), seed=seed))
        for copy, seed in enumerate((5, 5, 6))
    )
    assert "DualKSamplerProjected" not in same.cached
    np.testing.assert_array_equal(first.layers, same.layers)
    assert not np.array_equal(first.layers, other.layers)


@pytest.mark.parametrize("method", ["sampler", "dip"])
def test_cancel_stops_within_a_step_and_the_next_job_runs(host, method):
    scan = put(host, f"cancelled_{method}.png", small_frame())
    slow = (
        quick(scan, steps=100)
        if method == "sampler"
        else shipped("one_node", DexSeparate={"scan": scan, "method": "dip", "stops": "0"})
    )
    progress, _, ending = listen(host, slow, cancel_at=1)
    assert ending == "execution_interrupted"
    assert len(progress) <= 2, "only the step that was under way may finish"
    assert run(host, quick(scan)).layers[0].shape == small_frame().shape


def test_the_headless_example_separates_a_roll_and_can_be_run_again(host, tmp_path, capsys):
    scans, results, workflow = tmp_path / "scans", tmp_path / "results", tmp_path / "quick.json"
    scans.mkdir()
    for name, frame in (("01.png", small_frame()), ("01.jpg", small_frame()[:150]), ("é 2.tiff", small_frame()[:99])):
        (host.base / "input" / put(host, name, frame)).rename(scans / name)
    (scans / "00.jpg").write_text("not a picture")
    workflow.write_text(json.dumps(shipped("one_node", DexSeparate={"method": "fast"})))
    arguments = [str(scans), "-o", str(results), "--workflow", str(workflow), *["--server", host.url] * 2]

    assert separate_folder.main(arguments) == 1
    printed = capsys.readouterr()
    assert printed.err.startswith("00.jpg: ") and len(printed.err.splitlines()) == 1
    heights = {stem: len(read_scan(results / f"{stem}_b.png").pixels) for stem in ("01.png", "01.jpg", "é 2")}
    assert heights == {"01.png": 181, "01.jpg": 150, "é 2": 99}
    assert len(list(results.iterdir())) == 12
    separate_folder.main(arguments)
    assert "0 separated, 1 failed, 3 already done" in capsys.readouterr().out
