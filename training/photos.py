"""The training photos, and random views of them."""

import io
import math
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional as F

from dex_core.networks.sharing import smooth

from .dice import Dice

SIDE = 256
FIRST_HELD_OUT = "08000.jpg"


def _decode(jpeg: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB").resize((SIDE, SIDE), Image.Resampling.LANCZOS))


def load_photos(folder: Path) -> tuple[Tensor, Tensor]:
    """The training and the held-out photos of every tar in `folder`, each Nx3x256x256 uint8."""
    files: dict[str, bytes] = {}
    for path in sorted(folder.glob("*.tar")):
        with tarfile.open(path) as archive:
            files |= {member.name: file.read() for member in archive if (file := archive.extractfile(member))}
    names = sorted(files)
    with ThreadPoolExecutor() as pool:
        photos = torch.from_numpy(np.stack(list(pool.map(_decode, map(files.get, names))))).permute(0, 3, 1, 2)
    training = sum(name < FIRST_HELD_OUT for name in names)
    return photos[:training], photos[training:]


def load_squares(folder: Path, side: int, positions: tuple[float, ...] = (0.5,)) -> Tensor:
    """Squares of each JPEG in `folder` that is large enough, Nx3xSxS uint8. Positions 0 and 1 are its two ends."""
    photos = (Image.open(path).convert("RGB") for path in sorted(folder.glob("*.jpg")))
    squares = [
        np.asarray(ImageOps.fit(photo, (side, side), Image.Resampling.LANCZOS, centering=(position, position)))
        for photo in photos
        if min(photo.size) >= side
        for position in positions
    ]
    return torch.from_numpy(np.stack(squares)).permute(0, 3, 1, 2)


def random_views(photos: Tensor, size: tuple[int, int], turn_chance: float) -> Tensor:
    """Cropped, mirrored, tilted, and shrunk to `size`.

    The photos' own JPEG traces let a network count and tell apart the layers, which a real frame does not allow.
    They survive any resampling short of halving, so a run should end on views of half the originals' size.
    """
    dice = Dice(photos)
    extent = (dice.between(0.85, 1.1) * dice.log_between(0.88, 1.14, 2)).clamp(max=1).flatten(1)
    centre = (1 - extent) * dice.between(-1, 1, 2).flatten(1)
    quarter_turns = dice.chance(turn_chance) * dice.between(1, 4).floor()
    angle = (dice.chance(0.4) * dice.between(-0.12, 0.12) + quarter_turns * math.pi / 2).flatten()
    mirror = dice.sign().flatten()
    rotation = torch.stack([angle.cos() * mirror, -angle.sin(), angle.sin() * mirror, angle.cos()], 1).view(-1, 2, 2)
    matrix = torch.cat([extent[..., None] * rotation, centre[..., None]], 2)
    rows, columns = (torch.linspace(1 / side - 1, 1 - 1 / side, side, device=photos.device) for side in size)
    across, down, shift = matrix[:, None, None].unbind(-1)
    grid = across * columns[:, None] + down * rows[:, None, None] + shift
    against_aliasing = min(1, max(0, 0.7 * (photos.shape[-1] / max(size) - 1)))
    pictures = torch.lerp(photos / 255, smooth(photos / 255), against_aliasing)
    return F.grid_sample(pictures, grid, "bicubic", "reflection", align_corners=False).clamp(0, 1)


def random_pairs(photos: Tensor, count: int, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Now and then the second frame is turned, or is another view of the same scene."""
    first, second = torch.randint(len(photos), (2, count), device=photos.device)
    second = torch.where(Dice(first).chance(0.04).flatten(), first, second)
    return random_views(photos[first], size, 0.03), random_views(photos[second], size, 0.15)
