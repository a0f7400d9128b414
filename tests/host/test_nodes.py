"""Each node's own inputs, through a real ComfyUI's queue."""

import json

import numpy as np
import pytest
from PIL import Image

from benchmarks.metrics import psnr
from dex_core.files.read import read_scan
from dex_core.files.samples import to_pillow
from headless.comfy_client import GraphError
from tests.host.graphs import as_negative, id_of, put, run, saved_path, shipped, small_frame
from tests.make_example import example_photos


@pytest.fixture(scope="module")
def scan(host):
    to_pillow(small_frame()).save(host.base / "input/frame.png")
    return "frame.png"


def one_pass(scan, load=None, **changes):
    return shipped("paint_hints", LoadDensity={"scan": scan, **(load or {})}, **changes)


def with_node(graph, kind, **inputs):
    return graph | {kind: {"class_type": kind, "inputs": inputs}}


def with_mask(host, graph, mask):
    name = put(host, f"mask_{mask.shape[0]}_{mask.sum():.0f}.jpg", mask[..., None])
    return with_node(graph, "LoadImageMask", image=name, channel="red")


MASK = ["LoadImageMask", 0]


def test_an_image_stands_in_for_its_file_and_an_unpainted_mask_is_empty(host, scan):
    graph = one_pass("gone.png", {"image": ["LoadImage", 0]}, DexSplit={"hint_a": ["LoadImage", 1]})
    from_image = run(host, with_node(graph, "LoadImage", image=scan))
    np.testing.assert_allclose(from_image.layers, run(host, one_pass(scan)).layers, atol=2e-3)


def test_a_hint_names_its_layer(host, scan):
    face = np.zeros((181, 251))
    face[25:50, 100:125] = face[:120, 5:30] = 1
    hinted = [run(host, with_mask(host, one_pass(scan, DexSplit={hint: MASK}), face)) for hint in ("hint_a", "hint_b")]
    astronaut = example_photos()[0][40:402:2, :502:2]
    assert psnr(hinted[0].layers[0], astronaut) > psnr(hinted[0].layers[1], astronaut)
    assert psnr(hinted[1].layers[1], astronaut) > psnr(hinted[1].layers[0], astronaut)


def test_a_singly_exposed_part_stays_empty_in_one_layer_through_the_sampler(host, scan):
    strip = np.zeros((181, 251))
    strip[:, :60] = 1
    changes = {"DexSplit": {"single_exposure": MASK}, "DualKSamplerProjected": {"steps": 2}}
    done = run(host, with_mask(host, shipped("separate", LoadDensity={"scan": scan}, **changes), strip))
    assert min(layer[:, :50].mean() for layer in done.layers) < 0.02


def test_stops_hold_through_the_fit_and_the_sampler(host, scan):
    changes = {"DexSplit": {"stops": "1.5"}, "DualKSamplerProjected": {"steps": 2}}
    done = run(host, shipped("separate", LoadDensity={"scan": scan}, **changes))
    assert done.shown["FitGains"]["text"] == ["Exposure a is 1.5 stops stronger than b. Fixed by you."]
    assert done.report["stops"] == pytest.approx(1.5, abs=0.01)


def test_grey_stays_grey_through_the_sampler(host):
    grey = put(host, "grey.png", small_frame()[..., 1:2])
    done = run(host, shipped("separate", LoadDensity={"scan": grey}, DualKSamplerProjected={"steps": 2}))
    assert [layer.shape for layer in done.layers] == [(181, 251, 1)] * 2


def test_a_negative_is_read_with_a_profile_from_the_input_folder(host):
    curve = {"gamma": 0.6, "base": 0.2, "toe": 0.45, "shoulder": 1.8, "d_max": 3.0}
    stock = {"format_version": 1, "film_type": "negative", "curves": [curve]}
    (host.base / "input/my film.json").write_text(json.dumps(stock))
    negative = put(host, "profiled.tiff", as_negative(small_frame()))
    assumed = run(host, one_pass(negative, {"curve": "my film.json", "film_base": "0.91, 0.71, 0.54"})).report[
        "assumed"
    ]
    assert (assumed["scan_type"], assumed["film_base_from"]) == ("negative", "given")
    assert "my film" in assumed["curve"]


def test_toe_and_shoulder_are_tinted(host):
    frame = small_frame()
    frame[60:80, 60:80], frame[100:120, 100:120] = 0, 1
    graph = with_node({}, "LoadDensity", scan=put(host, "clipped.png", frame))
    shown = host.run(with_node(graph, "ConfidenceMask", density=["LoadDensity", 0]))["ConfidenceMask"]
    tinted = np.asarray(Image.open(saved_path(host, shown["images"][0])), int)
    assert (tinted[70, 70].argmax(), tinted[110, 110].argmax(), np.ptp(tinted[90, 90])) == (2, 0, 0)


def test_the_sum_looks_like_the_scan_and_the_residual_is_their_distance(host, scan):
    graph = one_pass(scan)
    for name, socket in (("sum", 4), ("residual", 5)):
        graph[name] = {"class_type": "PreviewImage", "inputs": {"images": [id_of(graph, "ExposureProjection"), socket]}}
    shown = host.run(graph)
    total, residual = (read_scan(saved_path(host, shown[name]["images"][0])).pixels for name in ("sum", "residual"))
    assert np.abs(total - small_frame()).mean() < 0.01
    assert residual.shape[:2] == (181, 251) and residual.mean() < 0.01


def test_a_known_photo_leaves_the_other_and_finishing_swaps_and_turns_it(host):
    plain = run(host, shipped("known_photo"))
    assert psnr(plain.layers[1][40:-40, 40:-40], example_photos()[0][40:-40, 40:-40]) > 25
    changes = {"DexFinishLayers": {"swap": True, "turn_a": "90", "exposure_b": -1}, "DexSaveLayers": {"format": "tiff"}}
    finished = run(host, shipped("known_photo", **changes))
    np.testing.assert_allclose(finished.layers[0], np.rot90(plain.layers[1], -1), atol=1e-4)
    assert finished.layers[1].mean() < 0.85 * plain.layers[0].mean()


def test_candidates_come_ranked_and_picking_another_does_not_compute_them_again(host, scan):
    first, second = (
        run(host, shipped("candidates", LoadDensity={"scan": scan}, DexPickCandidate={"rank": rank})) for rank in (1, 2)
    )
    assert {first.report["method"], second.report["method"]} == {"one_pass", "heuristic"}
    assert first.report["diagnostics"]["score"] >= second.report["diagnostics"]["score"]
    assert "DexCandidates" in second.cached


def test_saving_twice_replaces_nothing(host, scan):
    for stops in ("1", "2"):
        run(host, one_pass(scan, DexSplit={"stops": stops}, DexSaveLayers={"filename_prefix": "twice/%scan%"}))
    assert sorted(file.name for file in (host.base / "output/twice").glob("*_a.png")) == [
        "frame_00001_a.png",
        "frame_00002_a.png",
    ]


def test_files_outside_comfyuis_folders_are_refused(host, scan):
    outside = host.base / "outside.png"
    to_pillow(small_frame()).save(outside)
    (host.base / "input/link.png").unlink(missing_ok=True)
    (host.base / "input/link.png").symlink_to(outside)
    for name in ("../outside.png", str(outside), "../outside.png [output]", "link.png"):
        for graph in (one_pass(name), one_pass(scan, DexPaintMask={"image": name})):
            with pytest.raises(GraphError, match="outside ComfyUI's folders"):
                host.run(graph)
    with pytest.raises(GraphError, match=r"not in|outside ComfyUI's folders"):
        host.run(one_pass(scan, {"curve": "../film.json"}))
    with pytest.raises(GraphError, match="outside the output folder"):
        host.run(one_pass(scan, DexSaveLayers={"filename_prefix": "../escaped"}))


def test_bad_input_gets_a_message_that_names_it(host, scan):
    (host.base / "input/cut.png").write_bytes((host.base / "input" / scan).read_bytes()[:3000])
    batch = with_node(
        one_pass(scan, {"image": ["EmptyImage", 0]}), "EmptyImage", width=9, height=9, batch_size=2, color=0
    )
    for graph, message in (
        (one_pass("cut.png"), r"cut\.png: .*cut off"),
        (one_pass("missing.png"), r"missing\.png: no such file"),
        (one_pass(put(host, "blank.png", np.full((40, 60, 3), 0.5))), r"blank\.png: .*blank"),
        (one_pass(scan, DexSplit={"stops": "two"}), "stops: must be auto or a number"),
        (with_mask(host, one_pass(scan, DexSplit={"hint_b": MASK}), np.ones((64, 64))), "hint_b: the mask is 64x64"),
        (batch, "image: got a batch of 2"),
    ):
        with pytest.raises(GraphError, match=message):
            host.run(graph)
