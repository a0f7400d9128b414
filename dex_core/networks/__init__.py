"""The bundled networks, and how they are used. Importing any module here imports torch."""

from pathlib import Path

WEIGHTS = Path(__file__).parent / "weights"
