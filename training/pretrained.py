"""The two public models that training draws on, cut down to the parts that it needs.

python -m training.pretrained FOLDER    # downloads them, and writes FOLDER/{trunk,features}-N.safetensors
"""

import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from dex_core.networks.storage import save_weights
from dex_core.networks.trunk import GRID, PATCH, WIDTH, Trunk

_VGG_STAGES = ((3, 64, 64), (64, 128, 128), (128, 256, 256, 256))


def perceptual_stages() -> nn.ModuleList:
    """The shape of VGG-16's first three stages."""
    stages = nn.ModuleList()
    for index, widths in enumerate(_VGG_STAGES):
        stage = nn.Sequential(nn.MaxPool2d(2) if index else nn.Identity())
        for depth in range(len(widths) - 1):
            stage.extend(nn.Sequential(nn.Conv2d(widths[depth], widths[depth + 1], 3, padding=1), nn.ReLU()))
        stages.append(stage)
    return stages.requires_grad_(False)


def _vgg_weights() -> dict[str, Tensor]:
    vgg = load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))
    theirs = [f"features.{layer}.{part}" for layer in (0, 2, 5, 7, 10, 12, 14) for part in ("weight", "bias")]
    return {ours: vgg[name] for ours, name in zip(perceptual_stages().state_dict(), theirs, strict=True)}


def _dino_weights() -> dict[str, Tensor]:
    dino = load_file(hf_hub_download("facebook/dinov2-small", "model.safetensors"))
    kernel, positions = dino["embeddings.patch_embeddings.projection.weight"], dino["embeddings.position_embeddings"]
    grid = positions[:, 1:].mT.reshape(1, WIDTH, 37, 37)
    weights = {
        "patches.weight": F.interpolate(kernel, PATCH, mode="bicubic") * (kernel.shape[-1] / PATCH) ** 2,
        "patches.bias": dino["embeddings.patch_embeddings.projection.bias"],
        "positions": F.interpolate(grid, GRID, mode="bicubic"),
        "summary": dino["embeddings.cls_token"] + positions[:, :1],
    }
    parts = {"norm1": "norm1", "norm2": "norm2", "merge": "attention.output.dense", "fc1": "mlp.fc1", "fc2": "mlp.fc2"}
    for index in range(len(Trunk().blocks)):
        ours, theirs = f"blocks.{index}.", f"encoder.layer.{index}."
        weights |= {f"{ours}scale{n}": dino[f"{theirs}layer_scale{n}.lambda1"] for n in (1, 2)}
        for kind in ("weight", "bias"):
            weights |= {f"{ours}{name}.{kind}": dino[f"{theirs}{part}.{kind}"] for name, part in parts.items()}
            roles = [dino[f"{theirs}attention.attention.{role}.{kind}"] for role in ("query", "key", "value")]
            weights[f"{ours}qkv.{kind}"] = torch.cat(roles)
    return weights


if __name__ == "__main__":
    save_weights(_dino_weights(), Path(sys.argv[1]), "trunk")
    save_weights(_vgg_weights(), Path(sys.argv[1]), "features")
