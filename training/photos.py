"""The training photos: a pool on the device, which a stream from the tars keeps fresh."""

import io
import math
import queue
import random
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from dex_core.networks.sharing import grey_of

STORED_SIDE = 352
Arrival = tuple[Tensor, Tensor]
"""NxSxSx3 uint8 photos, each squashed to a square, and the logarithm of each one's width over its height."""


class Album:
    """New photos replace the oldest. Nothing here moves in memory, so a recorded CUDA graph sees them."""

    def __init__(self, room: int, device: torch.device) -> None:
        self.photos = torch.zeros(room, 3, STORED_SIDE, STORED_SIDE, dtype=torch.uint8, device=device)
        self.aspects, self.thumbnails = torch.zeros(room, device=device), torch.zeros(room, 18, device=device)
        self.count = torch.zeros((), dtype=torch.long, device=device)
        self.added = 0

    def add(self, photos: Tensor, aspects: Tensor) -> None:
        room, device = len(self.photos), self.photos.device
        photos = photos.to(device).permute(0, 3, 1, 2)
        rows = torch.arange(self.added, self.added + len(photos), device=device) % room
        self.photos[rows], self.aspects[rows] = photos, aspects.to(device)
        small = F.adaptive_avg_pool2d(photos[..., ::4, ::4] / 255, (3, 2))
        self.thumbnails[rows] = (small + 1.5 * (small - grey_of(small))).flatten(1)
        self.added += len(photos)
        self.count.fill_(min(self.added, room))

    def pairs(self, count: int) -> tuple[Tensor, Tensor]:
        """2xB photos and aspects. Two frames of one roll are often alike, and now and then show the same scene."""
        draws = torch.rand(49, count, device=self.count.device)
        first, *rest = (draws * self.count).long().clamp(max=self.count - 1)
        others = torch.stack(rest, 1)
        distance = (self.thumbnails[others] - self.thumbnails[first, None]).square().sum(-1)
        distance = torch.where(others == first[:, None], torch.inf, distance)
        alike = others.gather(1, distance.argmin(1, keepdim=True))[:, 0]
        draw = torch.rand_like(draws[0])
        chosen = torch.stack([first, torch.where(draw < 0.02, first, torch.where(draw < 0.2, alike, others[:, 0]))])
        return self.photos[chosen], self.aspects[chosen]


def _decoded(jpeg: bytes) -> tuple[np.ndarray, float]:
    photo = Image.open(io.BytesIO(jpeg)).convert("RGB")
    squashed = photo.resize((STORED_SIDE, STORED_SIDE), Image.Resampling.LANCZOS)
    return np.asarray(squashed), math.log(photo.width / photo.height)


def stream_photos(folder: Path, chunk: int) -> queue.Queue[Arrival]:
    """Goes through the tars in `folder` for ever, the least read first, so that more may be moved there meanwhile."""
    arrivals: queue.Queue[Arrival] = queue.Queue(2)

    def read() -> None:
        reads: dict[Path, float] = {}
        with ThreadPoolExecutor() as pool:
            while True:
                reads = {path: reads.get(path, random.random()) for path in folder.glob("*.tar")}
                if not reads:
                    time.sleep(0.5)
                    continue
                path = min(reads, key=reads.__getitem__)
                reads[path] += 1
                with tarfile.open(path) as archive:
                    files = [file.read() for member in archive if (file := archive.extractfile(member))]
                shuffled = iter(random.sample(files, len(files)))
                while some := list(islice(shuffled, chunk)):
                    photos, aspects = zip(*pool.map(_decoded, some), strict=True)
                    arrivals.put((torch.from_numpy(np.stack(photos)), torch.tensor(aspects)))

    threading.Thread(target=read, daemon=True).start()
    return arrivals
