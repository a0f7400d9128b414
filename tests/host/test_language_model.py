import torch


def test_comfyui_manages_a_language_model_while_it_runs_and_then_lets_it_go(host, tmp_path):
    host.run({"model": {"class_type": "ToyLanguageModel", "inputs": {"path": str(tmp_path / "managed.pt")}}})
    during, after = torch.load(tmp_path / "managed.pt")
    assert "LanguageModel" in during and "LanguageModel" not in after
