"""Libraries that are imported only when a file needs them, since not every install can have them."""

import logging
from importlib import import_module
from types import ModuleType

from ..errors import DexError

_PACKAGES = {"tifftools": "tifftools", "pyvips": "pyvips pyvips-binary", "rawpy": "rawpy", "pillow_heif": "pillow-heif"}

# libvips logs every thread pool and every quirk that it reads past. What does harm, it raises.
if not (_vips_log := logging.getLogger("pyvips")).level:
    _vips_log.setLevel(logging.ERROR)


def require(module: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except (ImportError, OSError) as error:  # OSError: the binding is there, but not its compiled library.
        raise DexError(f"{purpose} needs a library that is missing: pip install {_PACKAGES[module]}") from error
