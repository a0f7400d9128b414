"""The bundled networks as models that ComfyUI manages and samples, and the picture size that each model likes."""

from functools import cache
from typing import Any

import comfy.latent_formats
import comfy.model_base
import comfy.model_management
import comfy.model_patcher
import comfy.model_sampling
import comfy.sd
import comfy.supported_models
import comfy.supported_models_base
import torch

from ...dex_core.errors import DexError
from ...dex_core.networks.chains import SIGMA_MAX, SIGMA_MIN, denoise
from ...dex_core.networks.loading import Networks
from ...dex_core.networks.separator import Separator

_WORKING_BYTES = 2**30
"""What the router needs on two megapixels."""


def networks() -> Networks:
    """The bundled networks on the compute device. ComfyUI makes room for them, and may unload them after the node."""
    patcher = _managed_networks()
    # Whole, since only ComfyUI's own layers can fetch their weights as they run.
    comfy.model_management.load_models_gpu([patcher], _WORKING_BYTES, force_full_load=True)
    return patcher.model


@cache
def _managed_networks() -> Any:
    return _managed(Networks())


def _managed(model: torch.nn.Module) -> Any:
    devices = comfy.model_management.get_torch_device(), comfy.model_management.unet_offload_device()
    return comfy.model_patcher.ModelPatcher(model, *devices)


def as_model(separator: Separator) -> Any:
    """It works on pixels in -1..1."""
    config = comfy.supported_models_base.BASE({"disable_unet_model_creation": True})
    config.latent_format = comfy.latent_formats.ChromaRadiance()  # Three channels, unscaled.
    config.sampling_settings = {"sigma_min": SIGMA_MIN, "sigma_max": SIGMA_MAX}
    model = comfy.model_base.BaseModel(config)
    model.model_sampling = _PlainSampling(config)
    model.diffusion_model = _Denoiser(separator)
    return _managed(model)


def as_conditioning(condition: torch.Tensor) -> list[Any]:
    """A 1xKxHxW picture. The host passes it through as it would K tokens of text."""
    return [[condition, {}]]


def pixel_vae() -> Any:
    return comfy.sd.VAE(sd={"pixel_space_vae": torch.tensor(1.0)}, dtype=torch.float32)


def native_area(model: Any) -> int | None:
    """About how many pixels the model was trained on. ComfyUI does not record that, so it goes by the family.

    None for the bundled prior, whose size depends on the scan.
    """
    if isinstance(model.model.diffusion_model, _Denoiser):
        return None
    config = model.model.model_config
    if isinstance(config, comfy.supported_models.SD15 | comfy.supported_models.SD20):
        is_sd2_768 = isinstance(config, comfy.supported_models.SD20) and model.model.model_type.name == "V_PREDICTION"
        return 768**2 if is_sd2_768 else 512**2
    return 1024**2


class _PlainSampling(comfy.model_sampling.ModelSamplingContinuousEDM, comfy.model_sampling.IMG_TO_IMG):
    """The prior scales its own input and returns x0, so the host is left nothing to convert."""

    def noise_scaling(self, sigma: Any, noise: Any, start: Any, max_denoise: bool = False) -> Any:
        # At full denoise the host adds noise in place of a missing picture, but our chains always start from one.
        return super().noise_scaling(sigma, noise, start)


class _Denoiser(torch.nn.Module):
    dtype = torch.float32

    def __init__(self, separator: Separator) -> None:
        super().__init__()
        self.separator = separator

    def forward(self, noisy: torch.Tensor, timestep: torch.Tensor, context: torch.Tensor, **_: Any) -> Any:
        if context.ndim != 4:
            raise DexError("the bundled prior takes no text: connect the positive_a and positive_b of its own node")
        prompt = torch.nn.functional.interpolate(context, noisy.shape[2:], mode="bilinear")
        sigma = float((4 * timestep[0]).exp())  # The host's timestep is ln(sigma) / 4.
        return denoise(self.separator, noisy, sigma, prompt)
