"""A prompt for each chain, written by a vision-language model. transformers is imported only when one is loaded."""

import re
from collections.abc import Callable

from .errors import DexError
from .files.samples import to_pillow
from .physics.arrays import Picture
from .physics.density import Density

MODELS = (
    "HuggingFaceTB/SmolVLM-500M-Instruct",
    "HuggingFaceTB/SmolVLM-256M-Instruct",
    "HuggingFaceTB/SmolVLM-Instruct",
)
"""Apache-2.0, on the Hugging Face Hub. The first is the default."""

Ask = Callable[[Picture, str], str]
"""(picture, question) -> answer."""

_QUESTION = "Describe this photo in one short sentence."
_PREAMBLE = re.compile(
    r"^(in )?(the|this) (image|photo|picture),? "
    r"(is of|is|shows|depicts|features|(i|we) can see|there (is|are)) ",
    re.IGNORECASE,
)


class VisionLanguageModel:
    """An `Ask`. `name` is a Hub name or a folder. It loads safetensors only, and runs none of the model's own code."""

    def __init__(self, name: str = MODELS[0], for_cpu: bool = True, check: Callable[[], None] = lambda: None) -> None:
        try:
            from transformers import AutoModelForImageTextToText, AutoProcessor
        except ImportError as error:
            raise DexError("describing scenes needs transformers 4.46 or later: pip install -U transformers") from error
        try:
            self._processor = AutoProcessor.from_pretrained(name, trust_remote_code=False)
            model = AutoModelForImageTextToText.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise DexError(f"{name}: cannot load this model: {str(error).splitlines()[0]}") from error
        self.network = model.float() if for_cpu else model
        """Starts on the CPU, and runs wherever its owner moves it."""
        self.network.register_forward_pre_hook(lambda *_: check())

    def __call__(self, picture: Picture, question: str) -> str:
        content = [{"type": "image"}, {"type": "text", "text": question}]
        chat = self._processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        images = [to_pillow(picture).convert("RGB")]
        # Tiles would cost 17 times as much, and a working-size picture has no detail to fill them.
        inputs = self._processor(text=chat, images=images, do_image_splitting=False, return_tensors="pt")
        inputs = inputs.to(self.network.device, self.network.dtype)
        tokens = self.network.generate(**inputs, max_new_tokens=40, do_sample=False)
        return str(self._processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True))


def describe_scene(density: Density, layer: Picture, ask: Ask) -> str:
    """A prompt for the photograph that `layer`, from a first split of `density`, roughly shows."""
    answer = ask(layer, _QUESTION)  # Shown the scan as well, a small model puts the stronger scene into both prompts.
    medium = "black and white photograph" if density.picture.shape[-1] == 1 else "photograph"
    return ", ".join(filter(None, [as_prompt(answer), medium]))


def as_prompt(answer: str) -> str:
    """The first sentence, without its preamble, and without the brackets that text encoders read as emphasis."""
    sentence = re.split(r"[.\n](?:\s|$)|\n", answer.strip())[0]
    return re.sub(r"[()\[\]{}]", "", _PREAMBLE.sub("", sentence)).strip()
