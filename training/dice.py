"""Random numbers, one for each picture of a batch."""

import math

import torch
from torch import Tensor


class Dice:
    """Every draw has the shape Bx1x1x1, or BxCx1x1, so that it broadcasts over the batch."""

    def __init__(self, batch: Tensor) -> None:
        self.count, self.device = len(batch), batch.device

    def between(self, low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(self.count, channels, 1, 1, device=self.device)

    def log_between(self, low: float, high: float, channels: int = 1) -> Tensor:
        return self.between(math.log(low), math.log(high), channels).exp()

    def chance(self, probability: float | Tensor, channels: int = 1) -> Tensor:
        return self.between(0, 1, channels) < probability

    def sign(self) -> Tensor:
        return torch.where(self.chance(0.5), 1.0, -1.0)
