"""Weights on disk: safetensors shards, with large matrices in 8 bits."""

from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..errors import DexError

FORMAT_VERSION = "1"
_SHARD_BYTES = 15 * 2**20
_QUANTISE_FROM = 100_000
_GROUP = 64
_STEP = ".step"


def _packed(name: str, tensor: Tensor) -> dict[str, Tensor]:
    tensor = tensor.detach().float().cpu().contiguous()
    if tensor.numel() < _QUANTISE_FROM:
        return {name: tensor.half()}
    groups = tensor.view(-1, _GROUP)
    step = (groups.abs().amax(1, keepdim=True) / 127).half().clamp(min=1e-7)
    return {name: (groups / step).round().clamp(-127, 127).to(torch.int8).view_as(tensor), name + _STEP: step}


def save_weights(weights: dict[str, Tensor], folder: Path, network: str) -> None:
    """Writes NETWORK-1.safetensors and as many more as keep each under 16 MiB."""
    shards: list[dict[str, Tensor]] = [{}]
    for name, tensor in weights.items():
        packed = _packed(name, tensor)
        if sum(part.nbytes for part in (shards[-1] | packed).values()) > _SHARD_BYTES:
            shards.append({})
        shards[-1] |= packed
    folder.mkdir(parents=True, exist_ok=True)
    for number, shard in enumerate(shards, 1):
        save_file(shard, folder / f"{network}-{number}.safetensors", {"format_version": FORMAT_VERSION})


def load_weights(folder: Path, network: str) -> dict[str, Tensor]:
    """In float32, on the CPU."""
    stored: dict[str, Tensor] = {}
    for path in sorted(folder.glob(f"{network}-*.safetensors")):
        with safe_open(path, "pt") as shard:
            if (shard.metadata() or {}).get("format_version") != FORMAT_VERSION:
                raise DexError(f"{path}: these weights are not in a format that this version of dex reads")
            stored |= {name: shard.get_tensor(name) for name in shard.keys()}  # noqa: SIM118
    if not stored:
        raise DexError(f"{folder}: the weights of the {network} are missing; install dex again")
    weights = {name: tensor.float() for name, tensor in stored.items() if not name.endswith(_STEP)}
    for name, tensor in weights.items():
        if name + _STEP in stored:
            tensor.view(-1, _GROUP).mul_(stored[name + _STEP])
    return weights
