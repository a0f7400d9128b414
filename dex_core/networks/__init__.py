"""The bundled networks. Importing this imports torch."""

from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import nn

from .edge_judge import EdgeJudge
from .prior import Prior
from .router import Router
from .splitter import Splitter
from .storage import load_weights

WEIGHTS = Path(__file__).parent / "weights"
NETWORKS: dict[str, type[nn.Module]] = {"splitter": Splitter, "prior": Prior, "router": Router}
"""Those that are trained together."""


def build(name: str, device: str | torch.device = "cpu") -> Any:
    """A fresh copy of a bundled network, for a caller that will move or change it."""
    with torch.device("meta"):
        network = (NETWORKS | {"edge_judge": EdgeJudge})[name]()
    network.load_state_dict(load_weights(WEIGHTS, name), assign=True)
    return network.to(device, memory_format=torch.channels_last).train(False).requires_grad_(False)  # type: ignore[call-overload]


_shared = cache(build)


def load_splitter(device: str | torch.device = "cpu") -> Splitter:
    return _shared("splitter", str(device))


def load_prior(device: str | torch.device = "cpu") -> Prior:
    return _shared("prior", str(device))


def load_router(device: str | torch.device = "cpu") -> Router:
    return _shared("router", str(device))


def load_edge_judge() -> EdgeJudge:
    return _shared("edge_judge", "cpu")
