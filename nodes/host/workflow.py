"""The running workflow, from an output node's `hidden` inputs."""

import json
from typing import Any

from comfy.cli_args import args


def workflow_as_png_text(hidden: Any) -> dict[str, str]:
    """What lets the editor open a PNG as the workflow that made it."""
    entries = {} if args.disable_metadata else {"prompt": hidden.prompt, **(hidden.extra_pnginfo or {})}
    return {keyword: json.dumps(value) for keyword, value in entries.items()}


def widget_values(hidden: Any) -> dict[str, object]:
    """By `Node.widget`, where a node goes by its type or its title. Of several, the first counts."""
    return {
        f"{name}.{widget}": value
        for node in reversed(hidden.prompt.values())
        for name in (node.get("_meta", {}).get("title"), node["class_type"])
        for widget, value in node["inputs"].items()
        if name and not isinstance(value, list)  # A list is a link.
    }
