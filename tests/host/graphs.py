"""The shipped graphs, and what running them leaves behind."""

import asyncio
import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dex_core.files.read import read_scan
from dex_core.files.write import write_picture
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from tests.make_example import example_frame

WORKFLOWS = Path(__file__).parents[2] / "workflows"
SAVED_WORKFLOWS = Path(__file__).with_name("saved_workflows")
"""The templates of 74b4ac6, as users have stored them. Never renew these."""
TEMPLATES = sorted(file.stem for file in WORKFLOWS.glob("*.json"))


def shipped(name, **changes):
    """A workflow's API form. Each keyword names a class of node, and gives inputs to change on the first of them."""
    graph = json.loads((WORKFLOWS / "api" / f"{name}.json").read_bytes())
    for kind, inputs in changes.items():
        graph[id_of(graph, kind)]["inputs"] |= inputs
    return graph


def id_of(graph, kind):
    return next(key for key, node in graph.items() if node["class_type"] == kind)


def put(host, name, picture):
    write_picture(host.base / "input" / name, np.float32(picture), overwrite=True)
    return name


def small_frame():
    """The example with odd sides, so that a wrong size or a transposition shows."""
    return example_frame()[40:402:2, :502:2]


def as_negative(frame):
    """Colour film with its orange mask."""
    return linear_to_srgb(np.float32([0.8, 0.45, 0.25]) * (1 + 60 * srgb_to_linear(frame)) ** -0.6)


def saved_path(host, file):
    return host.base / file["type"] / file["subfolder"] / file["filename"]


@dataclass
class Run:
    layers: list
    report: dict
    shown: dict
    """By class of node."""
    cached: set


def run(host, graph):
    job = host.queue(graph)
    shown = {graph[key]["class_type"]: value for key, value in host.outputs(job).items()}
    cached = dict(host.wait(job)["status"]["messages"])["execution_cached"]["nodes"]
    saved = shown["DexSaveLayers"]
    files = [saved_path(host, file) for file in saved["images"] + saved["files"] if file["type"] == "output"]
    layers = [read_scan(file).pixels for file in files[:2]]
    return Run(layers, json.loads(files[-1].read_bytes()), shown, {graph[key]["class_type"] for key in cached})


def listen(host, graph, cancel_at=None):
    """The progress values and previews that an editor would get, and the event that ended the job."""
    aiohttp = pytest.importorskip("aiohttp")

    async def session():
        progress, previews = [], []
        async with aiohttp.ClientSession() as client, client.ws_connect(f"{host.url}/ws?clientId=listener") as events:
            host.queue(graph, "listener")
            async for message in events:
                if isinstance(message.data, bytes):
                    previews.append(Image.open(io.BytesIO(message.data[8:])))
                    continue
                event = json.loads(message.data)
                if event["type"] == "progress":
                    progress.append((event["data"]["value"], event["data"]["max"]))
                    if len(progress) == cancel_at:
                        host.post("/interrupt")
                if event["type"] in ("execution_success", "execution_error", "execution_interrupted"):
                    return progress, previews, event["type"]

    return asyncio.run(asyncio.wait_for(session(), 300))
