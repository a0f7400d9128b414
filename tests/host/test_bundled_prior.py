"""On the bundled prior, the dual sampler does what `dex separate` does."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from dex_core.files.read import read_scan
from dex_core.film.densitometry import measure_density
from dex_core.film.options import FilmOptions
from dex_core.networks.chains import SIGMA_MAX, SIGMA_MIN
from dex_core.networks.loading import bundled
from dex_core.pipeline import first_split, look_at, run_chains
from dex_core.sampling.config import GuidedSamplingConfig
from dex_core.separation.options import SeparationOptions
from headless.comfy_client import GraphError
from tests.host.graphs import put
from tests.host.toy_graph import LAYER_A, LAYER_B, SPLIT, Graph, socket
from tests.make_example import example_frame


class BundledGraph(Graph):
    def __init__(self, host, folder):
        super().__init__(host, folder)
        name = put(host, "bundled_prior.png", example_frame()[::4, ::4])
        self.density = measure_density(read_scan(host.base / "input" / name), FilmOptions(curve="srgb"))
        density = self.add("LoadDensity", scan=name, curve="srgb")
        self.split = self.add("DexSplit", density=density, stops="auto")
        prior = self.add("DexBundledPrior", split=socket(self.split, 3))
        widgets = host.get("/object_info/DualKSamplerProjected").json()["DualKSamplerProjected"]["input"]["required"]
        self.inputs = {name: kind[1]["default"] for name, kind in widgets.items() if "default" in kind[1]}
        self.inputs |= {name: socket(prior, i) for i, name in enumerate(("model", "vae", "positive_a", "positive_b"))}
        self.inputs |= {"density": density, "confidence": self.add("ConfidenceMask", density=density)}
        self.inputs |= {"gains": socket(self.split, 2), "split": socket(self.split, 3)}

    def dual(self, **changes):
        return self.add("DualKSamplerProjected", **self.inputs | changes)

    def layers(self, node):
        return torch.cat(self.run(socket(node, LAYER_A), socket(node, LAYER_B))).numpy()


@pytest.fixture
def graph(host, tmp_path):
    return BundledGraph(host, tmp_path)


def test_with_the_same_noise_and_euler_it_is_the_cores_loop(graph, monkeypatch):
    ours = graph.layers(graph.dual(sampler_name="euler", steps=4, denoise=1.0, seed=3))

    def hosts_noise(shape, dtype):
        return torch.randn(shape, generator=torch.Generator().manual_seed(3)).numpy()

    frame, options = look_at(graph.density, bundled()), SeparationOptions()
    start = first_split(frame, options, bundled())
    monkeypatch.setattr(np.random, "default_rng", lambda seed: SimpleNamespace(standard_normal=hosts_noise))
    config = GuidedSamplingConfig(steps=4, start_sigma=SIGMA_MAX, end_sigma=SIGMA_MIN, fresh_noise=0.0, repeats=1)
    cores = np.array(run_chains(frame, start, options, bundled(), config=config).layers)
    assert np.abs(ours - cores).mean() < 0.02 * np.abs(ours - start.layers).mean()


def test_its_default_widgets_are_the_cores_noise_levels(graph):
    schedule = {name: graph.inputs[name] for name in ("model", "scheduler", "steps", "denoise")}
    (sigmas,) = graph.run(graph.add("BasicScheduler", **schedule))
    np.testing.assert_allclose(sigmas, GuidedSamplingConfig.preset("separator").sigmas(), rtol=0.2)


@pytest.mark.parametrize(("sampler_name", "most"), [("euler_ancestral", 200), ("euler_cfg_pp", 100), ("lcm", 24)])
def test_a_long_run_drifts_to_neither_a_flat_layer_nor_complementary_colours(graph, sampler_name, most):
    graph.inputs["sampler_name"] = sampler_name
    short, long = (graph.layers(graph.dual(steps=steps, resolution=64)) for steps in (12, most))

    def colour_apart(layers):
        colours = layers - layers.mean(-1, keepdims=True)
        return np.abs(colours[0] - colours[1]).mean()

    assert (long.std((1, 2, 3)) > 0.8 * short.std((1, 2, 3))).all()
    assert colour_apart(long) < 1.25 * colour_apart(short)


def test_the_splits_findings_pass_through_and_runs_add_to_its_map(graph):
    first, one, three = graph.run(
        socket(graph.split, 3), *(socket(graph.dual(steps=3, runs=runs), SPLIT) for runs in (1, 3))
    )
    assert (one["method"], one["second_exposure_found"]) == ("guided_diffusion", True)
    assert torch.equal(one["guessed"], first["guessed"])
    assert three["guessed"].mean() > first["guessed"].mean()


def test_comfyui_manages_and_unloads_the_bundled_networks(host, tmp_path):
    load = {"class_type": "LoadDensity", "inputs": {"scan": put(host, "managed.png", example_frame()[::8, ::8])}}
    look = {"class_type": "ToyManagedModels", "inputs": {"density": ["load", 0], "path": str(tmp_path / "names")}}
    host.run({"load": load, "look": look})
    before, left = torch.load(tmp_path / "names")
    assert "Networks" in before
    assert left == 0


def test_text_conditioning_is_refused_by_name(graph):
    with pytest.raises(GraphError, match="takes no text"):
        graph.layers(graph.dual(positive_b=graph.add("ToyPrompt", seeds="0", tokens=4)))


def test_a_long_run_of_lcm_is_refused(graph):
    with pytest.raises(GraphError, match="lcm drifts"):
        graph.layers(graph.dual(sampler_name="lcm", steps=25))
