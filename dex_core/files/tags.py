"""What TIFF and EXIF tags say. A malformed tag says nothing, and never costs the picture."""

import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Interop
from PIL.ExifTags import Base as Tag

from ..metadata import Metadata
from ..physics.colour import srgb_to_linear
from .colour_spaces import ADOBE_RGB, SRGB_PRIMARIES, ColourSpace, are_srgb, power

Tags = Mapping[int, Any]
"""A picture's own tags, its EXIF tags and its interoperability tags, by number. Never its GPS tags."""

INCH = 2
_CENTIMETRE = 3
_PLACEHOLDER_DPI = (72, 72)
_MOST_DPI = 65535  # As much as JPEG holds.
_LONGEST_TEXT = 8000  # JPEG holds 64 kB of EXIF.
_EXIF_SRGB, _EXIF_ADOBE_RGB = 1, 2
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"
_XMP_DATES = (
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)
_DATE = re.compile(r"(\d{4})(?:[-:](\d\d))?(?:[-:](\d\d))?(?:[T ](\d\d):(\d\d)(?::(\d\d))?)?")


def exif_tags(image: Image.Image) -> Tags:
    tags: dict[int, Any] = {}
    with suppress(SyntaxError, ValueError, LookupError, TypeError, OSError, struct.error):
        exif = image.getexif()
        tags.update(exif)
        tags.update(exif.get_ifd(IFD.Exif))
        tags.update(exif.get_ifd(IFD.Interop))
    return tags


def tags_in(info: Mapping[str, Any]) -> Tags:
    """From what Pillow calls an image's info, for a file that another library has decoded."""
    holder = Image.new("1", (1, 1))
    holder.info.update({key: value for key, value in info.items() if value})
    return exif_tags(holder)


def numbers(tags: Tags, tag: int) -> list[float]:
    with suppress(ValueError, TypeError, ZeroDivisionError):
        return [float(value) for value in np.ravel(tags.get(tag, ()))]
    return []


def tagged_colour_space(tags: Tags) -> ColourSpace | None:
    """None where the tags say no more than sRGB, which scanners write on linear files too."""
    if tags.get(Tag.ColorSpace) == _EXIF_SRGB:
        return None
    if _text(tags.get(Interop.InteropIndex)) == "R03" or tags.get(Tag.ColorSpace) == _EXIF_ADOBE_RGB:
        return ADOBE_RGB
    primaries = numbers(tags, Tag.WhitePoint) + numbers(tags, Tag.PrimaryChromaticities)
    if len(primaries) != len(SRGB_PRIMARIES) or not all(np.isfinite(primaries)) or are_srgb(primaries):
        return None
    gamma = numbers(tags, Tag.Gamma)
    return ColourSpace("tagged primaries", power(gamma[0]) if gamma and gamma[0] > 0 else srgb_to_linear, primaries)


def read_metadata(
    tags: Tags, xmp: bytes | None = None, dpi: tuple[float, ...] = (), png_text: Mapping[str, str] | None = None
) -> Metadata:
    """`dpi` is what the format says outside its tags."""
    properties, text = _xmp_properties(xmp), png_text or {}
    dates = (
        *(tags.get(Tag.DateTimeOriginal), *map(properties.get, _XMP_DATES), text.get("Creation Time")),
        *(tags.get(Tag.DateTimeDigitized), tags.get(Tag.DateTime)),
    )
    artists = tags.get(Tag.Artist), properties.get(f"{_DUBLIN_CORE}creator"), text.get("Author")
    rights = tags.get(Tag.Copyright), properties.get(f"{_DUBLIN_CORE}rights"), text.get("Copyright")
    return Metadata(
        _resolution(tags, dpi),
        next(filter(None, map(_date, dates)), None),
        next(filter(None, map(_text, artists)), None),
        next(filter(None, map(_text, rights)), None),
    )


def _resolution(tags: Tags, own: tuple[float, ...]) -> tuple[float, float] | None:
    per_inch = {INCH: 1, _CENTIMETRE: 2.54}.get(tags.get(Tag.ResolutionUnit, INCH), 0)
    tagged = [per_inch * value for value in numbers(tags, Tag.XResolution) + numbers(tags, Tag.YResolution)]
    stated = [
        (_rounded(pair[0]), _rounded(pair[1]))
        for pair in (tagged, own)
        if len(pair) == 2 and all(1 <= value <= _MOST_DPI for value in pair)
    ]
    return min(stated, key=lambda pair: pair == _PLACEHOLDER_DPI, default=None)


def _rounded(dpi: float) -> float:
    """In whole pixels a metre, as PNG counts, 300 dpi is 299.9994."""
    return round(dpi, 0 if abs(dpi - round(dpi)) < 0.013 else 3)


def _text(value: object) -> str:
    """The specification says ASCII, but programs write UTF-8 or Latin-1. Pillow takes both for Latin-1."""
    text = value.decode("latin-1") if isinstance(value, bytes) else value if isinstance(value, str) else ""
    with suppress(UnicodeError):
        text = text.encode("latin-1").decode()
    return "; ".join(filter(None, map(str.strip, text.split("\0"))))[:_LONGEST_TEXT]


def _date(value: object) -> datetime | None:
    """The time on the local clock."""
    text = _text(value)
    with suppress(ValueError):
        if match := _DATE.match(text):
            year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
            return datetime(year, month or 1, day or 1, hour, minute, second)
        return parsedate_to_datetime(text).replace(tzinfo=None)  # The form that PNG recommends.
    return None


def _xmp_properties(xmp: bytes | None) -> dict[str, str]:
    properties: dict[str, str] = {}
    with suppress(ElementTree.ParseError, ValueError, LookupError):
        root = ElementTree.fromstring((xmp or b"").strip(b"\0"))
        for description in root.iterfind(".//{*}RDF/{*}Description"):
            properties |= description.attrib
            for element in description:
                texts = list(filter(None, map(str.strip, element.itertext())))
                translations = element.find("{*}Alt") is not None
                properties[element.tag] = "; ".join(texts[:1] if translations else texts)
    return properties
