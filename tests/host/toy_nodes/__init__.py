"""A node pack for the tests alone: small random-weight models of each kind that ComfyUI runs."""

import copy
import sys
from pathlib import Path
from types import SimpleNamespace

import comfy.cldm.cldm
import comfy.controlnet
import comfy.ldm.flux.model
import comfy.ldm.wan.vae
import comfy.model_management
import comfy.sd
import folder_paths
import torch
import torch.nn.functional as F

sys.path.append(str(Path(__file__).resolve().parents[3]))
from benchmarks import random_models as random
from dex_core.physics.balance import Balance
from dex_core.physics.confidence import confidence_mask
from dex_core.physics.density import Density, Window
from dex_core.separation.frame import Frame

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
    "SDXL": UNET | {"num_classes": "sequential", "adm_in_channels": WIDTH + 6 * 256, "model_channels": 64},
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


@node("DEX_DENSITY", "DEX_CONFIDENCE", "DEX_GAINS", "IMAGE", "IMAGE", path="STRING", fixed="BOOLEAN")
def ToyFrame(path, fixed):
    """A scan and two start images, exactly as the test saved them."""
    saved = torch.load(path)
    density = Density(saved["scan"].numpy(), Window(0, 0, *saved["scan"].shape[:2]))
    frame = Frame(density, density, density, look=None)
    return frame, confidence_mask(density), SimpleNamespace(balance=Balance(), fixed=fixed), *saved["starts"].split(1)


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


@node("LATENT", a="LATENT", b="LATENT")
def ToyBatch(a, b):
    """The stock LatentBatch would give both rows the same noise."""
    return ({"samples": torch.cat([a["samples"], b["samples"]])},)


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


@node("MODEL", model="MODEL")
def ToyCalm(model):
    """Makes x0 a flat colour between black and white: dull, but a picture, as a trained model's is."""
    scale = model.get_model_object("latent_format")

    def flatten(step):
        x0 = scale.process_out(step["denoised"])
        return scale.process_in(x0.mean((-2, -1), keepdim=True).tanh().expand_as(x0))

    calm = model.clone()
    calm.set_model_sampler_post_cfg_function(flatten)
    return (calm,)


@node("MODEL", model="MODEL", seed="INT")
def ToyKnowsTheNoise(model, seed):
    """Takes away exactly the noise that was added at the start, and has no opinion of its own."""
    mix = model.get_model_object("model_sampling").noise_scaling

    def predict(step):
        x, sigma = step["input"], step["sigma"][0]
        noise = torch.randn(x.shape, generator=torch.Generator().manual_seed(seed))
        return [(x - mix(sigma, noise, 0 * x)) / mix(sigma, 0 * x, torch.ones_like(x))] * 2

    knowing = model.clone()
    knowing.set_model_sampler_pre_cfg_function(predict)
    return (knowing,)


class NoFloat64(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if getattr(result, "dtype", None) == torch.float64:
            raise TypeError(f"{function} made float64")
        return result


@node("MODEL", model="MODEL")
def ToyNoFloat64(model):
    """Refuses float64 while sampling, as Apple's GPUs do."""

    def sample(inner, *args, **kwargs):
        with NoFloat64():
            return inner(*args, **kwargs)

    strict = model.clone()
    strict.add_wrapper("sampler_sample", sample)
    return (strict,)


@node("VAE", vae="VAE")
def ToyCrowdedDevice(vae):
    """Each decode pushes every other model out, as on a GPU that cannot hold both."""
    crowded = copy.copy(vae)

    def decode(latent):
        comfy.model_management.unload_all_models()
        return vae.decode(latent)

    crowded.decode = decode
    return (crowded,)


class NativeHandle:
    """Like those of dynamic VRAM: whichever copy is collected first frees the memory of all."""

    def __deepcopy__(self, memo):
        raise RuntimeError("a native handle was copied")


@node("VAE", channels="INT")
def ToyDynamicVram(channels):
    """Leaves on the modules what ComfyUI's dynamic loader does, and the weights in the file's precision."""
    vae = random.random_taesd(channels)
    vae.first_stage_model.dynamic_vbars = {"device": NativeHandle()}
    for module in vae.first_stage_model.modules():
        if hasattr(module, "comfy_cast_weights"):
            module.half()
            module.comfy_cast_weights, module._v = True, (NativeHandle(), 0, 0)
    return (vae,)


@node(path="STRING")
def ToyLanguageModel(path):
    """Saves the names of the models that ComfyUI manages, while one of transformers' runs and after."""
    from transformers import GPT2Config, GPT2Model

    def managed():
        return [type(patcher.model).__name__ for patcher in comfy.model_management.loaded_models()]

    on_compute_device = next(
        module for name, module in sys.modules.items() if name.endswith(".nodes.host.language_model")
    ).on_compute_device
    network = GPT2Model(GPT2Config(n_layer=1, n_embd=8, n_head=1, vocab_size=8))
    with on_compute_device(network):
        network(torch.tensor([[1, 2]]))
        during = managed()
    torch.save((during, managed()), path)
    return ()


@node(density="DEX_DENSITY", path="STRING")
def ToyManagedModels(density, path):
    """Saves the names of the models that ComfyUI manages, before and after "Unload models"."""
    before = [type(patcher.model).__name__ for patcher in comfy.model_management.loaded_models()]
    comfy.model_management.unload_all_models()
    torch.save((before, len(comfy.model_management.loaded_models())), path)
    return ()


@node(name="STRING")
def ToySaveCheckpoint(name):
    random.save_random_checkpoint(Path(folder_paths.get_folder_paths("checkpoints")[0]) / name)
    return ()


@node(value="*", path="STRING")
def ToySave(value, path):
    """A LATENT, an IMAGE or a split, exactly."""
    if hasattr(value, "result"):
        result = value.result
        guessed = None if result.guessed is None else torch.tensor(result.guessed)
        value = {"stops": result.balance.stops, "guessed": guessed, "method": result.method, **result.diagnostics}
        value["second_exposure_found"] = result.second_exposure_found
    torch.save(value["samples"] if isinstance(value, dict) and "samples" in value else value, path)
    return ()


NODE_CLASS_MAPPINGS["ToySave"].VALIDATE_INPUTS = staticmethod(lambda input_types: True)
