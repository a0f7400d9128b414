"""The dual sampler's corrections, sizes, runs, progress and errors, on toy models in a real ComfyUI."""

import pytest
import torch

from dex_core.physics.colour import srgb_to_linear
from headless.comfy_client import GraphError
from tests.host.graphs import listen
from tests.host.toy_graph import LATENT_A, LATENT_B, LAYER_A, LAYER_B, SCHEDULE, SPLIT, ToyGraph, socket

BLOCK_FLOOR = 0.022
"""The toy VAE holds one colour for each 8x8 block, which alone leaves a sum error of 0.021 on this scan."""


def calm_graph(host, folder, *kinds, **frame):
    graph = ToyGraph(host, folder, *kinds, **{"fixed": True} | frame)
    graph.inputs["model"] = graph.add("ToyCalm", model=graph.inputs["model"])
    return graph


def sum_error_of_latents(graph, vae=None, **settings):
    """Through the stock decoder, so that the node's last projection in pixels cannot help."""
    dual, vae = graph.dual(**settings), vae or graph.inputs["vae"]
    a, b = graph.run(*(graph.add("VAEDecode", samples=socket(dual, chain), vae=vae) for chain in (LATENT_A, LATENT_B)))
    total = srgb_to_linear(graph.scan)
    return float(((srgb_to_linear(a[0]) + srgb_to_linear(b[0])) / 2 - total).abs().sum() / total.sum())


@pytest.mark.parametrize(("family", "vae"), [("SD15", "block"), ("Flux", "block"), ("WAN21_T2V", "block_video")])
def test_both_modes_bring_the_latents_to_the_scan(host, tmp_path, family, vae):
    graph = calm_graph(host, tmp_path, family, vae)
    uncoupled = sum_error_of_latents(graph, mode="off")
    assert uncoupled > 0.2
    assert sum_error_of_latents(graph, mode="projection") < BLOCK_FLOOR
    assert sum_error_of_latents(graph, mode="gradient") < 0.7 * uncoupled


@pytest.mark.parametrize(("family", "sampler_name"), [("SD15", "euler"), ("SD15", "euler_cfg_pp"), ("Flux", "euler")])
def test_the_whole_of_a_correction_lasts_until_the_next(host, tmp_path, family, sampler_name):
    graph = ToyGraph(host, tmp_path, family, fixed=True)
    graph.inputs["model"] = graph.add("ToyKnowsTheNoise", model=graph.inputs["model"], seed=SCHEDULE["seed"])
    (split,) = graph.run(socket(graph.dual(steps=12, denoise=0.5, stride=4, sampler_name=sampler_name), SPLIT))
    first, second, _ = split["sum_errors_before"]
    assert second < 0.2 * first


@pytest.mark.parametrize(("family", "vae"), [("SD15", "taesd"), ("WAN21_T2V", "wan")])
def test_gradients_pass_through_the_hosts_own_decoders(host, tmp_path, family, vae):
    graph = calm_graph(host, tmp_path, family, vae)
    runs = [graph.dual(mode=mode, steps=1, resolution=32) for mode in ("off", "gradient", "projection")]
    off, *corrected = graph.run(*(socket(run, LATENT_B) for run in runs))
    for latent in corrected:
        assert latent.isfinite().all()
        assert not torch.allclose(latent, off)


def test_gradient_mode_copies_none_of_a_vaes_native_handles(host, tmp_path):
    graph = calm_graph(host, tmp_path, "SD15", "taesd")
    graph.inputs["vae"] = graph.add("ToyDynamicVram", channels=4)
    runs = [graph.dual(mode=mode, steps=1, resolution=32) for mode in ("off", "gradient")]
    off, corrected = graph.run(*(socket(run, LATENT_B) for run in runs))
    assert corrected.isfinite().all() and not torch.allclose(corrected, off)


@pytest.mark.vae
@pytest.mark.parametrize("mode", ["projection", "gradient"])
def test_the_real_vae(host, tmp_path, mode):
    download = pytest.importorskip("huggingface_hub").hf_hub_download
    name = f"real_{mode}.safetensors"
    (host.base / "models/vae" / name).symlink_to(
        download("stabilityai/sd-vae-ft-mse", "diffusion_pytorch_model.safetensors")
    )
    graph = ToyGraph(host, tmp_path, fixed=True)
    graph.inputs["denoise"] = 0.01  # So little that the random model leaves the start as it is.
    graph.inputs["vae"] = graph.add("VAELoader", vae_name=name)
    off, corrected = (sum_error_of_latents(graph, mode=choice, steps=1) for choice in ("off", mode))
    assert corrected < 0.9 * off


def test_the_fast_vae_corrects_and_the_full_one_decodes(host, tmp_path):
    graph = calm_graph(host, tmp_path, "SD15", "taesd")
    fast = graph.inputs["fast_vae"] = graph.add("ToyVAE", kind="block", channels=4)
    assert sum_error_of_latents(graph, vae=fast) < BLOCK_FLOOR
    layer, split = graph.run(graph.dual(), socket(graph.dual(), SPLIT))
    assert split["corrected_steps"] == [1, 3]
    assert not torch.allclose(layer[:, ::8, ::8], layer[:, 1::8, 1::8], atol=1e-3)


def test_the_model_and_its_lora_come_back_after_the_vae_pushed_them_out(host, tmp_path):
    graph = calm_graph(host, tmp_path)
    graph.inputs["model"] = graph.add("ToyLora", model=graph.inputs["model"])
    crowded = graph.add("ToyCrowdedDevice", vae=graph.inputs["vae"])
    with_room, without = graph.run(graph.dual(stride=1), graph.dual(stride=1, vae=crowded))
    torch.testing.assert_close(without, with_room)


@pytest.mark.parametrize(("settings", "steps"), [({"stride": 1}, [0, 1, 2, 3]), ({"stride": 2}, [1, 3])])
@pytest.mark.parametrize("sampler_name", ["euler", "dpmpp_2s_ancestral", "uni_pc"])
def test_the_stride_counts_steps_and_not_calls(host, tmp_path, sampler_name, settings, steps):
    graph = calm_graph(host, tmp_path)
    (split,) = graph.run(socket(graph.dual(sampler_name=sampler_name, **settings), SPLIT))
    assert sorted(set(split["corrected_steps"])) == steps
    assert split["sum_error"] < 1e-3


@pytest.mark.parametrize("settings", [{}, {"mode": "gradient"}, {"preset": "wp9"}])
def test_sampling_makes_no_float64(host, tmp_path, settings):
    graph = calm_graph(host, tmp_path, fixed=False)
    strict = graph.add("ToyNoFloat64", model=graph.inputs["model"])
    (split,) = graph.run(socket(graph.dual(model=strict, steps=8, **settings), SPLIT))
    assert len(split["corrected_steps"]) >= 2


def test_gains_are_fitted_again_unless_the_user_fixed_them(host, tmp_path):
    stops = {}
    for fixed in (False, True):
        graph = calm_graph(host, tmp_path, fixed=fixed)
        stops[fixed] = graph.run(socket(graph.dual(steps=12), SPLIT))[0]["stops"]
    assert stops[True] == 0
    assert 0 < abs(stops[False]) <= 1


@pytest.mark.parametrize(
    ("family", "resolution", "size"), [("SD15", 128, (96, 176)), ("SD15", 0, (384, 688)), ("Flux", 0, (768, 1360))]
)
def test_it_works_in_the_scans_aspect(host, tmp_path, family, resolution, size):
    graph = calm_graph(host, tmp_path, family, size=(72, 128))
    (layer,) = graph.run(graph.dual(resolution=resolution, steps=1, cfg=1.0))
    assert layer.shape == (1, *size, 3)


def test_grey_stays_grey_and_no_start_is_needed(host, tmp_path):
    graph = calm_graph(host, tmp_path, channels=1)
    dual = graph.dual(start_a=None, start_b=None, runs=2)
    for layer in graph.run(socket(dual, LAYER_A), socket(dual, LAYER_B)):
        assert layer.std() > 0.01
        assert torch.equal(layer[..., :1].expand_as(layer), layer)


@pytest.mark.parametrize("combine", ["average", "best"])
def test_runs_are_consecutive_seeds_and_map_their_disagreement(host, tmp_path, combine):
    graph = calm_graph(host, tmp_path)
    graph.inputs["sampler_name"] = "euler_ancestral"
    three = graph.dual(runs=3, seed=20, combine=combine)
    latents, split, last = graph.run(
        socket(three, LATENT_B), socket(three, SPLIT), socket(graph.dual(seed=22), LATENT_B)
    )
    assert len(latents) == 3
    assert torch.equal(latents[2:], last)
    # The runs differ by 0.003 here, since the model is flat and every correction pulls them to the same scan.
    assert split["guessed"].mean() > 0.0025
    assert split["sum_error"] < 0.02


def test_a_vae_of_another_model_is_named(host, tmp_path):
    graph = ToyGraph(host, tmp_path)
    with pytest.raises(GraphError, match="fast_vae: has 16 latent channels, but the model has 4"):
        graph.run(graph.dual(fast_vae=graph.add("ToyVAE", kind="block", channels=16)))


def test_one_bar_covers_all_runs_and_previews_show_both_chains(host, tmp_path):
    graph = calm_graph(host, tmp_path)
    graph.add("PreviewImage", images=graph.dual(runs=2))
    progress, previews, ending = listen(host, graph.nodes)
    assert ending == "execution_success"
    assert progress == [(done, 8) for done in range(1, 9)]
    assert [preview.width / preview.height for preview in previews] == [2] * 8


def test_cancel_stops_the_run_and_the_next_job_is_unharmed(host, tmp_path):
    graph = calm_graph(host, tmp_path)
    graph.add("PreviewImage", images=graph.dual(steps=500, runs=16))
    progress, _, ending = listen(host, graph.nodes, cancel_at=2)
    assert ending == "execution_interrupted"
    assert len(progress) < 500
    assert sum_error_of_latents(calm_graph(host, tmp_path)) < BLOCK_FLOOR
