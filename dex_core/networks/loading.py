"""Networks from their weights."""

from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from . import WEIGHTS
from .router import Router
from .separator import SMALL, Separator
from .storage import load_weights, read_metadata, save_weights, shards_of


class Networks(nn.Module):
    """All that a separation needs, ready for use, as one module that can be moved between devices."""

    def __init__(self, folder: Path = WEIGHTS) -> None:
        super().__init__()
        self.separator, self.router = read_separator(folder), read_router(folder)
        self.train(False).requires_grad_(False)


@cache
def bundled(device: str = "cpu") -> Networks:
    return Networks().to(device)


def read_separator(folder: Path = WEIGHTS) -> Separator:
    """A splitter of format 1 comes first: none is shipped, so it is one that the user trained and put there."""
    if shards_of(folder, "splitter"):
        return _from_splitter(load_weights(folder, "splitter"))
    width = int(read_metadata(folder, "separator")["width"])
    with torch.device("meta"):
        separator = Separator(width)
    return _filled(separator, load_weights(folder, "separator"))


def save_separator(separator: Separator, folder: Path) -> None:
    save_weights(separator.state_dict(), folder, "separator", width=str(separator.width))


def read_router(folder: Path = WEIGHTS) -> Router:
    with torch.device("meta"):
        router = Router()
    return _filled(router, load_weights(folder, "router"))


def _from_splitter(weights: dict[str, Tensor]) -> Separator:
    """The parts that a splitter lacks do nothing until they are trained, so the first look stays the same."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        separator = Separator(SMALL)
    return _filled(separator, separator.state_dict() | weights)


def _filled(network: nn.Module, weights: dict[str, Tensor]) -> Any:
    network.load_state_dict(weights, assign=True)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
