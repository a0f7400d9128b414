"""Libraries that are imported only when a file needs them, since not every install can have them."""

from importlib import import_module
from types import ModuleType

from ..errors import DexError

_PACKAGES = {"tifftools": "tifftools", "pyvips": "pyvips pyvips-binary", "rawpy": "rawpy", "pillow_heif": "pillow-heif"}


def require(module: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except (ImportError, OSError) as error:  # OSError: the binding is there, but not its compiled library.
        raise DexError(f"{purpose} needs a library that is missing: pip install {_PACKAGES[module]}") from error
