"""A node pack for the tests alone: small random-weight models of each kind that ComfyUI runs."""

import sys
from pathlib import Path

import comfy.cldm.cldm
import comfy.controlnet
import comfy.ldm.wan.vae
import comfy.sd
import folder_paths
import safetensors.torch
import torch
import torch.nn.functional as F

sys.path.append(str(Path(__file__).resolve().parents[3]))
from benchmarks import random_models as random

WIDTH = 32
UNET = random.SHALLOW_UNET | {"model_channels": WIDTH, "context_dim": WIDTH}
FLUX = {
    "in_channels": 16, "out_channels": 16, "vec_in_dim": WIDTH, "context_in_dim": WIDTH, "hidden_size": WIDTH,
    "mlp_ratio": 2.0, "num_heads": 2, "depth": 1, "depth_single_blocks": 1, "axes_dim": [4, 6, 6], "theta": 10_000,
    "patch_size": 2, "qkv_bias": True, "guidance_embed": True,
}  # fmt: skip
if "txt_ids_dims" in comfy.ldm.flux.model.FluxParams.__annotations__:
    FLUX["txt_ids_dims"] = []
FAMILIES = {
    "SD15": UNET,
    "SDXL": UNET | {"num_classes": "sequential", "adm_in_channels": WIDTH + 6 * 256, "num_head_channels": 8},
    "Flux": FLUX,
    "WAN21_T2V": {"dim": 48, "ffn_dim": 48, "text_dim": WIDTH, "num_heads": 2, "num_layers": 1},
}
NODE_CLASS_MAPPINGS = {}


def node(*outputs, **inputs):
    def register(function):
        NODE_CLASS_MAPPINGS[function.__name__] = type(
            function.__name__,
            (),
            {
                "INPUT_TYPES": staticmethod(lambda: {"required": {name: (kind,) for name, kind in inputs.items()}}),
                "RETURN_TYPES": outputs,
                "OUTPUT_NODE": not outputs,
                "FUNCTION": "run",
                "run": staticmethod(function),
            },
        )

    return register


class BlockCodec(torch.nn.Module):
    """An autoencoder that needs no training: one colour for each 8x8 block. Of a clip, it keeps the first frame."""

    def __init__(self, channels, video):
        super().__init__()
        self.channels, self.video = channels, video
        self.gain = torch.nn.Parameter(torch.tensor(2.0))

    def encode(self, pixels):
        blocks = F.avg_pool2d(pixels[:, :, 0] if self.video else pixels, 8) * self.gain
        latent = F.pad(blocks, (0, 0, 0, 0, 0, self.channels - 3))
        return latent[:, :, None] if self.video else latent

    def decode(self, latent):
        pixels = F.interpolate((latent[:, :, 0] if self.video else latent)[:, :3] / self.gain, scale_factor=8)
        return pixels[:, :, None] if self.video else pixels


@node("MODEL", family=list(FAMILIES))
def ToyModel(family):
    return (random.random_model(family, FAMILIES[family]),)


@node("VAE", kind=["block", "block_video", "taesd", "wan"], channels="INT")
def ToyVAE(kind, channels):
    if kind == "wan":
        shape = {"dim": 96, "z_dim": 16, "attn_scales": [], "temperal_downsample": [False, True, True]}
        return (comfy.sd.VAE(sd=random.randomised(comfy.ldm.wan.vae.WanVAE(**shape)).state_dict()),)
    vae = random.random_taesd(channels)
    if kind != "taesd":
        vae.first_stage_model = BlockCodec(channels, video=kind == "block_video")
        vae.patcher = type(vae.patcher)(vae.first_stage_model, vae.device, vae.device)
    if kind == "block_video":
        vae.latent_dim = 3
    return (vae,)


@node("CONDITIONING", seeds="STRING", tokens="INT")
def ToyPrompt(seeds, tokens):
    """One row of the batch for each seed."""
    generators = [torch.Generator().manual_seed(int(seed)) for seed in seeds.split()]
    rows = torch.stack([torch.randn(tokens, WIDTH, generator=generator) for generator in generators])
    return ([[rows, {"pooled_output": rows[:, 0]}]],)


@node("CONTROL_NET")
def ToyControlNet():
    shape = {key: value for key, value in UNET.items() if key != "out_channels"}
    network = random.randomised(comfy.cldm.cldm.ControlNet(**shape, hint_channels=3, num_heads=8), seed=1)
    return (comfy.controlnet.ControlNet(network, load_device=torch.device("cpu")),)


@node("MODEL", model="MODEL")
def ToyLora(model):
    name = "diffusion_model.middle_block.1.transformer_blocks.0.attn2.to_v"
    up, down = torch.randn(2, WIDTH, 4, generator=torch.Generator().manual_seed(2))
    lora = {f"{name}.lora_up.weight": up, f"{name}.lora_down.weight": down.T}
    return (comfy.sd.load_lora_for_models(model, None, lora, 0.2, 0)[0],)


@node(name="STRING")
def ToySaveCheckpoint(name):
    random.save_random_checkpoint(Path(folder_paths.get_folder_paths("checkpoints")[0]) / name)
    return ()


@node(value="*", path="STRING")
def ToySaveTensor(value, path):
    """A LATENT or an IMAGE, exactly."""
    tensor = value["samples"] if isinstance(value, dict) else value
    safetensors.torch.save_file({"value": tensor.contiguous()}, path)
    return ()


NODE_CLASS_MAPPINGS["ToySaveTensor"].VALIDATE_INPUTS = staticmethod(lambda input_types: True)
