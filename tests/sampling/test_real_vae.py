"""The latent path behind Stable Diffusion's VAE. benchmarks/latent_path.py measures it at length."""

from dataclasses import replace

import numpy as np
import pytest

from tests.sampling.mixtures import mixture

pytestmark = pytest.mark.vae
pytest.importorskip("diffusers")

from benchmarks.latent_path import CHECKPOINT, FAULTS, Case, StandIn, VaeCodec, after_corrections  # noqa: E402


@pytest.fixture(scope="module")
def codec():
    try:
        return VaeCodec()
    except OSError as error:
        pytest.skip(f"the VAE could not be downloaded: {error}")


@pytest.fixture(scope="module")
def case():
    return Case.mix(np.array(mixture("rocket", "chelsea", side=48)[1].layers), stops=0)


def test_the_vae_breaks_the_sum_and_finishing_gains_on_it(codec, case):
    decoded = codec.pictures(codec.encode(case.truth))
    assert case.measurement.sum_error(decoded, case.balance) > 0.02
    assert case.settled_psnr(decoded) > case.psnr(decoded) + 2


@pytest.mark.parametrize("mode", ["projection", "gradient"])
def test_correcting_on_the_way_beats_correcting_at_the_end(codec, case, mode):
    prior, config = (
        StandIn(codec, case, FAULTS["tinted"](case.truth)),
        replace(CHECKPOINT, steps=5, stride=1, mode=mode),
    )
    assert prior.sample(config) > prior.sample(replace(config, strength=0.0)) + 0.5


def test_the_tolerance_keeps_corrections_from_piling_up(codec, case):
    (kept,), (piled,) = (after_corrections(codec, case, replace(CHECKPOINT, tolerance=t), [6]) for t in (1.0, 0.0))
    assert kept > piled + 0.5
