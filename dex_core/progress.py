"""How long work reports, and is cancelled."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], None] | None
"""Called with the steps done and their total. It may raise, to stop the work."""
