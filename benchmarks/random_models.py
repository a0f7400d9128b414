"""ComfyUI's own architectures with random weights, for what needs no trained model. ComfyUI must be importable."""

from pathlib import Path
from typing import Any, TypeVar

import comfy.model_patcher
import comfy.sd
import comfy.sd1_clip
import comfy.supported_models
import comfy.taesd.taesd
import safetensors.torch
import torch

Module = TypeVar("Module", bound=torch.nn.Module)

SD15_UNET: dict[str, Any] = {
    "image_size": 32,
    "in_channels": 4,
    "out_channels": 4,
    "model_channels": 320,
    "channel_mult": [1, 2, 4, 4],
    "num_res_blocks": [2, 2, 2, 2],
    "use_spatial_transformer": True,
    "transformer_depth": [1, 1, 1, 1, 1, 1, 0, 0],
    "transformer_depth_middle": 1,
    "transformer_depth_output": [1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0],
    "context_dim": 768,
    "legacy": False,
}
SHALLOW_UNET = SD15_UNET | {
    "channel_mult": [1],
    "num_res_blocks": [1],
    "transformer_depth": [1],
    "transformer_depth_output": [0, 0],
}
"""As wide as SD 1.5, which is how the stock loader knows it."""


def randomised(module: Module, seed: int = 0) -> Module:
    """ComfyUI leaves new weights uninitialised."""
    generator = torch.Generator().manual_seed(seed)
    for name, weight in module.named_parameters():
        if weight.ndim > 1:
            weight.data.normal_(0, weight[0].numel() ** -0.5, generator=generator)
        else:
            weight.data.fill_(0 if name.endswith(("bias", "shift")) else 1)
    return module


def random_model(family: str, unet: dict[str, Any]) -> Any:
    """A MODEL of one of the classes in comfy.supported_models."""
    config = getattr(comfy.supported_models, family)(unet)
    config.set_inference_dtype(torch.float32, None)
    cpu = torch.device("cpu")
    return comfy.model_patcher.ModelPatcher(randomised(config.get_model({}, device=cpu)), cpu, cpu)


def random_taesd(channels: int = 4) -> Any:
    return comfy.sd.VAE(sd=randomised(comfy.taesd.taesd.TAESD(latent_channels=channels)).state_dict())


def save_random_checkpoint(path: Path) -> None:
    """A file that the stock loader takes for SD 1.5."""
    parts = {
        "model.diffusion_model.": random_model("SD15", SHALLOW_UNET).model.diffusion_model,
        "first_stage_model.": random_taesd().first_stage_model,
        "cond_stage_model.": randomised(comfy.sd1_clip.SD1CheckpointClipModel(dtype=torch.float16)),
    }
    weights = {prefix + key: value.half() for prefix, part in parts.items() for key, value in part.state_dict().items()}
    safetensors.torch.save_file(weights, path)
