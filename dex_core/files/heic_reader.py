"""HEIC, whose library is optional."""

from pathlib import Path

import numpy as np

from .code_points import coded_colour_space
from .optional import require
from .stored import Stored, check_size
from .tags import read_metadata, tagged_colour_space, tags_in

_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def is_heic(header: bytes) -> bool:
    return header[4:8] == b"ftyp" and header[8:12] in _BRANDS


def read_heic(path: Path) -> Stored:
    """libheif joins the tiles, turns the picture upright, and undoes the matrix and range of nclx."""
    with path.open("rb") as file:
        image = require("pillow_heif", "reading HEIC").open_heif(file, convert_hdr_to_8bit=False)
    check_size(*image.size)
    tags, nclx = tags_in({"exif": image.info.get("exif")}), image.info.get("nclx_profile")
    coded = nclx and coded_colour_space(nclx["color_primaries"], nclx["transfer_characteristics"])
    return Stored(
        np.atleast_3d(np.array(image)),
        "HEIC",
        profile=image.info.get("icc_profile") or None,
        encoding="srgb",
        colour_space=coded or tagged_colour_space(tags),
        metadata=read_metadata(tags, image.info.get("xmp")),
    )
