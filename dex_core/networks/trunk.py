"""Attention over the whole frame, which keeps distant regions in the same layer.

It has the shape of DINOv2-small or DINOv2-base (Oquab et al. 2023), from whose weights its training starts.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PATCH = 16
GRID = 16
DEPTH = 12
_HEAD_WIDTH = 64


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.qkv = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.scale1 = nn.Parameter(torch.full((width,), 0.3))
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)
        self.scale2 = nn.Parameter(torch.full((width,), 0.3))

    def forward(self, tokens: Tensor) -> Tensor:
        roles = self.qkv(self.norm1(tokens)).unflatten(-1, (3, -1, _HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.scale1 * self.merge(F.scaled_dot_product_attention(*roles).transpose(1, 2).flatten(2))
        return tokens + self.scale2 * self.fc2(F.gelu(self.fc1(self.norm2(tokens))))


class Trunk(nn.Module):
    def __init__(self, width: int, read_every: int) -> None:
        super().__init__()
        self.read_every, self.outputs = read_every, width * DEPTH // read_every
        self.patches = nn.Conv2d(3, width, PATCH, stride=PATCH)
        self.positions = nn.Parameter(0.02 * torch.randn(1, width, GRID, GRID))
        self.summary = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.blocks = nn.ModuleList(Block(width) for _ in range(DEPTH))

    def embed(self, picture: Tensor, extra: Tensor) -> Tensor:
        """A token for the whole frame, then one for each patch, to which `extra` is added."""
        patches = F.pixel_unshuffle((picture - 0.45) / 0.226, PATCH).flatten(2).mT
        tokens = F.linear(patches, self.patches.weight.flatten(1), self.patches.bias)
        tokens = tokens + (F.interpolate(self.positions, extra.shape[2:], mode="bilinear") + extra).flatten(2).mT
        return torch.cat([self.summary.expand(len(tokens), -1, -1), tokens], 1).contiguous()

    def forward(self, tokens: Tensor) -> Tensor:
        """Each token's features, read at several depths."""
        readings = []
        for depth, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if depth % self.read_every == 0:
                readings.append(F.layer_norm(tokens, tokens.shape[-1:]))
        return torch.cat(readings, -1)
