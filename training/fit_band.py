"""Fit the two small networks that find a frame's gap or edge: one judges each line, and one each band.

    python -m training.fit_band PHOTOS

PHOTOS is the folder of training tars. Takes about a quarter of an hour on one core.
"""

import argparse
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional as F

from benchmarks.cases import as_file, mix, partly_covered
from dex_core.files.samples import quantise
from dex_core.networks import WEIGHTS
from dex_core.networks.edge_judge import EdgeJudge
from dex_core.networks.storage import save_weights
from dex_core.physics.arrays import Picture
from dex_core.physics.colour import luminance
from dex_core.physics.tone import SRGB, ToneCurve
from dex_core.separation.band_signs import WEIGHTS_FILE, Mask, possible_bands
from dex_core.separation.straight_lines import upright_lines

from .photos import load_photos
from .weighing import fit_weights

_FRAMES_FOR_LINES, _FRAMES_FOR_BANDS = 11000, 4000
_STEPS, _BATCH = 8000, 48
_WIDTH = 8


def _has_border(photo: np.ndarray) -> bool:
    return min(side.std() for side in (photo[:3], photo[-3:], photo[:, :3], photo[:, -3:])) < 2.5


def _frames(photos: list[np.ndarray], band_chance: float, rng: Generator) -> Iterator[tuple[Picture, Mask]]:
    """Ever new scans, each with its singly exposed part."""
    while True:
        first, second = (np.float32(1 / 255) * photos[index] for index in rng.choice(len(photos), 2, replace=False))
        band = np.zeros(first.shape[:2], bool)
        if rng.random() < band_chance:
            second, band = partly_covered(second, rng)
        tone = SRGB if rng.random() < 0.6 else ToneCurve(rng.uniform(1, 1.5), rng.uniform(0, 6))
        light = mix((first, second), rng.uniform(-1.5, 2.2), tone)
        shown = tone.to_display(luminance(light) if rng.random() < 0.2 else light)
        if rng.random() < 0.3:
            shown += rng.uniform(0, 0.012) * rng.standard_normal(shown.shape, np.float32)
        yield as_file(shown, "JPEG" if rng.random() < 0.3 else "BMP").pixels, band


def _strips(scan: Picture, band: Mask, rng: Generator) -> Iterator[tuple[np.ndarray, bool]]:
    """Every true edge, and of the many other lines mostly the clear ones."""
    for axis, direction in product((0, 1), (1, -1)):
        upright, inside = scan.swapaxes(0, axis)[:, ::direction], band.swapaxes(0, axis)[:, ::direction]
        for line in upright_lines(upright):
            rows, ends = np.arange(len(inside)), line.ends.clip(3, inside.shape[1] - 5)
            true = bool(inside[rows, ends - 3].mean() > 0.8 and inside[rows, ends + 4].mean() < 0.2)
            if true or rng.random() < (line.agreement / 0.45) ** 3:
                yield quantise(line.strip, np.uint8) * np.ones(3, np.uint8), true


def _fit_judge(strips: torch.Tensor, answers: torch.Tensor) -> EdgeJudge:
    torch.manual_seed(0)
    judge = EdgeJudge()
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.006, _STEPS, pct_start=0.1)
    for batch in torch.randint(len(strips), (_STEPS, _BATCH)):
        varied = (strips[batch][..., torch.randperm(3)] / 255) ** (0.6 * torch.rand(_BATCH, 1, 1, 1) - 0.3).exp()
        odds = judge(varied.flip(1) if torch.rand(()) < 0.5 else varied)
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(odds, answers[batch]).backward()
        optimiser.step()
        schedule.step()
    return judge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    rng = np.random.default_rng(0)
    # A photo's own border would be a true band under a false label.
    every_photo = load_photos(parser.parse_args().photos)[0].permute(0, 2, 3, 1).numpy()
    photos = [photo for photo in every_photo if not _has_border(photo)]

    frames = islice(_frames(photos, 0.85, rng), _FRAMES_FOR_LINES)
    strips, answers = zip(*(example for frame in frames for example in _strips(*frame, rng)), strict=True)
    judge = _fit_judge(torch.from_numpy(np.stack(strips)), torch.tensor(answers).float())
    save_weights(judge.state_dict(), WEIGHTS, "edge_judge")

    bands = [
        (signs, (mask & band).sum() / (mask | band).sum() > 0.7)
        for scan, band in islice(_frames(photos, 0.6, rng), _FRAMES_FOR_BANDS)
        for mask, signs in possible_bands(scan)
    ]
    fit_weights(np.stack([signs for signs, _ in bands]), np.array([true for _, true in bands]), _WIDTH, WEIGHTS_FILE)


if __name__ == "__main__":
    main()
