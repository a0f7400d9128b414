"""A splitter that a user trained for format 1 gives the same first look as it did."""

import json
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from dex_core.networks.loading import read_separator
from dex_core.networks.separator import Givens

RECORD = Path(__file__).with_name("splitter_of_format_1.json")
"""The splitter's shapes at 74b4ac6, and that version's answer with `made_up` weights to `made_up` inputs."""


def made_up(shape, seed, scale):
    return torch.from_numpy(np.random.RandomState(seed).uniform(-scale, scale, shape).astype(np.float32))


def splitter_weights(shapes):
    return {
        name: made_up(shape, n, np.prod(shape[1:]) ** -0.5).half() for n, (name, shape) in enumerate(shapes.items())
    }


def inputs():
    return 0.5 + made_up((1, 3, 32, 48), 0, 0.4), (made_up((1, 2, 32, 48), 1, 1) > 0.8).float()


def test_a_splitter_opens_as_a_separator_with_the_same_first_look(tmp_path):
    record = json.loads(RECORD.read_bytes())
    save_file(splitter_weights(record["shapes"]), tmp_path / "splitter-1.safetensors", {"format_version": "1"})
    picture, hints = inputs()
    split, verdicts = read_separator(tmp_path)(picture, Givens.first(picture, hints, stops=1.5))
    answer = {
        "part": split.part[..., ::8, ::8],
        "log_error": split.log_error[..., ::8, ::8],
        "contrast": split.tone.contrast,
        "shoulder": split.tone.shoulder,
        "log_weights": split.log_weights,
        "single": verdicts[:, 0],
    }
    for name, values in answer.items():
        np.testing.assert_allclose(values.detach().flatten(), record[name], atol=2e-4, err_msg=name)
