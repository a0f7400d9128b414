"""Queues graphs on a running ComfyUI and fetches what they saved."""

import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

import requests

Graph = dict[str, dict[str, Any]]
"""A workflow in API form."""


class GraphError(RuntimeError):
    """ComfyUI refused a graph, or did not finish it. The first line gives the cause."""


@dataclass(frozen=True)
class ComfyClient:
    url: str

    def get(self, path: str, **query: str) -> requests.Response:
        response = requests.get(self.url + path, params=query, timeout=120)
        response.raise_for_status()
        return response

    def post(self, path: str, **request: Any) -> requests.Response:
        return requests.post(self.url + path, timeout=120, **request)

    def upload(self, file: Path, subfolder: str = "") -> str:
        """Returns the name under which nodes find the file."""
        response = self.post(
            "/upload/image", files={"image": (file.name, file.read_bytes())}, data={"subfolder": subfolder}
        )
        response.raise_for_status()
        return str(PurePosixPath(subfolder, response.json()["name"]))

    def has_input(self, name: str, content: bytes) -> bool:
        response = requests.get(self.url + "/view", params={"filename": name, "type": "input"}, timeout=120)
        return response.ok and response.content == content

    def queue(self, graph: Graph, client_id: str = "dex") -> str:
        response = self.post("/prompt", json={"prompt": graph, "client_id": client_id})
        if not response.ok or response.json()["node_errors"]:
            raise GraphError(response.text)
        return str(response.json()["prompt_id"])

    def wait(self, job: str, timeout: float = 600) -> dict[str, Any]:
        """The job's entry in the history, however it ended."""
        deadline = time.monotonic() + timeout
        polls = count()
        while time.monotonic() < deadline:
            # The queue is asked first, as a job leaves it for the history; and seldom, as it holds every graph whole.
            has_left = next(polls) % 10 == 0 and not self._is_queued(job)
            if history := self.get(f"/history/{job}").json():
                return dict(history[job])
            if has_left:
                raise GraphError("ComfyUI no longer has this job: it was cleared, or the server was restarted")
            time.sleep(0.1)
        raise TimeoutError(f"ComfyUI did not finish within {timeout:g} s")

    def _is_queued(self, job: str) -> bool:
        queue = self.get("/queue").json()
        return any(entry[1] == job for entry in queue["queue_running"] + queue["queue_pending"])

    def run(self, graph: Graph, timeout: float = 600) -> dict[str, Any]:
        return self.outputs(self.queue(graph), timeout)

    def outputs(self, job: str, timeout: float = 600) -> dict[str, Any]:
        """What each node showed, by the node's id, once the job has succeeded."""
        entry = self.wait(job, timeout)
        event, details = entry["status"]["messages"][-1]
        if event != "execution_success":
            message = details.get("exception_message", "interrupted")
            raise GraphError(f"{details['node_type']}: {message.strip()}\n" + "".join(details.get("traceback", [])))
        return dict(entry["outputs"])

    def download(self, saved: dict[str, str]) -> bytes:
        """`saved` is one of a node's outputs, such as `outputs[node]["images"][0]`."""
        return self.get("/view", **saved).content
