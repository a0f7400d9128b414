"""A file that names its colours without an ICC profile comes back as the same sRGB picture, or is refused."""

import struct

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from dex_core.errors import DexError
from dex_core.files.colour_spaces import SRGB_PRIMARIES, to_xyz
from dex_core.files.read import read_mask, read_scan
from dex_core.files.srgb_profiles import srgb_profile
from dex_core.physics.colour import linear_to_srgb, srgb_to_linear

# From linear sRGB, as published.
TO_ADOBE = np.array([[0.71513, 0.28487, 0], [0, 1, 0], [0, 0.04116, 0.95884]])
TO_P3 = np.array([[0.82246, 0.17754, 0], [0.03319, 0.96681, 0], [0.01708, 0.07240, 0.91052]])
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
TO_PROPHOTO = np.array([[0.52935, 0.33007, 0.14058], [0.09837, 0.87346, 0.02816], [0.01688, 0.11767, 0.86544]])
ADOBE = (0.3127, 0.3290, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
PROPHOTO = (0.3457, 0.3585, 0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001)
INTEROP_INDEX = 1


def gamma(power):
    return lambda light: light ** (1 / power)


def video(light):
    return np.where(light < 0.018, 4.5 * light, 1.099 * light**0.45 - 0.099)


def narrow(light):
    return (16 + 219 * linear_to_srgb(light)) / 255


def stored(photo, matrix, curve):
    return Image.fromarray(np.rint(255 * curve(srgb_to_linear(photo / 255) @ matrix.T)).astype(np.uint8))


def error(path, photo):
    return np.abs(255 * read_scan(path).to_srgb() - photo).mean()


def save_png(path, image, profile=None, **chunks):
    info = PngImagePlugin.PngInfo()
    for name, content in chunks.items():
        info.add(name.encode(), content)
    image.save(path, icc_profile=profile)
    content = path.read_bytes()
    with path.open("wb") as file:  # Pillow leaves out the chunks that it does not know.
        file.write(content[:33])
        for name, data, *_ in info.chunks:
            PngImagePlugin.putchunk(file, name, data)
        file.write(content[33:])
    return path


def fixed(*values):
    return struct.pack(f">{len(values)}I", *(round(1e5 * value) for value in values))


def camera_exif(colour_space, index):
    """Pillow cannot write an interoperability directory in every version."""
    entry = struct.Struct("<HHI4s").pack
    first = entry(IFD.Exif, 4, 1, struct.pack("<I", 26))
    exif = entry(Tag.ColorSpace, 3, 1, struct.pack("<I", colour_space)) + entry(
        IFD.Interop, 4, 1, struct.pack("<I", 56)
    )
    directories = (first, exif, entry(INTEROP_INDEX, 2, 4, index))
    return b"Exif\0\0II*\0\x08\0\0\0" + b"".join(struct.pack("<H", len(d) // 12) + d + bytes(4) for d in directories)


@pytest.mark.parametrize(("name", "bar"), [("scan.jpg", 1), ("scan.png", 0.4), ("scan.webp", 0.4)])
@pytest.mark.parametrize(("colour_space", "index"), [(0xFFFF, b"R03"), (2, b"")])
def test_a_cameras_adobe_rgb(tmp_path, photo, name, bar, colour_space, index):
    image = stored(photo, TO_ADOBE, gamma(2.2))
    image.save(tmp_path / name, exif=camera_exif(colour_space, index), quality=100, subsampling=0, lossless=True)
    assert error(tmp_path / name, photo) < bar < 3 < np.abs(np.asarray(image, int) - photo).mean()
    assert read_scan(tmp_path / name).assumed["colour_profile"] == "Adobe RGB"


@pytest.mark.parametrize(
    ("colour_space", "index", "profile"), [(1, b"R98", None), (1, b"R03", None), (0xFFFF, b"R03", srgb_profile())]
)
def test_a_conversion_to_srgb_outranks_the_cameras_index(tmp_path, photo, colour_space, index, profile):
    Image.fromarray(photo).save(tmp_path / "scan.png", exif=camera_exif(colour_space, index), icc_profile=profile)
    assert error(tmp_path / "scan.png", photo) < 1e-3


@pytest.mark.parametrize(
    ("matrix", "curve", "chunks"),
    [
        (TO_P3, linear_to_srgb, {"cICP": bytes([12, 13, 0, 1])}),
        (TO_P3, narrow, {"cICP": bytes([12, 13, 0, 0])}),
        (TO_2020, video, {"cICP": bytes([9, 14, 0, 1])}),
        (np.eye(3), gamma(2.8), {"cICP": bytes([1, 5, 0, 1])}),
        (TO_ADOBE, gamma(2.2), {"cHRM": fixed(*ADOBE), "gAMA": fixed(1 / 2.2)}),
        (TO_ADOBE, linear_to_srgb, {"cHRM": fixed(*ADOBE)}),
        (TO_PROPHOTO, gamma(1.8), {"cHRM": fixed(*PROPHOTO), "gAMA": fixed(1 / 1.8)}),
        (np.eye(3), linear_to_srgb, {"cHRM": fixed(*SRGB_PRIMARIES), "gAMA": fixed(1 / 2.2)}),
        # Each outranks the next.
        (TO_P3, linear_to_srgb, {"cICP": bytes([12, 13, 0, 1]), "profile": srgb_profile()}),
        (np.eye(3), linear_to_srgb, {"profile": srgb_profile(), "cHRM": fixed(*ADOBE), "gAMA": fixed(1)}),
        (np.eye(3), linear_to_srgb, {"sRGB": b"\0", "cHRM": fixed(*ADOBE), "gAMA": fixed(1)}),
        (np.eye(3), linear_to_srgb, {"cICP": bytes([200, 13, 0, 1]), "profile": srgb_profile()}),
    ],
)
def test_png_colour_chunks(tmp_path, photo, matrix, curve, chunks):
    assert error(save_png(tmp_path / "scan.png", stored(photo, matrix, curve), **chunks), photo) < 0.7


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_png_gamma(tmp_path, photo, mode):
    image = Image.fromarray(photo).convert(mode)
    light = read_scan(save_png(tmp_path / "scan.png", image, gAMA=fixed(0.5))).to_linear()
    np.testing.assert_allclose(light, (np.atleast_3d(image) / 255) ** 2, atol=1e-6)


@pytest.mark.parametrize(
    ("chunks", "cause"),
    [
        ({"cICP": bytes([9, 16, 0, 1])}, "HDR with the PQ curve"),
        ({"cICP": bytes([9, 18, 0, 1])}, "HDR with the HLG curve"),
        ({"cICP": bytes([200, 13, 0, 1])}, "primaries 200"),
        ({"cHRM": fixed(*[0.3] * 8)}, "cHRM"),
    ],
)
def test_colours_that_cannot_be_honoured_are_refused_unless_overridden(tmp_path, photo, chunks, cause):
    path = save_png(tmp_path / "scan.png", Image.fromarray(photo), **chunks)
    with pytest.raises(DexError, match=rf"scan\.png: its colours .*{cause}.* not supported"):
        read_scan(path)
    assert read_scan(path, "srgb").pixels.shape[:2] == photo.shape[:2]
    assert read_mask(save_png(tmp_path / "mask.png", Image.new("RGB", (30, 20)), **chunks)).shape == (20, 30)


def test_tiff_colorimetry(tmp_path, photo):
    def fractions(tag, values):
        return tag, "2I", len(values), [part for value in values for part in (round(1e4 * value), 10000)]

    def read(primaries):
        tags = [fractions(Tag.WhitePoint, primaries[:2]), fractions(Tag.PrimaryChromaticities, primaries[2:])]
        tifffile.imwrite(tmp_path / "scan.tif", np.asarray(stored(photo, TO_ADOBE, linear_to_srgb)), extratags=tags)
        return read_scan(tmp_path / "scan.tif")

    assert np.abs(255 * read(ADOBE).to_srgb() - photo).mean() < 0.4
    assert read(SRGB_PRIMARIES).encoding is None  # Converters write these on linear scans too.


def test_heic_nclx(tmp_path, photo):
    pillow_heif = pytest.importorskip("pillow_heif")
    heic = pillow_heif.from_pillow(stored(photo, TO_2020, video))
    lossless = {"quality": -1, "chroma": 444, "matrix_coefficients": 0, "color_primaries": 9}
    heic.save(tmp_path / "wide.heic", transfer_characteristics=1, **lossless)
    assert error(tmp_path / "wide.heic", photo) < 0.7
    heic.save(tmp_path / "hdr.heic", transfer_characteristics=18, **lossless)
    with pytest.raises(DexError, match="HDR with the HLG curve"):
        read_scan(tmp_path / "hdr.heic")


@given(st.lists(st.floats(-0.03, 0.03), min_size=8, max_size=8))
def test_any_white_stays_white(shifts):
    matrix = to_xyz(np.add(ADOBE, shifts)) @ np.linalg.inv(to_xyz(SRGB_PRIMARIES))
    np.testing.assert_allclose(np.ones(3) @ matrix, 1)
