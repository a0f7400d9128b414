"""One training step of all three networks, and the state that it changes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from dex_core.networks import NETWORKS
from dex_core.networks.storage import save_weights

from .mixtures import Mixture, expose
from .muon import Muon
from .photos import random_pairs
from .refine_loss import cropped, prior_loss, router_loss
from .split_loss import Outcome, split_loss

_MUON_RATE = 0.005
_ADAM_RATE = 0.0006
_NOT_HIDDEN_MATRICES = ("head", "whole_frame", "patches", "positions", "summary", "givens")


class Trainer:
    def __init__(self, features: nn.ModuleList, device: torch.device, trunk_pace: float, compiled: bool) -> None:
        """`trunk_pace` scales the trunk's learning rate, so that it forgets its pretraining slowly."""
        self.networks: Any = nn.ModuleDict({name: network() for name, network in NETWORKS.items()}).to(device)
        self.features = features.to(device)
        # On a CPU, Muon for the trunk and a whole batch for the small networks would each cost a quarter of the step.
        self.frugal = device.type == "cpu"
        if self.frugal:
            nn.ModuleList([self.networks, self.features]).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.device = device
        self.steps, self.seconds = 0, 0.0
        self.hint_chance = torch.zeros((), device=device)
        self.losses = torch.zeros(3, device=device)

        self.optimizers: list[torch.optim.Optimizer] = []
        self.peak_rates: list[float] = []
        for in_trunk, pace in ((False, 1.0), (True, trunk_pace)):
            matrices: list[Tensor] = []
            others: list[Tensor] = []
            for name, parameter in self.networks.named_parameters():
                if (".trunk." in name) == in_trunk:
                    hidden = parameter.ndim > 1 and not any(part in name for part in _NOT_HIDDEN_MATRICES)
                    (matrices if hidden and not (in_trunk and self.frugal) else others).append(parameter)
            rates = torch.zeros((), device=device), torch.zeros((), device=device)
            self.optimizers += [
                Muon(matrices, rates[0], weight_decay=0.05),
                torch.optim.AdamW(
                    others, rates[1], (0.9, 0.99), weight_decay=0, fused=True, capturable=rates[1].is_cuda
                ),
            ]
            self.peak_rates += [_MUON_RATE * pace, _ADAM_RATE * pace]

        # Left to itself the compiler sees the narrow output convolutions and gives up on channels-last.
        prepare: Callable[..., Any] = torch.compile(
            dynamic=False, options={"force_layout_optimization": True}, disable=not compiled
        )
        self._expose, self._split, self._refine = map(prepare, (expose, self._split_loss, self._refine_losses))

    def _split_loss(self, mixture: Mixture) -> tuple[Tensor, Outcome]:
        with torch.autocast(self.device.type, torch.bfloat16):
            split = self.networks.splitter(mixture.scan, mixture.hints, mixture.additive, mixture.stops)
        loss, outcome = split_loss(split, mixture)
        return loss, cropped(outcome, max(1, len(mixture.scan) // 4) if self.frugal else len(mixture.scan))

    def _refine_losses(self, outcome: Outcome) -> tuple[Tensor, Tensor]:
        with torch.autocast(self.device.type, torch.bfloat16):
            return prior_loss(self.networks.prior, self.features, outcome), router_loss(self.networks.router, outcome)

    def set_pace(self, rate: float, hint_chance: float) -> None:
        self.hint_chance.fill_(hint_chance)
        for optimizer, peak in zip(self.optimizers, self.peak_rates, strict=True):
            optimizer.defaults["lr"].fill_(peak * rate)

    def step(self, photos: Tensor, count: int, size: tuple[int, int]) -> None:
        """Never waits for the device, so it can be recorded as a CUDA graph."""
        self.networks.zero_grad()
        loss, outcome = self._split(self._expose(*random_pairs(photos, count, size), self.hint_chance))
        losses = torch.stack([loss, *self._refine(outcome)])
        losses.sum().backward()
        for network in self.networks.values():
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for parameter in self.networks.parameters():
            parameter.grad.nan_to_num_(0, 0, 0)
        for optimizer in self.optimizers:
            optimizer.step()
        self.losses.lerp_(losses.detach().nan_to_num(9, 9, 9), 0.02)

    def save(self, folder: Path) -> None:
        """The checkpoint, and beside it the weights as they are shipped."""
        folder.mkdir(parents=True, exist_ok=True)
        moments = [optimizer.state_dict()["state"] for optimizer in self.optimizers]
        state = {"weights": self.networks.state_dict(), "moments": moments, "progress": (self.steps, self.seconds)}
        torch.save(state, folder / "checkpoint.part")
        (folder / "checkpoint.part").replace(folder / "checkpoint.pt")
        for name, network in self.networks.items():
            save_weights(network.state_dict(), folder / "weights", name)

    def resume(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, self.device, weights_only=True)
        self.networks.load_state_dict(state["weights"])
        self.steps, self.seconds = state["progress"]
        for optimizer, moments in zip(self.optimizers, state["moments"], strict=True):
            # load_state_dict would replace the learning-rate tensors that set_pace fills.
            parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
            optimizer.state.update({parameters[index]: moment for index, moment in moments.items()})
