import subprocess
import sys

import numpy as np
import pytest
import torch

from benchmarks.scan_type import NEGATIVES, POSITIVES
from dex_core.errors import DexError
from dex_core.files.scan import Scan
from dex_core.film import judge
from dex_core.film.densitometry import measure_density
from dex_core.film.options import FilmOptions
from dex_core.networks.storage import load_weights, save_weights
from dex_core.physics.colour import srgb_to_linear
from training.fit_scan_type import PictureJudge

from .frames import double, photo

LOOKS = [(kind, name) for kind, looks in (("positive", POSITIVES), ("negative", NEGATIVES)) for name in looks]


@pytest.fixture
def weights_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "WEIGHTS", tmp_path)
    judge.stored_weights.cache_clear()
    yield tmp_path
    judge.stored_weights.cache_clear()


@pytest.mark.parametrize(("kind", "name"), LOOKS)
def test_each_look_is_read_as_what_it_is(kind, name):
    look = (POSITIVES if kind == "positive" else NEGATIVES)[name]
    for scene in photo("astronaut"), double("astronaut", "coffee", stops=0.6):
        assert measure_density(look(srgb_to_linear(scene), np.random.default_rng(0))).assumed["scan_type"] == kind


@pytest.mark.parametrize("seed", range(4))
def test_a_picture_and_its_inverse_get_opposite_odds_whatever_their_levels(seed):
    rng = np.random.default_rng(seed)
    picture = np.rot90(photo("coffee", (96, 96)), seed)
    inverse = np.float32(rng.uniform(0.7, 1, 3) - rng.uniform(0.2, 0.7, 3) * picture)
    odds = judge.odds_from_picture(picture, False, 96)
    assert judge.odds_from_picture(inverse, False, 96) == pytest.approx(-odds, abs=0.05)


def test_doubt_is_reported_until_the_type_is_given():
    # Half is a negative, and half a positive with the same levels.
    half = 0.15 + 0.6 * photo("camera", (128, 128))[..., :1]
    both = Scan(np.hstack([half, 0.9 - half]), None, 16)
    assert measure_density(both).assumed["scan_type_in_doubt"]
    assert "scan_type_in_doubt" not in measure_density(both, FilmOptions("positive")).assumed
    assert "scan_type_in_doubt" not in measure_density(Scan(photo("astronaut"))).assumed


def test_numpy_runs_the_network_as_torch_trains_it(weights_folder):
    torch.manual_seed(0)
    network, view = PictureJudge(), judge.evened(photo("coffee", (64, 64)), False)
    both = torch.from_numpy(np.stack([view, -view]))
    for _ in range(20):  # To give the normalisations statistics of their own.
        network(both)
    save_weights(network.folded(), weights_folder, "scan_type_picture")
    for name, tensor in load_weights(weights_folder, "scan_type_picture").items():
        np.testing.assert_array_equal(judge.stored_weights("scan_type_picture")[name], tensor)
    expected = -network(both).diff(dim=0).item() / 2
    assert judge.odds_from_picture(photo("coffee", (64, 64)), False, 64) == pytest.approx(expected, rel=0.1)


def test_missing_weights_are_named(weights_folder):
    with pytest.raises(DexError, match="missing or damaged"):
        measure_density(Scan(double()))


def test_reading_a_scan_needs_no_torch():
    script = (
        "import sys, numpy, dex_core; "
        "dex_core.measure_density(dex_core.Scan.from_array(numpy.random.rand(32, 32))); "
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
