"""Fitting the tiny networks of dex_core/weighing.py."""

import json
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

_STEPS = 12000


def fit_weights(signs: np.ndarray, answers: np.ndarray, width: int, path: Path) -> None:
    """`signs` is NxK, and `answers` has N truth values."""
    torch.manual_seed(0)
    inputs, labels = torch.from_numpy(signs), torch.from_numpy(answers).float()
    mean, spread = inputs.mean(0), inputs.std(0)
    inputs = (inputs - mean) / spread
    hidden, output = torch.nn.Linear(len(mean), width), torch.nn.Linear(width, 1)
    optimiser = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], 0.01, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    for batch in torch.randint(len(inputs), (_STEPS, 256)):
        jittered = inputs[batch] + 0.05 * torch.randn(len(batch), len(mean))
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(output(hidden(jittered).tanh())[:, 0], labels[batch]).backward()
        optimiser.step()
        schedule.step()

    weights = {
        "hidden": hidden.weight / spread,
        "hidden_bias": hidden.bias - hidden.weight @ (mean / spread),
        "output": output.weight[0],
        "output_bias": output.bias[0],
    }
    stored = {name: values.detach().double().round(decimals=4).tolist() for name, values in weights.items()}
    path.write_text(json.dumps(stored, separators=(",", ":")) + "\n", encoding="utf-8")
