import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dex_core.networks.loading import Networks, bundled, read_router, read_separator, save_separator
from dex_core.networks.separator import LARGE, Givens, Separator
from dex_core.networks.storage import save_weights
from dex_core.physics.colour import srgb_to_linear
from tests.make_example import example_photos
from training.batches import Plan, batch_of, first_looked, handed_on
from training.dice import Dice
from training.film import RandomResponse, jpeg
from training.loss import split_loss
from training.mixtures import expose
from training.photos import STORED_SIDE, Album
from training.strokes import paint_hints, where_plain
from training.trainer import Trainer
from training.views import random_views

PHOTOS = torch.stack([(torch.from_numpy(p[::2, ::2]) * 255).byte().permute(2, 0, 1) for p in example_photos()])


def album():
    made = Album(2, torch.device("cpu"))
    made.add(torch.nn.functional.interpolate(PHOTOS, STORED_SIDE).movedim(1, -1), torch.zeros(2))
    return made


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
    lights = torch.full((256, 2, 64, 64), 0.2)
    lights[:, 0, :, :32] = torch.rand(256, 64, 32)
    lights[:, 1, :, 32:] = torch.rand(256, 64, 32)
    hints = paint_hints(where_plain(lights), torch.ones(256, 1, 1, 1, dtype=torch.bool), 64, 8)
    right = hints[:, 0, :, :32].sum() + hints[:, 1, :, 32:].sum()
    assert 0.8 < right / hints.sum() < 1
    assert paint_hints(where_plain(lights), torch.zeros(256, 1, 1, 1, dtype=torch.bool), 64, 8).sum() == 0


@pytest.mark.parametrize("ordered", [False, True])
def test_the_loss_minds_the_order_only_when_asked(ordered):
    torch.manual_seed(1)
    mixture = expose(*random_views(*album().pairs(4), 64, 0.8), 0)
    split, _ = bundled().separator(mixture.scan, Givens.first(mixture.scan))
    other_order = mixture._replace(**{name: getattr(mixture, name).flip(1) for name in ("photos", "lights", "covers")})
    losses = (split_loss(split, each, torch.full((4,), ordered))[0] for each in (mixture, other_order))
    assert torch.allclose(*losses) != ordered


@settings(max_examples=5)
@given(st.integers(0, 2**31))
def test_an_answer_is_handed_on_in_the_order_of_its_truth(seed):
    torch.manual_seed(seed)
    plan, photos = Plan.of(32, 16), album()
    last = first_looked(*photos.pairs(plan.later), plan)
    mixture, givens = batch_of(*photos.pairs(plan.first + plan.judged), last, torch.tensor(0.5), plan)
    swapped = Dice(mixture.scan).chance(0.5)
    true_share = mixture.lights[:, 0] / (mixture.lights.sum(1) + 1e-12)
    new = handed_on(mixture, givens.hints, torch.where(swapped, 1 - true_share, true_share), swapped, plan)
    assert torch.allclose(new.share * new.mixture.lights.sum(1), new.mixture.lights[:, 0], atol=1e-5)
    assert not (new.mixture.single + new.mixture.negative).any()


def trainer_of(separator):
    trainer = Trainer(separator, read_router(), album(), [Plan.of(32, 4)])
    trainer.set_pace({"trunk": 0.1, "body": 1, "heads": 1}, 0.5)
    return trainer


def test_a_resumed_run_has_the_same_weights_and_moments(tmp_path):
    def after_a_step(trainer):
        for network in (trainer.separator, trainer.router):
            for parameter in network.parameters():
                parameter.grad = torch.ones_like(parameter)
        for optimizer in trainer.optimizers["heads"]:
            optimizer.step()
        return torch.cat([parameter.flatten() for parameter in trainer.separator.mender.parameters()])

    first, second = trainer_of(read_separator()), trainer_of(read_separator())
    first.step()
    assert not torch.equal(first.separator.body.head.weight, second.separator.body.head.weight)
    first.save(tmp_path)
    second.resume(tmp_path / "checkpoint.pt")
    assert torch.equal(after_a_step(first), after_a_step(second))


def test_the_large_separator_saves_and_opens_at_its_own_width(tmp_path):
    save_separator(Separator(LARGE), tmp_path)
    save_weights(read_router().state_dict(), tmp_path, "router")
    separator, picture = Networks(tmp_path).separator, PHOTOS[:1, :, :32, :48] / 255
    assert separator.width == LARGE
    assert separator(picture, Givens.first(picture))[0].share.shape == picture.shape
