import numpy as np
import pytest
from skimage import data


@pytest.fixture(scope="session")
def photo():
    """8 bits, with odd and unequal sides."""
    return np.ascontiguousarray(data.astronaut()[20:315:5, 100:435:5])


@pytest.fixture(scope="session")
def deep(photo):
    """16 bits, all of them used."""
    return photo.astype(np.uint16) * 256 + np.random.default_rng(0).integers(0, 256, photo.shape, np.uint16)
