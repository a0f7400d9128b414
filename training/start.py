"""Write the weights that the large separator starts from: DINOv2-base in the trunk, and the bundled one around it.

python -m training.start FOLDER
"""

import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from dex_core.networks.loading import read_router, read_separator, save_separator
from dex_core.networks.separator import LARGE, Separator
from dex_core.networks.storage import save_weights
from dex_core.networks.trunk import DEPTH, GRID, PATCH

_SAME_AT_BOTH_WIDTHS = ("body.", "last_look.", "mender.", "cover.")


def trunk_weights(dino: dict[str, Tensor]) -> dict[str, Tensor]:
    kernel, positions = dino["embeddings.patch_embeddings.projection.weight"], dino["embeddings.position_embeddings"]
    width = len(kernel)
    # The kernel that gives the same answer on an enlarged patch (Beyer et al. 2023).
    enlarge = F.interpolate(torch.eye(14 * 14).view(-1, 1, 14, 14), PATCH, mode="bicubic").flatten(1)
    weights = {
        "patches.weight": (kernel.flatten(2) @ torch.linalg.pinv(enlarge).T).view(width, 3, PATCH, PATCH),
        "patches.bias": dino["embeddings.patch_embeddings.projection.bias"],
        "positions": F.interpolate(positions[:, 1:].mT.reshape(1, width, 37, 37), GRID, mode="bicubic"),
        "summary": dino["embeddings.cls_token"] + positions[:, :1],
    }
    parts = {"norm1": "norm1", "norm2": "norm2", "merge": "attention.output.dense", "fc1": "mlp.fc1", "fc2": "mlp.fc2"}
    for index in range(DEPTH):
        ours, theirs = f"blocks.{index}.", f"encoder.layer.{index}."
        weights |= {f"{ours}scale{n}": dino[f"{theirs}layer_scale{n}.lambda1"] for n in (1, 2)}
        for kind in ("weight", "bias"):
            weights |= {f"{ours}{name}.{kind}": dino[f"{theirs}{part}.{kind}"] for name, part in parts.items()}
            roles = [dino[f"{theirs}attention.attention.{role}.{kind}"] for role in ("query", "key", "value")]
            weights[f"{ours}qkv.{kind}"] = torch.cat(roles)
    return weights


def main(folder: Path) -> None:
    large = Separator(LARGE)
    large.trunk.load_state_dict(trunk_weights(load_file(hf_hub_download("facebook/dinov2-base", "model.safetensors"))))
    shared = {
        name: each for name, each in read_separator().state_dict().items() if name.startswith(_SAME_AT_BOTH_WIDTHS)
    }
    large.load_state_dict(shared, strict=False)
    with torch.no_grad():
        large.from_trunk.weight *= 0.3
    save_separator(large, folder)
    save_weights(read_router().state_dict(), folder, "router")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
