"""The separator's last stage. It sees both layers as pictures, and moves what is in the wrong one."""

import torch
from torch import Tensor, nn

from .sharing import bands, exposed, grey_of, smooth
from .unet import UNet

_OCTAVES = 4
_WIDTHS = (32, 48, 64)


class Mender(nn.Module):
    """Untrained, it leaves a first look as it is, and averages a later look with the last one."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = nn.Conv2d(features, _WIDTHS[0], 1)
        self.body = UNet(15, 1 + 2 * _OCTAVES, _WIDTHS, down=(1, 1, 1), up=(1, 1, 1))
        nn.init.zeros_(self.body.head.weight)

    def forward(self, features: Tensor, light: Tensor, part: Tensor, last_part: Tensor, seen: Tensor) -> Tensor:
        """Layer a's `part` of the `light`, mended. `last_part` counts where `seen` is 1."""
        new, last = (torch.cat([exposed(a), exposed(light - a)], 1).detach() for a in (part, last_part))
        greys = torch.cat([grey_of(layer) for layer in new.split(3, 1)], 1)
        planes = [4 * new - 2, 16 * (greys - smooth(greys)), 8 * seen * (last - new), seen.expand_as(new[:, :1])]
        keep, *moves = self.body(torch.cat(planes, 1), self.features(features)).split(1, 1)

        part = torch.lerp(part, last_part, seen * keep.sigmoid())
        # Whole octaves move, so a clear sky needs no exact cancelling of the other photo.
        octaves = zip(bands(part, _OCTAVES), bands(light, _OCTAVES), moves[::2], moves[1::2], strict=True)
        for of_a, of_both, to_b, to_a in octaves:
            part = part - to_b.tanh() * of_a + to_a.tanh() * (of_both - of_a)
        held = torch.minimum(part.clamp(min=0), light)
        # A pixel outside the range still learns which way to go.
        return held + 0.1 * (part - part.detach()) * (held != part) if part.requires_grad else held
