"""Runs a command of this project in its own environment, `.venv`, which it first makes or brings up to date.

python tools/run.py dex separate --example -o out
python tools/run.py pytest
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin")


def install(extra: str) -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.txt"))
    installed = ENVIRONMENT / f"installed{extra}.txt"
    if installed.exists() and installed.read_bytes() == wanted:
        return
    venv.create(ENVIRONMENT, with_pip=True, symlinks=sys.platform != "win32")
    if subprocess.call([PROGRAMS / "python", "-m", "pip", "install", "--editable", f".{extra}"], cwd=ROOT):
        sys.exit("could not install the project: see pip's message above")
    installed.write_bytes(wanted)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    program, *arguments = sys.argv[1:]
    install("" if program == "dex" else "[test]")
    sys.exit(subprocess.call([PROGRAMS / program, *arguments]))
