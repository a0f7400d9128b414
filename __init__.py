"""The entry point that ComfyUI looks for in a custom-node folder."""

from typing import Any

WEB_DIRECTORY = "./web"


def comfy_entrypoint() -> Any:
    # Imported here, so that tools can import this folder without ComfyUI.
    from .nodes.extension import DexExtension

    return DexExtension()
