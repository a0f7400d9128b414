"""The separator's output for where each frame lies. A frame's edge is straight, so it judges whole columns and rows."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .sharing import DARK, grey_of

_READ, _NEAR, _WIDTH = 24, 16, 64
_MEASURED = 6
_BOTH_AT_FIRST = 3.0


class CoverHead(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.read = nn.ModuleList(nn.Conv2d(features, _READ, 1) for _ in range(2))
        self.near = nn.Conv2d(6, _NEAR, (2, 6), stride=2, padding=(0, 2))
        self.start = nn.Conv1d(4 * (_READ + _NEAR + _MEASURED), _WIDTH, 1)
        self.steps = nn.ModuleList(
            nn.Conv1d(_WIDTH, _WIDTH, 3, padding=reach, dilation=reach, padding_mode="replicate")
            for reach in (1, 2, 4, 8, 1)
        )
        self.sides = nn.Conv1d(3 * _WIDTH, _WIDTH, 1)
        self.head = nn.Conv1d(_WIDTH, 3, 1, bias=False)
        nn.init.zeros_(self.head.weight)

    def forward(self, features: Tensor, picture: Tensor, share: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of (both frames, only a, only b) for every two columns, Bx3xW/2, and for every two rows."""
        features = F.layer_norm(features.movedim(1, -1), features.shape[1:2]).movedim(-1, 1)
        return (
            self._by_column(self.read[0](features), picture, share),
            self._by_column(self.read[1](features).mT, picture.mT, share.mT),
        )

    def _by_column(self, features: Tensor, picture: Tensor, share: Tensor) -> Tensor:
        rise = (F.pad(picture.diff(dim=-1), (1, 0, 0, 0)) / 0.03).tanh()
        grey, share = grey_of(picture), grey_of(share)
        layers = [6 * grey * (own + DARK).sqrt() - 2 for own in (share, 1 - share)]
        votes = 6 * grey_of(rise)
        measured = [*layers, 6 * share - 3, (picture.amin(1, keepdim=True) + 0.02).log() + 1, votes, votes.abs() - 2]
        near = self.near(torch.cat([4 * picture - 2, 2 * rise], 1))
        planes = torch.cat([F.gelu(features), F.gelu(near), F.avg_pool2d(torch.cat(measured, 1), 2)], 1)
        columns = torch.cat([2 * planes.mean(2), planes.amin(2)], 1)
        line = self.start(torch.cat([columns, 2 * (columns - columns.mean(2, keepdim=True))], 1))
        for step in self.steps[:-1]:
            line = line + F.gelu(step(line))
        # An edge anywhere to one side bears on this column.
        before, after = line.cummax(2).values, line.flip(2).cummax(2).values.flip(2)
        line = line + F.gelu(self.sides(torch.cat([line, before, after], 1)))
        logits = self.head(line + F.gelu(self.steps[-1](line))).float()
        return torch.cat([logits[:, :1] + _BOTH_AT_FIRST, logits[:, 1:]], 1)
