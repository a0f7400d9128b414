"""A frame to try the pack on.

`double_exposure.jpg` is two of scikit-image's sample photos, added in linear light half a stop apart: the astronaut
Eileen Collins (NASA, public domain) and a cup of coffee (Rachel Michetti, CC0). `tests/make_example.py` makes it.
"""

from pathlib import Path

EXAMPLE_SCAN = Path(__file__).with_name("double_exposure.jpg")
