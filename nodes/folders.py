"""File names as the editor shows them, kept inside ComfyUI's own folders."""

from collections.abc import Collection
from pathlib import Path

import folder_paths

from ..dex_core.errors import DexError

_MASK_EDITOR_PREFIX = "clipspace-"


def input_names(suffixes: Collection[str]) -> list[str]:
    files = Path(folder_paths.get_input_directory()).glob("*")
    names = (file.name for file in files if file.suffix.lower() in suffixes and file.is_file())
    return sorted(name for name in names if not name.startswith(_MASK_EDITOR_PREFIX))


def input_file(name: str) -> Path:
    """`name` lies in the input folder, unless it ends in ` [output]` or ` [temp]`."""
    relative, annotated_folder = folder_paths.annotated_filepath(name)
    folder = Path(annotated_folder or folder_paths.get_input_directory()).resolve()
    # ComfyUI 0.3 checks nothing here. The name is judged before the disk is asked, since a network path would connect.
    if not (folder / relative).is_relative_to(folder) or not (folder / relative).resolve().is_relative_to(folder):
        raise DexError(f"{name}: lies outside ComfyUI's folders; copy the file into the input folder")
    if not (folder / relative).is_file():
        raise DexError(f"{name}: no such file in ComfyUI's {folder.name} folder")
    return folder / relative


def fingerprint(file: Path) -> tuple[int, int, int]:
    """Changes with the file, without reading what may be gigabytes. A copy may keep its source's mtime: hence ctime."""
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def next_output(prefix: str, size: tuple[int, int]) -> tuple[Path, str, str]:
    """The folder, its name within the output folder, and a numbered stem that no file there has yet."""
    folder, name, counter, subfolder, _ = folder_paths.get_save_image_path(
        prefix, folder_paths.get_output_directory(), *size[::-1]
    )
    return Path(folder), subfolder, f"{name}_{counter:05}"
