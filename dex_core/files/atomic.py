"""Files that appear whole or not at all."""

import filecmp
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import DexError


@contextmanager
def written_together(paths: Sequence[Path], overwrite: bool) -> Iterator[list[Path]]:
    """Yields a draft to fill for each path, and moves them all into place once every one is written.

    Without `overwrite`, a file that is already there must equal its draft. That lets a cut-short set be completed.
    """
    drafts = [path.with_name(f".dex-{uuid.uuid4().hex}.part") for path in paths]
    try:
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield drafts
        moves = [
            (draft, path) for draft, path in zip(drafts, paths, strict=True) if _needs_move(draft, path, overwrite)
        ]
        for draft, path in moves:
            draft.replace(path)
    except OSError as error:
        raise DexError(f"{paths[0].parent}: cannot write here: {error.strerror or error}") from error
    finally:
        for draft in filter(Path.exists, drafts):
            draft.unlink()


def _needs_move(draft: Path, path: Path, overwrite: bool) -> bool:
    if not path.exists():
        return True
    if path.is_dir():
        raise DexError(f"{path}: a folder has this name")
    if not overwrite and not filecmp.cmp(draft, path, shallow=False):
        raise DexError(f"{path}: this file exists already; ask to overwrite it, or choose another folder")
    return overwrite
