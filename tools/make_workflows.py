"""Renews workflows/ and workflows/api/ from the recipes, with the nodes' present defaults.

    python -m tools.make_workflows http://127.0.0.1:8188

Needs a running ComfyUI with the pack, and Chromium: the editor itself writes both forms.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from .browser import chromium, open_editor
from .workflow_recipes import RECIPES

WORKFLOWS = Path(__file__).parents[1] / "workflows"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    draw = Path(__file__).with_name("draw_workflow.js").read_text().rstrip(";\n")
    with chromium() as browser:
        page = open_editor(browser, parser.parse_args().url)
        for name, recipe in RECIPES.items():
            drawn = page.evaluate(draw, asdict(recipe))
            # Without an id or a viewpoint, the editor opens each as a new graph and fits it to the window.
            workflow = drawn["workflow"] | {"extra": {}}
            del workflow["id"]
            for folder, graph in ((WORKFLOWS, workflow), (WORKFLOWS / "api", drawn["output"])):
                (folder / f"{name}.json").write_text(json.dumps(graph, indent=1) + "\n")


if __name__ == "__main__":
    main()
