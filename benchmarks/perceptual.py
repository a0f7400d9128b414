"""LPIPS (Zhang et al. 2018): the lpips package's VGG heads, on the same ImageNet weights as served by timm."""

from importlib.resources import files

import numpy as np
import torch

from dex_core.physics.arrays import Picture

_BACKBONE = "vgg16.tv_in1k"
_TAPS = (3, 8, 15, 22, 29)  # The last ReLU of each of VGG's five blocks.
_TRUTHS_KEPT = 2


class Lpips:
    """`Lpips()(picture, truth)`; lower is better. Downloads the backbone on first use, into the Hub's cache."""

    def __init__(self, device: str = "cpu") -> None:
        import timm

        backbone = timm.create_model(_BACKBONE, pretrained=True)
        self._layers = backbone.get_submodule("features")[: _TAPS[-1] + 1].eval().to(device)  # type: ignore[index]
        self._layers.to(memory_format=torch.channels_last)
        config = timm.data.resolve_model_data_config(backbone)
        self._mean, self._std = (torch.tensor(config[key], device=device)[:, None, None] for key in ("mean", "std"))
        with (files("lpips") / "weights/v0.1/vgg.pth").open("rb") as stream:
            heads = torch.load(stream, map_location=device, weights_only=True)
        self._heads = [heads[f"lin{index}.model.1.weight"] for index in range(len(_TAPS))]
        self._truths: dict[bytes, list[torch.Tensor]] = {}

    @torch.inference_mode()
    def __call__(self, picture: Picture, truth: Picture) -> float:
        # Every method is scored against the same two photos in a row, so their features are kept.
        key = truth.tobytes()
        if key not in self._truths:
            if len(self._truths) == _TRUTHS_KEPT:
                del self._truths[next(iter(self._truths))]
            self._truths[key] = self._features(truth)
        taps = zip(self._heads, self._features(picture), self._truths[key], strict=True)
        return sum(float((head * (seen - true).square()).sum(1).mean()) for head, seen, true in taps)

    def _features(self, picture: Picture) -> list[torch.Tensor]:
        pixels = torch.from_numpy(np.array(picture, np.float32)).to(self._mean.device).permute(2, 0, 1)
        activation = ((pixels - self._mean) / self._std)[None].contiguous(memory_format=torch.channels_last)
        features = []
        for index, layer in enumerate(self._layers):
            activation = layer(activation)
            if index in _TAPS:
                features.append(torch.nn.functional.normalize(activation, dim=1, eps=1e-10))
        return features
