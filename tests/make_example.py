"""Makes the bundled example again: python -m tests.make_example"""

import numpy as np
from PIL import Image, ImageOps
from skimage import data

from benchmarks.cases import mixed
from dex_core.examples import EXAMPLE_SCAN, KNOWN_PHOTO
from dex_core.files.write import write_picture

SIDE = 512
STOPS_APART = 0.5


def example_photos():
    """The two true photos, the stronger exposure first."""
    photos = (Image.fromarray(photo) for photo in (data.astronaut(), data.coffee()))
    return [np.float32(ImageOps.fit(photo, (SIDE, SIDE), Image.Resampling.LANCZOS)) / 255 for photo in photos]


def example_frame():
    return mixed(example_photos(), STOPS_APART)


def known_photo():
    turned = Image.fromarray(data.coffee()).rotate(1.5, Image.Resampling.BICUBIC)
    return np.float32(turned.crop((92, 6, 522, 394))) / 255


if __name__ == "__main__":
    write_picture(EXAMPLE_SCAN, example_frame(), overwrite=True)
    write_picture(KNOWN_PHOTO, known_photo(), overwrite=True)
