"""What went wrong, in one line on standard error."""

import sys
from pathlib import Path

from ..errors import DexError


def blame(scan: Path, error: Exception) -> str:
    if isinstance(error, DexError):
        cause = str(error).removeprefix(f"{scan}: ")
    elif isinstance(error, OSError) and error.strerror:
        cause = error.strerror.lower()
    else:
        cause = " ".join([f"could not be separated: {type(error).__name__}", *str(error).split()])
    return f"{scan}: {cause}"


def complain(message: str) -> None:
    print(f"dex: {message}", file=sys.stderr)
