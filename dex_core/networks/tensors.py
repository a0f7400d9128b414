"""Between pictures and the networks' batches."""

import numpy as np
import torch
from torch import Tensor, nn

from ..physics.arrays import Picture


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def to_batch(picture: Picture, device: str | torch.device) -> Tensor:
    """HxWxC to 1xCxHxW."""
    return torch.from_numpy(np.require(picture, np.float32, ("C", "W")))[None].to(device).permute(0, 3, 1, 2)


def to_picture(batch: Tensor) -> Picture:
    return batch[0].permute(1, 2, 0).contiguous().cpu().numpy()


def in_colour(batch: Tensor) -> Tensor:
    """The networks see grey as three equal channels."""
    return batch.expand(-1, 3, -1, -1)


def with_channels(batch: Tensor, channels: int) -> Tensor:
    """Undoes `in_colour`."""
    return batch.mean(1, keepdim=True) if channels == 1 else batch
