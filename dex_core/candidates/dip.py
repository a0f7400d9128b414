"""Deep Image Prior: two untrained hourglasses, fitted until their light adds up to the scan.

Each finds one coherent picture easier to draw than a mixture (Gandelsman et al. 2019, "Double-DIP"). This is the
baseline that needs no training. Importing it imports torch.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import DexError
from ..physics.balance import mix
from ..physics.confidence import SHOULDER, VALID
from ..physics.density import Density
from ..physics.gains import balance_from_stops
from ..physics.measurement import Measurement
from ..progress import Progress
from ..resizing import size_with_area
from ..separation.result import SeparationResult
from .parts import result_from_parts

_WIDTHS = (12, 24, 32, 32)
_CODE_CHANNELS = 8
_AVERAGING = 0.02  # The result is a running mean of the outputs, which evens out the optimiser's jitter.


@dataclass(frozen=True)
class DipConfig:
    steps: int = 1000
    seed: int = 0
    side: int = 128
    """It works on as many pixels as a square of this side. The time grows with its square."""
    learning_rate: float = 0.005
    anchor: float = 0.3
    """The weight of the squared distance of each layer from the scan, without which they trade blotches freely."""
    exclusion: float = 0.1
    """The weight of the penalty on edges that both layers show."""

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise DexError(f"steps must be at least 1, not {self.steps}")


class Hourglass(nn.Module):
    """From a fixed random code to a picture in 0..1."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        inputs = (_CODE_CHANNELS, *_WIDTHS[:-1])
        self.down = nn.ModuleList(_block(i, o, stride=2) for i, o in zip(inputs, _WIDTHS, strict=True))
        outputs = (_WIDTHS[0], *_WIDTHS[:-1])
        self.skips = nn.ModuleList(nn.Conv2d(i, 4, 1) for i in inputs)
        self.up = nn.ModuleList(_block(i + 4, o) for i, o in zip(_WIDTHS, outputs, strict=True))
        self.head = nn.Conv2d(_WIDTHS[0], channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        skipped = []
        for down, skip in zip(self.down, self.skips, strict=True):
            skipped.append(skip(features))
            features = down(features)
        for up in reversed(self.up):
            features = functional.interpolate(features, scale_factor=2, mode="bilinear")
            features = up(torch.cat([features, skipped.pop()], 1))
        return self.head(features).sigmoid()


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2, True))


# ComfyUI runs nodes in inference mode.
@torch.inference_mode(False)
@torch.enable_grad()
def split_with_dip(
    density: Density,
    config: DipConfig | None = None,
    *,
    stops: float | None = None,
    device: str | torch.device = "cpu",
    progress: Progress = None,
) -> SeparationResult:
    config = config or DipConfig()
    size = size_with_area(density.picture.shape[:2], config.side**2, 2 ** len(_WIDTHS))
    measurement = Measurement.of(density, size)
    tone, weights = measurement.tone, balance_from_stops(stops or 0.0).weights

    with torch.random.fork_rng(devices=[]):  # Layers draw their first weights from the global generator.
        torch.default_generator.manual_seed(config.seed)
        networks = nn.ModuleList(Hourglass(measurement.total.shape[-1]) for _ in range(2))
    networks.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    random = torch.Generator().manual_seed(config.seed)
    codes = torch.rand(2, 1, *size, _CODE_CHANNELS, generator=random).to(device).movedim(-1, 2)
    measured = measurement.beside(codes)
    scan = tone.to_display(measured.total)
    optimizer = torch.optim.Adam(networks.parameters(), config.learning_rate, foreach=True)

    mean = torch.stack([scan, scan])
    for step in range(config.steps):
        layers = torch.cat([network(code) for network, code in zip(networks, codes, strict=True)]).movedim(1, -1)
        error = tone.to_display(mix(measured.lights(layers), weights)) - scan
        counts = (measured.mask == VALID) | ((measured.mask == SHOULDER) & (error < 0))
        loss = (error.abs() * counts).mean() + config.exclusion * exclusion_loss(layers)
        loss = loss + config.anchor * (layers - scan).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        mean = mean.lerp(layers.detach(), max(_AVERAGING, 1 / (step + 1)))
        if progress:
            progress(step + 1, config.steps)

    light_a, light_b = measurement.lights(mean.cpu().numpy())
    parts = weights[0] * light_a, weights[1] * light_b
    result = result_from_parts(parts, measurement, stops, "dip", f"dip_i{config.steps}")
    return replace(result, diagnostics=result.diagnostics | {"seed": config.seed})


def exclusion_loss(layers: Tensor, scales: int = 3) -> Tensor:
    """How much the edges of two pictures, 2xHxWxC, coincide, however dim either is (after Zhang et al. 2018)."""
    planes = layers.movedim(-1, 1)
    overlaps = []
    for _ in range(scales):
        for axis in (2, 3):
            edges = planes.diff(dim=axis).abs().mean(1)
            edges = (edges / (4 * edges.mean((1, 2), keepdim=True) + 1e-6)).tanh()
            overlaps.append(((edges[0] * edges[1]).square().mean() + 1e-12).sqrt())
        planes = functional.avg_pool2d(planes, 2)
    return torch.stack(overlaps).mean()
