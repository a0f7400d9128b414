import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dex_core.networks import load_splitter
from dex_core.physics.colour import srgb_to_linear
from tests.make_example import example_photos
from training.dice import Dice
from training.film import RandomResponse, jpeg
from training.mixtures import expose
from training.photos import random_pairs
from training.pretrained import perceptual_stages
from training.split_loss import split_loss
from training.strokes import paint_hints
from training.trainer import Trainer

PHOTOS = torch.stack([(torch.from_numpy(p[::2, ::2]) * 255).byte().permute(2, 0, 1) for p in example_photos()])


@settings(max_examples=20)
@given(st.integers(0, 2**31))
def test_every_simulated_response_rises_and_inverts(seed):
    torch.manual_seed(seed)
    shown = torch.linspace(0.02, 1, 50).expand(16, 3, 1, 50)
    dice = Dice(shown)
    curved = dice.chance(0.8)
    response = RandomResponse(dice, curved, dice.chance(0.3))
    light = response.to_light(shown)
    assert (light.diff() > 0).all()
    assert torch.allclose(response.to_display(light), shown, atol=2e-3)
    assert torch.allclose(light * ~curved, srgb_to_linear(shown) * ~curved, atol=1e-4)


def test_simulated_jpeg_loses_more_when_coarser():
    photos = PHOTOS / 255
    errors = [
        (jpeg(photos, torch.full((2, 1, 1, 1), step), torch.tensor(False)) - photos).abs().mean()
        for step in (1e-4, 0.1, 0.5)
    ]
    assert errors[0] < 1e-4 < errors[1] < errors[2] < 0.03


def test_hints_mostly_fall_on_their_own_photo():
    torch.manual_seed(0)
    lights = torch.full((32, 2, 64, 64), 0.2)
    lights[:, 0, :, :32] = torch.rand(32, 64, 32)
    lights[:, 1, :, 32:] = torch.rand(32, 64, 32)
    hints = paint_hints(lights, torch.ones(32, 1, 1, 1, dtype=torch.bool))
    right = hints[:, 0, :, :32].sum() + hints[:, 1, :, 32:].sum()
    assert 0.8 < right / hints.sum() < 1
    assert paint_hints(lights, torch.zeros(32, 1, 1, 1, dtype=torch.bool)).sum() == 0


@pytest.mark.parametrize("hinted", [False, True])
def test_the_loss_minds_the_order_only_with_hints(hinted):
    torch.manual_seed(1)
    mixture = expose(*random_pairs(PHOTOS, 4, (64, 64)), torch.tensor(float(hinted)))
    split = load_splitter()(mixture.scan, mixture.hints, mixture.additive, mixture.stops)
    other_order = mixture._replace(**{name: getattr(mixture, name).flip(1) for name in ("photos", "lights", "present")})
    assert torch.isclose(split_loss(split, mixture)[0], split_loss(split, other_order)[0]) != hinted


def test_a_resumed_run_takes_the_same_step(tmp_path):
    def trainer():
        torch.manual_seed(0)
        made = Trainer(perceptual_stages(), torch.device("cpu"), trunk_pace=0.1, compiled=False)
        made.set_pace(1.0, 0.5)
        return made

    def after_a_step(run):
        torch.manual_seed(1)
        run.step(PHOTOS, 1, (128, 128))
        return [network.body.head.weight.clone() for network in run.networks.values()]

    first, second = trainer(), trainer()
    before = after_a_step(first)
    first.save(tmp_path)
    second.resume(tmp_path / "checkpoint.pt")
    for old, continued, resumed in zip(before, after_a_step(first), after_a_step(second), strict=True):
        assert not torch.equal(old, continued)
        assert torch.allclose(continued, resumed, atol=1e-6)
