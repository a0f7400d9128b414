import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dex_core.errors import DexError
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear
from dex_core.physics.density import Density, Window
from dex_core.prompts import VisionLanguageModel, as_prompt, describe_scene
from dex_core.resizing import resize

SMALL_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.mark.parametrize(
    ("answer", "prompt"),
    [
        (" The image is a close-up of a cat's face.", "a close-up of a cat's face"),
        ("In this image we can see a cup. There is also a", "a cup"),
        ("The image shows a 3.5 m wall (brick)\nand more", "a 3.5 m wall brick"),
        ("", ""),
    ],
)
def test_an_answer_becomes_a_prompt(answer, prompt):
    assert as_prompt(answer) == prompt


@given(st.text("ab ().[]{}\n"))
def test_a_prompt_is_one_line_without_emphasis(answer):
    assert not set(as_prompt(answer)) & set("()[]{}\n")


@pytest.mark.parametrize(("channels", "ending"), [(3, "photograph"), (1, "black and white photograph")])
def test_the_model_sees_the_layer_and_the_scan_names_the_medium(channels, ending):
    positive = np.full((40, 60, channels), 0.5, np.float32)
    layer = np.full((16, 24, channels), 0.25, np.float32)
    seen = []

    def ask(picture, question):
        seen.append(picture)
        return "A dog."

    assert describe_scene(Density(positive, Window(0, 0, 40, 60)), layer, ask) == f"A dog, {ending}"
    np.testing.assert_allclose(seen, [layer])


def test_importing_loads_no_model_library():
    check = "import sys, dex_core.prompts; sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], cwd=Path(__file__).parents[2]).returncode == 0


def test_a_folder_without_a_model_is_named(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(DexError, match="cannot load this model") as error:
        VisionLanguageModel(str(tmp_path))
    assert "\n" not in str(error.value)


@pytest.mark.vlm
def test_the_real_model_names_each_scene_through_the_others_ghost():
    pytest.importorskip("transformers")
    data = pytest.importorskip("skimage.data")
    cat, cup = (srgb_to_linear(resize(photo() / np.float32(255), (256, 256))) for photo in (data.chelsea, data.coffee))
    density = Density(linear_to_srgb((cat + cup) / 2), Window(0, 0, 256, 256))
    ask = VisionLanguageModel(SMALL_MODEL)
    first, second = (
        describe_scene(density, linear_to_srgb(0.75 * own + 0.25 * other), ask)
        for own, other in ((cat, cup), (cup, cat))
    )
    assert ("cat" in first, "cup" in first) == (True, False)
    assert ("cat" in second, "cup" in second) == (False, True)
