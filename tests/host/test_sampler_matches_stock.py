"""With the projection off, each chain is a stock KSampler, whatever the model, the prompts and the sampler."""

import pytest
import torch

from tests.host.toy_graph import LATENT_A, LATENT_B, ToyGraph, socket

TOLERANCE = 1e-5


def distance(ours, stock):
    assert ours.shape == stock.shape
    return float((ours - stock).norm() / stock.norm())


def assert_chains_are_stock(graph, **schedule):
    dual = graph.dual(mode="off", **schedule)
    stock = [graph.stock_chain(row, **schedule) for row in (0, 1)]
    a, b, stock_a, stock_b = graph.run(socket(dual, LATENT_A), socket(dual, LATENT_B), *stock)
    assert distance(a, stock_a) < TOLERANCE
    assert distance(b, stock_b) < TOLERANCE
    return a, b


def assert_changes_only(changed, graph, change):
    """Stock before and after `change`, which must reach those chains and no other."""
    before = assert_chains_are_stock(graph)
    graph.inputs |= change
    after = assert_chains_are_stock(graph)
    moved = [side for side, old, new in zip("ab", before, after, strict=True) if distance(new, old) > 100 * TOLERANCE]
    assert moved == list(changed)


@pytest.mark.parametrize(
    ("family", "vae"), [("SD15", "taesd"), ("SDXL", "block"), ("Flux", "taesd"), ("WAN21_T2V", "block_video")]
)
@pytest.mark.parametrize("sampler_name", ["euler", "euler_cfg_pp"])
def test_each_family(host, tmp_path, family, vae, sampler_name):
    assert_chains_are_stock(ToyGraph(host, tmp_path, family, vae), sampler_name=sampler_name)


@pytest.mark.parametrize(
    ("patch", "settings"),
    [
        ("ModelSamplingDiscrete", {"sampling": "v_prediction", "zsnr": False}),
        ("ToyLora", {}),
        ("PerturbedAttentionGuidance", {"scale": 2.0}),
        ("RescaleCFG", {"multiplier": 0.7}),
    ],
)
def test_patched_models(host, tmp_path, patch, settings):
    graph = ToyGraph(host, tmp_path)
    assert_changes_only("ab", graph, {"model": graph.add(patch, model=graph.inputs["model"], **settings)})


@pytest.mark.parametrize("side", "ab")
def test_controlnet_on_one_chain(host, tmp_path, side):
    graph = ToyGraph(host, tmp_path)
    negative = graph.inputs["negative_b"] = graph.inputs["negative"]
    applied = graph.add(
        "ControlNetApplyAdvanced", positive=graph.inputs[f"positive_{side}"], negative=negative,
        control_net=graph.add("ToyControlNet"), image=graph.inputs["start_a"],
        strength=1.0, start_percent=0.0, end_percent=1.0,
    )  # fmt: skip
    own_negative = "negative" if side == "a" else "negative_b"
    assert_changes_only(side, graph, {f"positive_{side}": applied, own_negative: socket(applied, 1)})


def test_old_controlnet_node_reaches_only_its_own_chains_negative(host, tmp_path):
    graph = ToyGraph(host, tmp_path)
    control = {"control_net": graph.add("ToyControlNet"), "image": graph.inputs["start_a"], "strength": 1.0}
    applied = graph.add("ControlNetApply", conditioning=graph.inputs["positive_a"], **control)
    assert_changes_only("a", graph, {"positive_a": applied})


def test_an_area_and_a_longer_prompt_stay_on_their_chain(host, tmp_path):
    graph = ToyGraph(host, tmp_path, size=(64, 64))
    longer = graph.add("ToyPrompt", seeds="5", tokens=7)
    area = {"width": 0.5, "height": 1.0, "x": 0.0, "y": 0.0, "strength": 1.0}
    part = graph.add("ConditioningSetAreaPercentage", conditioning=longer, **area)
    both = graph.add("ConditioningCombine", conditioning_1=graph.inputs["positive_b"], conditioning_2=part)
    assert_changes_only("b", graph, {"positive_b": both})


@pytest.mark.parametrize("family", ["SD15", "Flux"])
def test_every_sampler_equals_a_stock_batch_of_two_and_takes_the_projection(host, tmp_path, family):
    samplers = host.get("/object_info/KSampler").json()["KSampler"]["input"]["required"]["sampler_name"][0]
    graph, links = ToyGraph(host, tmp_path, family), []
    for name in samplers:
        dual = graph.dual(mode="off", sampler_name=name)
        links += [socket(dual, LATENT_A), socket(dual, LATENT_B), graph.stock_batch(sampler_name=name)]
        links.append(socket(graph.dual(sampler_name=name, stride=1), LATENT_A))
    latents = iter(graph.run(*links))

    distances, unmoved = {}, []
    for name, a, b, stock, projected in zip(samplers, latents, latents, latents, latents, strict=True):
        distances[name] = distance(torch.cat([a, b]), stock)
        if not distance(projected, a) > 0.01:
            unmoved.append(name)
    assert len(samplers) >= 40
    assert distances.pop("dpm_adaptive") < 10 * TOLERANCE  # Its choice of step lengths magnifies rounding.
    assert {name: value for name, value in distances.items() if not value < TOLERANCE} == {}
    assert unmoved == []


def test_without_a_negative_cfg_has_no_effect(host, tmp_path):
    graph = ToyGraph(host, tmp_path)
    ours, stock = graph.run(socket(graph.dual(mode="off", negative=None), LATENT_B), graph.stock_chain(1, cfg=1.0))
    assert distance(ours, stock) < TOLERANCE
