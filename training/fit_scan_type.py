"""Fit the two small networks that tell negatives from positives, and write them among the bundled weights.

    python -m training.fit_scan_type PHOTOS [picture] [levels]

PHOTOS is the folder of training tars. On one core, `picture` takes thirteen minutes and `levels` one.
"""

import io
import sys
import tarfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.random import Generator
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval
from tqdm import tqdm

from dex_core.film.judge import WEIGHTS, evened, levels
from dex_core.networks.storage import save_weights
from dex_core.physics.arrays import Picture

from .scanned_film import exposure, scanned

_PHOTOS = 30_000
_THUMBNAIL = (128, 128)
_SIDES = [64] * 2000 + [96] * 650  # One for each step: small pictures teach more in the same time.


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend([nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)])

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(self.bn2(self.conv2(F.relu(self.bn1(self.conv1(features))))) + self.downsample(features))


class PictureJudge(nn.Module):
    """The first five blocks of ResNet-18, under its own names. The first two stay as they were pretrained."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, 256))
        self.verdict = nn.Linear(256, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        with torch.no_grad():
            early = self.layer1(F.max_pool2d(F.relu(self.bn1(self.conv1(pictures.permute(0, 3, 1, 2)))), 3, 2, 1))
        return self.verdict(self.layer3(self.layer2(early)).mean((2, 3)))

    def folded(self) -> dict[str, Tensor]:
        """The weights as `dex_core.film.judge` runs them, with each normalisation inside its convolution."""
        self.eval()
        layers = nn.ModuleDict({"stem": fuse_conv_bn_eval(self.conv1, self.bn1), "verdict": self.verdict})
        for index, block in enumerate(each for each in self.modules() if isinstance(each, Block)):
            layers[f"first{index}"] = fuse_conv_bn_eval(block.conv1, block.bn1)
            layers[f"second{index}"] = fuse_conv_bn_eval(block.conv2, block.bn2)
            if block.downsample:
                layers[f"shortcut{index}"] = fuse_conv_bn_eval(*block.downsample)
        return layers.state_dict()


def _thumbnails(folder: Path) -> Iterator[np.ndarray]:
    for path in sorted(folder.glob("*.tar")):
        with tarfile.open(path) as archive:
            for file in filter(None, map(archive.extractfile, archive)):
                photo = Image.open(io.BytesIO(file.read()))
                photo.draft("RGB", _THUMBNAIL)
                yield np.asarray(photo.convert("RGB").resize(_THUMBNAIL, Image.Resampling.BILINEAR))


def _examples(
    photos: np.ndarray, count: int, side: int, view: Callable[[Picture, bool], Picture], rng: Generator
) -> tuple[Tensor, Tensor]:
    """What `view` makes of random scans, and whether each is a negative."""
    negative, maybe_linear, grey = rng.random((3, count)) < [[0.5], [0.3], [0.55]]
    views = [
        view(scanned(exposure(photos, side, is_grey, rng), is_negative, linear, rng), linear)
        for is_negative, linear, is_grey in zip(negative, maybe_linear, grey, strict=True)
    ]
    return torch.from_numpy(np.stack(views)), torch.from_numpy(negative)


def _fit(network: nn.Module, batches: Iterator[tuple[Tensor, Tensor]], steps: int, rate: float) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), rate, (0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / 50, 1 - step / steps))
    progress, recent = tqdm(batches, total=steps, mininterval=30), 0.7
    for inputs, negative in progress:
        loss = F.binary_cross_entropy_with_logits(network(inputs)[:, 0], negative.float())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        recent += (loss.item() - recent) / 100
        progress.set_postfix(loss=recent, refresh=False)


def fit_picture(photos: np.ndarray, rng: Generator) -> dict[str, Tensor]:
    def batch(side: int) -> tuple[Tensor, Tensor]:
        pictures, negative = _examples(photos, 32, side, evened, rng)
        # With half of them inverted, no quirk of the simulation gives the answer away.
        pictures[::2], negative[::2] = -pictures[::2], ~negative[::2]
        return pictures, negative

    network = PictureJudge()
    network.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")), strict=False)
    _fit(network.to(memory_format=torch.channels_last), map(batch, _SIDES), len(_SIDES), 6e-3)  # type: ignore[call-overload]
    return network.folded()


def fit_levels(photos: np.ndarray, rng: Generator) -> dict[str, Tensor]:
    inputs, negative = _examples(photos, 45_000, 32, levels, rng)
    network = nn.Sequential(nn.Linear(inputs.shape[1], 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1))
    draws = torch.randint(len(inputs), (6000, 256))
    _fit(network, ((inputs[drawn], negative[drawn]) for drawn in draws), len(draws), 5e-3)
    return network.state_dict()


def main(folder: str, *parts: str) -> None:
    fitters = {"picture": fit_picture, "levels": fit_levels}
    photos = np.stack(list(islice(_thumbnails(Path(folder)), _PHOTOS)))
    for part in parts or fitters:
        torch.manual_seed(0)
        save_weights(fitters[part](photos, np.random.default_rng(0)), WEIGHTS, f"scan_type_{part}")


if __name__ == "__main__":
    main(*sys.argv[1:])
