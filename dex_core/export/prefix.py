"""The name under which a node saves, from the prefix that the user typed."""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from .naming import shortened

# The last: ComfyUI fills in %width% and the like after us, and must not find one in a scan's name.
_NOT_IN_A_NAME = re.compile(r'[/\\:*?"<>|\x00-\x1f]|%(?=\w+%)')


def expand_prefix(prefix: str, scan: str, now: datetime, widgets: Mapping[str, object]) -> str:
    """Fills in %scan%, %date:FORMAT% and %Node.widget%. A prefix that is only a folder gets the scan's name."""
    scan_name = _as_name(Path(scan).stem) or "scan"
    values = {"scan": scan_name, "batch_num": "0"} | {key: _as_name(str(value)) for key, value in widgets.items()}

    def fill(token: re.Match[str]) -> str:
        if token[1].startswith("date:"):
            return "/".join(map(_as_name, _date(token[1].removeprefix("date:"), now).split("/")))
        return values[token[1]]

    tokens = "|".join(["date:[^%]+", *map(re.escape, values)])
    folder, slash, name = re.sub(f"%({tokens})%", fill, prefix.replace("\\", "/")).rpartition("/")
    # A leading dot hides a file, and ComfyUI shows none with two dots in a row.
    return folder + slash + shortened(re.sub(r"\.+", ".", name.lstrip(". ") or scan_name))


def _as_name(text: str) -> str:
    return _NOT_IN_A_NAME.sub("_", text).strip(". ")


def _date(pattern: str, now: datetime) -> str:
    """In the notation of ComfyUI's own save nodes, where hh runs to 23."""
    fields = {"yyyy": f"{now:%Y}", "yy": f"{now:%y}"}
    for letter, number in zip("Mdhms", (now.month, now.day, now.hour, now.minute, now.second), strict=True):
        fields |= {2 * letter: f"{number:02}", letter: str(number)}
    return re.sub("|".join(fields), lambda field: fields[field[0]], pattern)
