"""One real ComfyUI on loopback for the whole test session, started from COMFYUI_PATH."""

import os
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

from headless.comfy_client import ComfyClient

PACK = Path(__file__).parents[2]
TOY_NODES = Path(__file__).with_name("toy_nodes")
STARTUP_SECONDS = 600


@dataclass(frozen=True)
class Host(ComfyClient):
    base: Path
    """Holds input/, output/, temp/, models/ and the server's log."""

    @property
    def log(self):
        return (self.base / "server.log").read_text(errors="replace")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until_ready(host, server):
    deadline = time.monotonic() + STARTUP_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return host.get("/system_stats")
        except requests.ConnectionError:
            time.sleep(0.5)
    pytest.fail(f"ComfyUI did not start:\n{host.log}")


@pytest.fixture(scope="session")
def comfyui_path():
    if not os.environ.get("COMFYUI_PATH"):
        pytest.skip("set COMFYUI_PATH to a ComfyUI checkout to run the host tests")
    return Path(os.environ["COMFYUI_PATH"]).expanduser().resolve()


@pytest.fixture(scope="session")
def host(comfyui_path, tmp_path_factory):
    base = tmp_path_factory.mktemp("comfyui")
    for folder in ("custom_nodes", "input", "models/checkpoints", "models/vae"):
        (base / folder).mkdir(parents=True)
    (base / "custom_nodes/dex").symlink_to(PACK, target_is_directory=True)
    (base / "custom_nodes/toy_nodes").symlink_to(TOY_NODES, target_is_directory=True)
    port = free_port()
    command = [sys.executable, "main.py", "--cpu", "--listen", "127.0.0.1", "--port", str(port)]
    command += ["--disable-api-nodes", "--disable-auto-launch", "--preview-method", "latent2rgb"]
    command += ["--base-directory", str(base), "--database-url", "sqlite:///:memory:"]
    with (base / "server.log").open("w") as log:
        server = subprocess.Popen(command, cwd=comfyui_path, stdout=log, stderr=subprocess.STDOUT)
    try:
        host = Host(f"http://127.0.0.1:{port}", base)
        wait_until_ready(host, server)
        yield host
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="session")
def random_checkpoint(host):
    """The name of a checkpoint with random weights, which the stock loader takes for SD 1.5."""
    name = "random.safetensors"
    host.run({"save": {"class_type": "ToySaveCheckpoint", "inputs": {"name": name}}})
    yield name
    (host.base / "models/checkpoints" / name).unlink()  # 300 MB, and pytest keeps its last folders.
