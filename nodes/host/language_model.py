"""A transformers model under ComfyUI's model management."""

from collections.abc import Iterator
from contextlib import contextmanager

import comfy.model_management
import comfy.model_patcher
import torch


class LanguageModel(torch.nn.Module):
    """ComfyUI sets a model's `device`, which transformers allows only to be read. It also logs this class's name."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network


@contextmanager
def on_compute_device(network: torch.nn.Module) -> Iterator[None]:
    """ComfyUI makes room for the network and moves it there. Afterwards the room is free for the sampler."""
    device = comfy.model_management.get_torch_device()
    patcher = comfy.model_patcher.ModelPatcher(LanguageModel(network), device, torch.device("cpu"))
    try:
        # Whole, since only ComfyUI's own layers can fetch their weights as they run.
        comfy.model_management.load_models_gpu([patcher], force_full_load=True)
        yield
    finally:
        patcher.detach()
