"""Weights on disk: safetensors shards, with large matrices in 8 bits."""

from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..errors import DexError

FORMAT_VERSION = "2"
_READABLE = ("1", FORMAT_VERSION)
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


def shards_of(folder: Path, network: str) -> list[Path]:
    return sorted(path for path in folder.glob(f"{network}-*.safetensors") if path.stem.rpartition("-")[2].isdecimal())


def save_weights(weights: dict[str, Tensor], folder: Path, network: str, **metadata: str) -> None:
    """Writes NETWORK-1.safetensors and as many more as keep each under 16 MiB, in place of any earlier ones."""
    shards: list[dict[str, Tensor]] = [{}]
    for name, tensor in weights.items():
        packed = _packed(name, tensor)
        if sum(part.nbytes for part in (shards[-1] | packed).values()) > _SHARD_BYTES:
            shards.append({})
        shards[-1] |= packed
    folder.mkdir(parents=True, exist_ok=True)
    metadata |= {"format_version": FORMAT_VERSION, "shards": str(len(shards))}
    paths = [folder / f"{network}-{number}.safetensors" for number in range(1, len(shards) + 1)]
    for shard, path in zip(shards, paths, strict=True):
        save_file(shard, path, metadata)
    for stale in set(shards_of(folder, network)) - set(paths):
        stale.unlink()


def read_metadata(folder: Path, network: str) -> dict[str, str]:
    first = folder / f"{network}-1.safetensors"
    if not first.exists():
        raise DexError(f"{folder}: the weights of the {network} are missing; install dex again")
    with safe_open(first, "pt") as shard:
        metadata = shard.metadata() or {}
    if metadata.get("format_version") not in _READABLE:
        raise DexError(f"{first}: these weights are not in a format that this version of dex reads")
    return metadata


def load_weights(folder: Path, network: str) -> dict[str, Tensor]:
    """In float32, on the CPU. A shard left over from larger weights that these were copied over is ignored."""
    count = int(read_metadata(folder, network).get("shards", len(shards_of(folder, network))))
    stored: dict[str, Tensor] = {}
    for path in (folder / f"{network}-{number}.safetensors" for number in range(1, count + 1)):
        if not path.exists():
            raise DexError(f"{path}: this part of the weights is missing; install dex again")
        stored |= load_file(path)
    weights = {name: tensor.float() for name, tensor in stored.items() if not name.endswith(_STEP)}
    for name, tensor in weights.items():
        if name + _STEP in stored:
            tensor.view(-1, _GROUP).mul_(stored[name + _STEP])
    return weights
