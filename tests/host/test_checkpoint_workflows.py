"""The workflows that need a checkpoint, and the benchmark that uses one, on random weights."""

import pytest

from dex_core.prompts import MODELS
from tests.host.graphs import run, shipped
from tests.make_example import example_photos

QUICK = {
    "DualKSamplerProjected": {"steps": 2, "resolution": 64},
    "ImageScaleBy": {"scale_by": 0.25},
    "DexDescribeScenes": {"override_a": "an astronaut", "override_b": "a cup"},
}


def run_quickly(host, name, checkpoint, **changes):
    graph = shipped(name, CheckpointLoaderSimple={"ckpt_name": checkpoint})
    for node in graph.values():
        node["inputs"] |= (QUICK | changes).get(node["class_type"], {})
        if node["class_type"] == "KSamplerAdvanced":
            node["inputs"] |= {key: node["inputs"][key] // 9 for key in ("steps", "start_at_step", "end_at_step")}
    return run(host, graph)


@pytest.mark.parametrize("name", ["checkpoint", "checkpoint_auto_prompts", "two_ksamplers"])
def test_it_saves_two_layers_that_sum_to_the_scan(host, random_checkpoint, name):
    done = run_quickly(host, name, random_checkpoint)
    assert [layer.shape for layer in done.layers] == [(512, 512, 3)] * 2
    assert min(layer.std() for layer in done.layers) > 0.05
    assert done.report["sum_error"] < 0.02


@pytest.mark.vlm
def test_one_prompt_is_typed_and_the_real_model_writes_the_other(host, random_checkpoint):
    small = next(model for model in MODELS if "256M" in model)
    describe = {"model": small, "override_b": "my own words"}
    shown = run_quickly(host, "checkpoint_auto_prompts", random_checkpoint, DexDescribeScenes=describe).shown
    written, typed = shown["DexDescribeScenes"]["text"][0].splitlines()
    assert any(word in written.lower() for word in ("astronaut", "woman", "suit"))
    assert typed == "b: my own words"


def test_the_benchmark_prints_its_table_and_verdict(host, random_checkpoint, tmp_path, capsys, monkeypatch):
    benchmark = pytest.importorskip("benchmarks.checkpoint")
    # A distance that needs no download.
    monkeypatch.setattr(benchmark, "Lpips", lambda device: lambda picture, truth: float(abs(picture - truth).mean()))
    for name, photo in zip("ab", example_photos(), strict=True):
        benchmark.to_pillow(photo).save(tmp_path / f"{name}.png")
    arguments = [str(tmp_path), "--server", host.url, "--count", "1", "--size", "64", "--dip-steps", "2"]
    arguments += ["--prompt", "a photo", "--set", "steps=2", "resolution=64"]

    benchmark.main([*arguments, "--checkpoint", random_checkpoint])
    printed = capsys.readouterr().out
    assert all(f"| {method} | 1 |" in printed for method in ("scan twice", "DIP", "first look", "guided"))
    assert "Guided beats DIP in LPIPS on" in printed
    with pytest.raises(SystemExit, match=r"missing\.safetensors"):
        benchmark.main([*arguments, "--checkpoint", "missing.safetensors"])
