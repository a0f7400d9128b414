"""Muon (Jordan et al. 2024), for convolutions too, with matrices of one shape handled as one batch."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def _orthogonalised(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    matrices = matrices.bfloat16() if matrices.is_cuda else matrices
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices


class Muon(torch.optim.Optimizer):
    """`lr` is a tensor, so that a recorded CUDA graph follows the schedule."""

    def __init__(self, parameters: Iterable[Tensor], lr: Tensor, weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for parameter in parameters:
            by_shape[parameter.shape].append(parameter)
        super().__init__(
            [{"params": same} for same in by_shape.values()] or [{"params": []}],
            {"lr": lr, "weight_decay": weight_decay},
        )

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in filter(lambda group: group["params"], self.param_groups):
            parameters = group["params"]
            gradients = torch.stack([parameter.grad for parameter in parameters]).flatten(2)
            state = self.state[parameters[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            state["momentum"].lerp_(gradients, 1 - _MOMENTUM)
            updates = _orthogonalised(gradients.lerp(state["momentum"], _MOMENTUM)).float().contiguous()
            updates *= group["lr"] * max(1, updates.shape[1] / updates.shape[2]) ** 0.5
            torch._foreach_mul_(parameters, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(parameters, list(updates.view(-1, *parameters[0].shape)))
