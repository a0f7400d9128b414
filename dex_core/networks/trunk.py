"""Attention over the whole frame, which keeps distant regions in the same layer.

It has the shape of DINOv2-small (Oquab et al. 2023), from whose weights its training starts.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTH = 384
PATCH = 16
GRID = 16
_HEADS = 6
_DEPTH = 12
_READ_EVERY = 4
_SKIP_CHANCE = 0.1


class Block(nn.Module):
    def __init__(self, skip_chance: float) -> None:
        super().__init__()
        self.skip_chance = skip_chance
        self.norm1 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.scale1 = nn.Parameter(torch.full((WIDTH,), 0.3))
        self.norm2 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.fc1 = nn.Linear(WIDTH, 4 * WIDTH)
        self.fc2 = nn.Linear(4 * WIDTH, WIDTH)
        self.scale2 = nn.Parameter(torch.full((WIDTH,), 0.3))

    def forward(self, tokens: Tensor) -> Tensor:
        kept = F.dropout(torch.ones_like(tokens[:, :1, :1]), self.skip_chance, self.training)
        roles = self.qkv(self.norm1(tokens)).float().unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        with torch.autocast("cpu", enabled=False):  # On a CPU its gradient is several times slower in bfloat16.
            attended = F.scaled_dot_product_attention(*roles).transpose(1, 2).flatten(2)
        tokens = tokens + kept * self.scale1 * self.merge(attended)
        return tokens + kept * self.scale2 * self.fc2(F.gelu(self.fc1(self.norm2(tokens))))


class Trunk(nn.Module):
    OUTPUTS = WIDTH * _DEPTH // _READ_EVERY

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, stride=PATCH)
        self.positions = nn.Parameter(0.02 * torch.randn(1, WIDTH, GRID, GRID))
        self.summary = nn.Parameter(0.02 * torch.randn(1, 1, WIDTH))
        self.blocks = nn.ModuleList(Block(_SKIP_CHANCE * index / _DEPTH) for index in range(_DEPTH))

    def forward(self, picture: Tensor, extra: Tensor) -> tuple[Tensor, Tensor]:
        """Features of each patch and of the whole frame. `extra` is added to the patches' embeddings."""
        grid = self.patches((picture - 0.45) / 0.226)
        grid = grid + F.interpolate(self.positions, grid.shape[2:], mode="bilinear") + extra
        tokens = torch.cat([self.summary.expand(len(grid), -1, -1), grid.flatten(2).transpose(1, 2)], 1)
        readings = []
        for depth, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if depth % _READ_EVERY == 0:
                readings.append(F.layer_norm(tokens, (WIDTH,)))
        features = torch.cat(readings, -1)
        return features[:, 1:].transpose(1, 2).unflatten(2, grid.shape[2:]), features[:, 0]
