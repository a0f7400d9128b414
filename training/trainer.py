"""One training step, and the state that it changes."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from dex_core.networks.loading import save_separator
from dex_core.networks.router import Router
from dex_core.networks.separator import UNKNOWN, Givens, Separator
from dex_core.networks.sharing import PICTURE
from dex_core.networks.storage import save_weights

from .batches import Looked, Plan, batch_of, first_looked, handed_on
from .loss import Outcome, router_loss, split_loss, verdict_loss
from .mixtures import Mixture
from .muon import Muon
from .photos import Album

_MUON_RATE = 0.005
_ADAM_RATE = 0.0006
_HEADS = ("last_", "mender.", "cover.", "verdicts.")
_NOT_HIDDEN_MATRICES = ("head", "whole_frame", "patches", "positions", "summary", "givens", "last_", "verdicts")
FIGURES = ("loss", "first look", "later look's lead", "verdicts")


class Trainer:
    def __init__(
        self, separator: Separator, router: Router, album: Album, plans: Sequence[Plan], compiled: bool = False
    ) -> None:
        """Each step sums the gradients of one batch of each plan."""
        self.device, self.album, self.plans = album.photos.device, album, plans
        self.separator, self.router = separator.to(self.device), router.to(self.device)
        self.average = copy.deepcopy(self.separator).requires_grad_(False)
        """A running mean of the separator's weights. This is what is shipped."""
        self.steps, self.seconds = 0, 0.0
        self.hint_chance = torch.zeros((), device=self.device)
        self.figures = torch.zeros(len(FIGURES), device=self.device)
        self._last = [first_looked(*album.pairs(plan.later), plan) for plan in plans]
        self._last_psnr = [torch.zeros(plan.later, device=self.device) for plan in plans]

        parts: dict[str, dict[str, Tensor]] = {
            "trunk": {},
            "body": dict(router.named_parameters("router")),
            "heads": {},
        }
        for name, parameter in separator.named_parameters():
            part = "trunk" if name.startswith("trunk.") else "heads" if name.startswith(_HEADS) else "body"
            parts[part][name] = parameter
        self.optimizers = {part: self._optimizers(part, parameters) for part, parameters in parts.items()}

        # Left to itself the compiler sees the narrow output convolutions and gives up on channels-last.
        prepare: Callable[..., Any] = torch.compile(
            dynamic=False, options={"force_layout_optimization": True}, disable=not compiled
        )
        steps = batch_of, separator.encode, self._losses, handed_on
        self._batch_of, self._encode, self._judge, self._handed_on = map(prepare, steps)
        for block in separator.trunk.blocks if compiled else ():
            block.compile(dynamic=False)

    def _optimizers(self, part: str, parameters: dict[str, Tensor]) -> tuple[Muon, torch.optim.AdamW]:
        on_cuda = self.device.type == "cuda"
        # On a CPU, Muon for the trunk would cost a quarter of the step.
        hidden = [
            name
            for name, parameter in parameters.items()
            if parameter.ndim > 1 and not any(word in name for word in _NOT_HIDDEN_MATRICES)
            if on_cuda or part != "trunk"
        ]
        others = [parameter for name, parameter in parameters.items() if name not in hidden]
        rates = torch.zeros((), device=self.device), torch.zeros((), device=self.device)
        return (
            Muon([parameters[name] for name in hidden], rates[0], weight_decay=0.03),
            torch.optim.AdamW(others, rates[1], (0.9, 0.99), weight_decay=0, fused=True, capturable=on_cuda),
        )

    def set_pace(self, paces: dict[str, float], hint_chance: float) -> None:
        """`paces` scales the learning rates of the trunk, the body and the heads."""
        self.hint_chance.fill_(hint_chance)
        for part, (muon, adam) in self.optimizers.items():
            muon.defaults["lr"].fill_(_MUON_RATE * paces[part])
            adam.defaults["lr"].fill_(_ADAM_RATE * paces[part])

    def step(self) -> None:
        """Never waits for the device, so it can be recorded as a CUDA graph."""
        networks = nn.ModuleList([self.separator, self.router])
        networks.zero_grad()
        figures = [self._learn(*each) for each in zip(self.plans, self._last, self._last_psnr, strict=True)]
        for network in networks:
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for parameter in networks.parameters():
            parameter.grad.nan_to_num_(0, 0, 0)  # type: ignore[union-attr]
        for muon, adam in self.optimizers.values():
            muon.step()
            adam.step()
        self.figures.lerp_(figures[0].nan_to_num(0, 0, 0), 0.02)

    def _learn(self, plan: Plan, last: Looked, last_psnr: Tensor) -> Tensor:
        pairs = self.album.pairs(plan.first + plan.judged)
        mixture, givens = self._batch_of(*pairs, last, self.hint_chance, plan)
        with self._precision():
            levels, tokens = self._encode(mixture.scan, givens)
            readings = self.separator.trunk(tokens)
        splits, verdicts, routing, share, outcome = self._judge(mixture, givens, levels, readings, plan)
        # A larger frame has more to teach, though not in proportion to its pixels.
        weight = plan.side / sum(each.side * each.taught for each in self.plans)
        (weight * (splits.sum() + verdicts.sum()) + routing).backward()

        later, first = outcome.psnr.split([plan.later, plan.first])
        figures = torch.stack(
            [splits.mean(), first.mean(), (later - last_psnr).mean() * last_psnr.any(), verdicts.mean()]
        )
        new = self._handed_on(mixture, givens.hints, share, outcome.swapped, plan)
        torch._foreach_copy_([*last.mixture, *last[1:]], [*new.mixture, *new[1:]])
        last_psnr.copy_(outcome.psnr[plan.handed_on])
        return figures.detach()

    def _losses(
        self, mixture: Mixture, givens: Givens, levels: list[Tensor], readings: Tensor, plan: Plan
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Outcome]:
        told = (givens.hints.amax(PICTURE) > 0) | (givens.seen.flatten() > 0)
        count = plan.taught
        taught = Mixture(*(each[:count] for each in mixture))
        with self._precision():
            inputs = Givens(*(each[:count] for each in givens)), [each[:count] for each in levels], readings[:count]
            split, logits = self.separator.decode(taught.scan, *inputs), self.separator.judge(readings)
        splits, outcome = split_loss(split, taught, told[:count])
        # Marks, stops and a last look would give the verdict away.
        unaided = ~told & (givens.stops.flatten() == UNKNOWN)
        verdicts = unaided * verdict_loss(logits, mixture.single, mixture.negative)
        with self._precision():
            routing = router_loss(self.router, Outcome(*(each[: max(1, count // 8)] for each in outcome)))
        return splits, verdicts, routing, split.share.detach(), outcome

    def _precision(self) -> torch.autocast:
        """Most processors are far slower in bfloat16."""
        return torch.autocast("cuda", torch.bfloat16, enabled=self.device.type == "cuda", cache_enabled=False)

    @torch.no_grad()
    def blend_average(self, weight: float) -> None:
        torch._foreach_lerp_(list(self.average.parameters()), list(self.separator.parameters()), weight)

    def save(self, folder: Path) -> None:
        """The checkpoint, and beside it the weights as they are shipped."""
        folder.mkdir(parents=True, exist_ok=True)
        state = {
            "weights": self._networks().state_dict(),
            "moments": [optimizer.state_dict()["state"] for optimizer in self._every_optimizer()],
            "progress": (self.steps, self.seconds),
        }
        torch.save(state, folder / "checkpoint.part")
        (folder / "checkpoint.part").replace(folder / "checkpoint.pt")
        save_separator(self.average, folder / "weights")
        save_weights(self.router.state_dict(), folder / "weights", "router")

    def resume(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, self.device, weights_only=True)
        self._networks().load_state_dict(state["weights"])
        self.steps, self.seconds = state["progress"]
        for optimizer, moments in zip(self._every_optimizer(), state["moments"], strict=True):
            # load_state_dict would replace the learning-rate tensors that set_pace fills.
            parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
            optimizer.state.update({parameters[index]: moment for index, moment in moments.items()})

    def _networks(self) -> nn.ModuleList:
        return nn.ModuleList([self.separator, self.average, self.router])

    def _every_optimizer(self) -> list[torch.optim.Optimizer]:
        return [optimizer for pair in self.optimizers.values() for optimizer in pair]
