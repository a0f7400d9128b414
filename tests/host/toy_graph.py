"""Builds graphs around the dual sampler from the nodes in toy_nodes/, and reads their tensors back exactly."""

import torch

from dex_core.physics.colour import linear_to_srgb, srgb_to_linear

SCHEDULE = {"seed": 7, "steps": 4, "cfg": 3.0, "sampler_name": "euler", "scheduler": "normal", "denoise": 0.8}
SETTINGS = {"runs": 1, "combine": "average", "preset": "default", "mode": "projection", "stride": 0, "resolution": 64}
LAYER_A, LAYER_B, GAINS, SPLIT, LATENT_A, LATENT_B = range(6)


def socket(link, index):
    return [link[0], index]


def smooth_pictures(seed, size, channels=3):
    """Two gentle gradients, which the block VAE holds well."""
    corners = torch.rand(2, channels, 2, 2, generator=torch.Generator().manual_seed(seed))
    return 0.25 + 0.5 * torch.nn.functional.interpolate(corners, size, mode="bilinear").movedim(1, -1).contiguous()


class Graph:
    def __init__(self, host, folder):
        self.host, self.folder, self.nodes = host, folder, {}

    def add(self, class_type, **inputs):
        """Returns the link to the node's first output."""
        name = str(len(self.nodes))
        self.nodes[name] = {"class_type": class_type, "inputs": inputs}
        return [name, 0]

    def run(self, *links):
        paths = [self.folder / f"{len(self.nodes)}_{index}.pt" for index in range(len(links))]
        for link, path in zip(links, paths, strict=True):
            self.add("ToySave", value=link, path=str(path))
        self.host.run(self.nodes)
        return [torch.load(path) for path in paths]


class ToyGraph(Graph):
    """A frame, a model, a VAE and three prompts. `inputs` holds the dual sampler's sockets, and may be changed."""

    def __init__(self, host, folder, family="SD15", vae="block", size=(64, 64), channels=3, fixed=False):
        super().__init__(host, folder)
        self.scan = linear_to_srgb(srgb_to_linear(smooth_pictures(0, size, channels)).mean(0))
        self.starts = smooth_pictures(1, size)
        torch.save({"scan": self.scan, "starts": self.starts}, folder / "frame.pt")
        frame = self.add("ToyFrame", path=str(folder / "frame.pt"), fixed=fixed)
        names = ("density", "confidence", "gains", "start_a", "start_b")
        self.inputs = {name: socket(frame, index) for index, name in enumerate(names)}
        self.inputs["model"] = self.add("ToyModel", family=family)
        self.inputs["vae"] = self.add("ToyVAE", kind=vae, channels=4 if family.startswith("SD") else 16)
        for seed, name in enumerate(("positive_a", "positive_b", "negative")):
            self.inputs[name] = self.add("ToyPrompt", seeds=str(seed), tokens=4)

    def dual(self, **changes):
        inputs = SCHEDULE | SETTINGS | self.inputs | changes
        return self.add("DualKSamplerProjected", **{name: value for name, value in inputs.items() if value is not None})

    def stock_chain(self, row, **changes):
        """A KSampler with one chain's prompts, start and noise."""
        start = self.add("LatentFromBatch", samples=self._start_latents(), batch_index=row, length=1)
        negative = self.inputs.get("negative_b" if row else "negative", self.inputs["negative"])
        return self._stock(self.inputs["positive_" + "ab"[row]], negative, start, changes)

    def stock_batch(self, **changes):
        """A KSampler with both chains as its batch."""
        both = self.add("ToyPrompt", seeds="0 1", tokens=4)
        return self._stock(both, self.inputs["negative"], self._start_latents(), changes)

    def _stock(self, positive, negative, start, changes):
        sockets = {"model": self.inputs["model"], "positive": positive, "negative": negative, "latent_image": start}
        return self.add("KSampler", **sockets | SCHEDULE | changes)

    def _start_latents(self):
        a, b = (self.add("VAEEncode", pixels=self.inputs[f"start_{side}"], vae=self.inputs["vae"]) for side in "ab")
        return self.add("ToyBatch", a=a, b=b)
