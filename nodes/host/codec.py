"""A VAE of ComfyUI as dex_core's codec."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch

from ...dex_core.errors import DexError
from .runtime import stop_if_cancelled


class VaeCodec:
    """Pictures come back on `device`, so that the projection runs there. Latents are in the VAE's scale."""

    def __init__(self, vae: Any, model: Any, name: str) -> None:
        wanted = model.get_model_object("latent_format").latent_channels
        if vae.latent_channels != wanted:
            raise DexError(f"{name}: has {vae.latent_channels} latent channels, but the model has {wanted}")
        self._vae, self._device = vae, model.load_device
        self._decoder = _Decoder(vae.first_stage_model)
        self.stride = int(vae.spacial_compression_encode())
        """Pixels for each latent cell."""
        self.is_pixels = self.stride == 1

    def encode(self, pictures: torch.Tensor) -> torch.Tensor:
        # One at a time, because a video VAE reads a batch as the frames of one clip.
        return self._each(self._vae.encode, pictures)

    def decode(self, latents: torch.Tensor) -> torch.Tensor:
        return _still(self._each(self._vae.decode, latents))

    def decode_with_pullback(self, latents: torch.Tensor) -> tuple[torch.Tensor, Callable[[torch.Tensor], Any]]:
        vae = self._vae
        with torch.inference_mode(False), torch.enable_grad():
            leaf = latents.to(vae.device, vae.vae_dtype, copy=True).requires_grad_()
            decoded = torch.func.functional_call(self._decoder, self._weights, leaf)
            pictures = _still(vae.process_output(decoded.float()).movedim(1, -1))

        def pull_back(gradient: torch.Tensor) -> torch.Tensor:
            stop_if_cancelled()
            with torch.inference_mode(False):
                return torch.autograd.grad(pictures, leaf, gradient.to(pictures, copy=True))[0].float()

        return pictures.detach().to(self._device), pull_back

    @cached_property
    def _weights(self) -> dict[str, torch.Tensor]:
        """Copies, since ComfyUI's own are inference tensors, and may leave the device before the backward pass.

        Never copy the modules: under dynamic VRAM they hold native handles, which a copy frees when it is collected.
        """
        device, dtype = self._vae.device, self._vae.vae_dtype
        return {
            name: tensor.detach().to(device, dtype if tensor.is_floating_point() else tensor.dtype, copy=True)
            for name, tensor in (*self._decoder.named_parameters(), *self._decoder.named_buffers())
        }

    def _each(self, convert: Callable[[torch.Tensor], torch.Tensor], batch: torch.Tensor) -> torch.Tensor:
        rows = []
        for row in batch.split(1):
            stop_if_cancelled()
            rows.append(convert(row))
        return torch.cat(rows).to(self._device, torch.float32)


class _Decoder(torch.nn.Module):
    def __init__(self, autoencoder: Any) -> None:
        super().__init__()
        self.autoencoder = autoencoder

    def forward(self, latents: torch.Tensor) -> torch.Tensor:
        return torch.cat([self.autoencoder.decode(row) for row in latents.split(1)])


def _still(pictures: torch.Tensor) -> torch.Tensor:
    """A video VAE returns clips of one frame, and some VAEs add alpha."""
    return (pictures[:, 0] if pictures.ndim == 5 else pictures)[..., :3]
