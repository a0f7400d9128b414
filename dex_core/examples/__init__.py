"""A frame to try the pack on.

`double_exposure.jpg` is two of scikit-image's sample photos, added in linear light half a stop apart: the astronaut
Eileen Collins (NASA, public domain) and a cup of coffee (Rachel Michetti, CC0). `known_photo.jpg` is the
coffee alone, smaller, shifted and turned a little, as a second scan of it would be. `tests/make_example.py` makes both.
"""

from pathlib import Path

EXAMPLE_SCAN = Path(__file__).with_name("double_exposure.jpg")
KNOWN_PHOTO = Path(__file__).with_name("known_photo.jpg")
