import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("dex", derandomize=True, deadline=None, database=None)
settings.load_profile("dex")


@pytest.fixture(scope="session")
def data_folder():
    """Real scans, format samples and film curves, which are too large or not ours to ship."""
    if not os.environ.get("DEX_DATA"):
        pytest.skip("set DEX_DATA to a folder of sample data to run this")
    return Path(os.environ["DEX_DATA"])
