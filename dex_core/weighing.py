"""A tiny network, on numpy alone, for yes-or-no questions on which no single sign is safe."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def log_odds(weights_file: Path, signs: NDArray[np.float32]) -> float:
    """Of a yes. training/weighing.py writes the weights."""
    weights = _weights(weights_file)
    return float(
        weights["output"] @ np.tanh(weights["hidden"] @ signs + weights["hidden_bias"]) + weights["output_bias"]
    )


@cache
def _weights(path: Path) -> dict[str, NDArray[np.float64]]:
    return {name: np.array(values) for name, values in json.loads(path.read_bytes()).items()}
