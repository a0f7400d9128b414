"""Tells the edge of a frame from a line in the scene, by the strip of picture along it."""

import torch
from torch import Tensor, nn

REACH = 8
"""Pixels on each side of the line."""
_FILTERS, _WIDTH = 12, 48


class EdgeJudge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.nearby = nn.Sequential(nn.Conv2d(6, _FILTERS, (4, 3), stride=(2, 1)), nn.GELU())
        self.along = nn.Sequential(
            nn.Conv1d(_FILTERS * (2 * REACH - 3), _WIDTH, 3), nn.GELU(), nn.Conv1d(_WIDTH, _WIDTH, 4, 2), nn.GELU()
        )
        self.verdict = nn.Sequential(nn.Linear(2 * _WIDTH, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 1))

    def forward(self, strips: Tensor) -> Tensor:
        """Log odds for each of B x length x 2*REACH x channels sRGB strips, which have their dark side on the left."""
        strips = strips.expand(-1, -1, -1, 3)
        planes = torch.cat([2 * strips[:, :, 1:] - 1, 2 * (strips.diff(dim=2) / 0.04).tanh()], 3)
        features = self.along(self.nearby(planes.permute(0, 3, 1, 2)).transpose(2, 3).flatten(1, 2))
        # An edge must hold all along the line, and one place where it fails is enough to refute it.
        return self.verdict(torch.cat([3 * features.mean(2), features.amax(2) / 2], 1))[:, 0]
