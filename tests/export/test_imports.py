import subprocess
import sys
from pathlib import Path


def test_the_headless_client_shares_the_records_and_still_needs_only_requests():
    check = "import sys, headless.separate_folder; sys.exit(bool({'numpy', 'PIL', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], cwd=Path(__file__).parents[2]).returncode == 0
