import shutil

import pytest
import torch
from safetensors.torch import save_file

from dex_core import DexError
from dex_core.networks import WEIGHTS
from dex_core.networks.storage import load_weights, save_weights


def test_weights_come_back_within_half_a_step_across_shards(tmp_path):
    torch.manual_seed(0)
    weights = {"large": torch.randn(3000, 3072), "larger": torch.randn(1024, 1024, 3, 3), "bias": torch.randn(7)}
    save_weights(weights, tmp_path, "net")
    loaded = load_weights(tmp_path, "net")
    assert len(list(tmp_path.iterdir())) == 2
    assert loaded.keys() == weights.keys()
    for name, tensor in weights.items():
        assert (loaded[name] - tensor).abs().max() <= tensor.abs().max() / 250


@pytest.mark.parametrize("copied", [False, True])
def test_smaller_weights_leave_nothing_of_the_larger_ones_that_they_replace(tmp_path, copied):
    save_weights({name: torch.ones(3000, 3072) for name in ("first", "second")}, tmp_path, "net")
    save_weights({"second": torch.zeros(3)}, tmp_path / "run" if copied else tmp_path, "net")
    if copied:
        shutil.copytree(tmp_path / "run", tmp_path, dirs_exist_ok=True)
    assert {name: tensor.tolist() for name, tensor in load_weights(tmp_path, "net").items()} == {"second": [0, 0, 0]}
    assert (tmp_path / "net-2.safetensors").exists() == copied


def test_missing_or_newer_weights_are_named(tmp_path):
    with pytest.raises(DexError, match="missing"):
        load_weights(tmp_path, "net")
    save_file({"bias": torch.ones(1)}, tmp_path / "net-1.safetensors", {"format_version": "3"})
    with pytest.raises(DexError, match="format"):
        load_weights(tmp_path, "net")


def test_no_bundled_file_passes_16_mib():
    assert max(path.stat().st_size for path in WEIGHTS.iterdir()) <= 16 * 2**20
