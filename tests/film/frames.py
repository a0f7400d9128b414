"""Frames with a known answer, from scikit-image's public-domain and CC0 photos."""

from functools import cache

import numpy as np
from PIL import Image, ImageOps
from skimage import data

from benchmarks.cases import mixed
from dex_core.film.profiles import load_profile
from dex_core.physics.colour import linear_to_srgb, luminance, srgb_to_linear

SIZE = (160, 240)


@cache
def photo(name, size=SIZE):
    image = Image.fromarray(getattr(data, name)()).convert("RGB")
    return np.float32(ImageOps.fit(image, size[::-1], Image.Resampling.LANCZOS)) / 255


def double(first="astronaut", second="rocket", size=SIZE, stops=0.0):
    return mixed((photo(first, size), photo(second, size)), stops)


def grey(picture):
    return linear_to_srgb(luminance(srgb_to_linear(picture)))


def developed(picture, film):
    """The transmittance of `film`, exposed to `picture`. Black is unexposed."""
    curves = load_profile(film).curves
    light = srgb_to_linear(picture if len(curves) == 3 else grey(picture))
    densities = [curve.density(np.log10(light[..., index] + 1e-6) + 1.9) for index, curve in enumerate(curves)]
    return np.float32(10 ** -np.stack(densities, axis=-1))


def framed(picture, colour, top, left, bottom, right):
    height, width, channels = picture.shape
    scan = np.full((top + height + bottom, left + width + right, channels), colour, np.float32)
    scan[top : top + height, left : left + width] = picture
    return scan


def film_strip(film):
    """A 35 mm negative as transmittance, with holes and bits of its neighbours. The frame is at [37:197, 60:300]."""
    exposure = framed(double(), 0, 37, 60, 37, 60)
    exposure[37:197, :47], exposure[37:197, 313:] = photo("coffee")[:, -47:], photo("chelsea")[:, :47]
    strip = developed(exposure, film)
    holes = np.arange(strip.shape[1]) % 31.7 < 13
    strip[13:32, holes] = strip[-32:-13, holes] = 1
    return strip
