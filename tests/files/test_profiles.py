"""A picture stored under another ICC profile comes back as the same sRGB picture."""

import io
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from dex_core.errors import DexError
from dex_core.files.read import read_scan
from dex_core.files.srgb_profiles import srgb_profile
from dex_core.physics.colour import srgb_to_linear

# Rows are the XYZ (D50) of red, green and blue.
PRIMARIES = {
    "srgb": np.array([[0.43607, 0.22249, 0.01392], [0.38515, 0.71687, 0.09708], [0.14307, 0.06061, 0.71410]]),
    "adobe": np.array([[0.60974, 0.31111, 0.01947], [0.20528, 0.62567, 0.06087], [0.14919, 0.06322, 0.74457]]),
    "prophoto": np.array([[0.79767, 0.28804, 0], [0.13519, 0.71188, 0], [0.03134, 0.00009, 0.82491]]),
}


def make_profile(primaries, gamma, **more_tags):
    def fixed(*values):
        return struct.pack(f">{len(values)}i", *(round(65536 * value) for value in values))

    curve = b"para" + bytes(8) + fixed(gamma)
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(0.9642, 1, 0.8249), b"kTRC": curve}
    for letter, xyz in zip((b"r", b"g", b"b"), PRIMARIES.get(primaries, ()), strict=False):
        tags |= {letter + b"XYZ": b"XYZ \0\0\0\0" + fixed(*xyz), letter + b"TRC": curve}
    tags |= {name.encode(): content for name, content in more_tags.items()}
    table, body = struct.pack(">I", len(tags)), b""
    for name, content in tags.items():
        table += struct.pack(">4sII", name, 132 + 12 * len(tags) + len(body), len(content))
        body += content
    rest = srgb_profile(3 if primaries in PRIMARIES else 1)[4:128] + table + body
    return struct.pack(">I", 4 + len(rest)) + rest


def encoded(picture, primaries, gamma, kind):
    light = srgb_to_linear(picture)
    if primaries in PRIMARIES:
        light = light @ PRIMARIES["srgb"] @ np.linalg.inv(PRIMARIES[primaries])
    return np.rint(light.clip(0, 1) ** (1 / gamma) * np.iinfo(kind).max).astype(kind)


@pytest.mark.parametrize(
    ("primaries", "gamma"),
    [("adobe", 2.2), ("prophoto", 1.8), ("prophoto", 1), ("srgb", 1), ("grey", 1), ("grey", 2.2), ("grey", 1.4)],
)
def test_16_bits_survive_the_conversion(tmp_path, deep, primaries, gamma):
    picture = (deep if primaries in PRIMARIES else deep[..., 1:2]) / 65535
    samples = encoded(picture, primaries, gamma, np.uint16).squeeze()
    tifffile.imwrite(tmp_path / "scan.tif", samples, iccprofile=make_profile(primaries, gamma))
    error = np.abs(read_scan(tmp_path / "scan.tif").to_srgb() - picture)
    assert error.mean() < 0.05 / 255 and error.max() < 0.5 / 255


def test_8_bits_in_a_wide_space(tmp_path, photo):
    samples = encoded(photo / 255, "adobe", 2.2, np.uint8)
    Image.fromarray(samples).save(tmp_path / "scan.png", icc_profile=make_profile("adobe", 2.2))
    assert np.abs(255 * read_scan(tmp_path / "scan.png").to_srgb() - photo).mean() < 0.4
    assert np.abs(samples.astype(int) - photo).mean() > 3


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_grey_under_a_colour_profile_stays_grey(tmp_path, photo, kind):
    grey = photo[..., 1:2] / 255
    samples = encoded(grey.repeat(3, axis=2), "grey", 1.8, kind)
    tifffile.imwrite(tmp_path / "scan.tif", samples, iccprofile=make_profile("prophoto", 1.8))
    shown = read_scan(tmp_path / "scan.tif").to_srgb()
    assert shown.shape == grey.shape
    assert np.abs(shown - grey).mean() < 0.5 / 255


def test_srgb_samples_are_kept_exactly_and_can_be_overridden(tmp_path, deep):
    tifffile.imwrite(tmp_path / "nikon.tif", deep, iccprofile=srgb_profile())
    tagged, overridden = read_scan(tmp_path / "nikon.tif"), read_scan(tmp_path / "nikon.tif", "linear")
    assert (tagged.encoding, overridden.encoding) == ("srgb", "linear")
    np.testing.assert_array_equal(np.rint(65535 * tagged.pixels), deep)
    np.testing.assert_array_equal(overridden.to_linear(), tagged.pixels)


def test_a_damaged_profile_is_refused_unless_overridden(tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "scan.png", icc_profile=srgb_profile()[:200])
    with pytest.raises(DexError, match=r"scan\.png: its colour profile"):
        read_scan(tmp_path / "scan.png")
    assert read_scan(tmp_path / "scan.png", "srgb").pixels.shape == photo.shape


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_a_scanners_table_profile(tmp_path, photo, kind):
    """Curves of gamma 2, then a table whose corners are the XYZ of Adobe RGB's."""
    corners = np.stack(np.meshgrid(*[(0, 1)] * 3, indexing="ij"), -1) @ PRIMARIES["adobe"]
    numbers = np.r_[np.tile(np.linspace(0, 1, 1024) ** 2 * 65535, 3), corners.ravel() * 32768, [0, 65535] * 3]
    table = struct.pack(">4s4x3Bx9i2H", b"mft2", 3, 3, 2, *np.eye(3, dtype=int).ravel() * 65536, 1024, 2)
    profile = make_profile("srgb", 1, A2B0=table + np.rint(numbers).astype(">u2").tobytes())
    tifffile.imwrite(tmp_path / "scan.tif", encoded(photo / 255, "adobe", 2, kind), iccprofile=profile)
    assert np.abs(255 * read_scan(tmp_path / "scan.tif").to_srgb() - photo).mean() < 0.6


def test_real_profiles_agree_with_littlecms(data_folder):
    path = data_folder / "scans" / "colour_pos_portra400_van.jpg"
    with Image.open(path) as image:
        expected = ImageCms.profileToProfile(image, io.BytesIO(image.info["icc_profile"]), io.BytesIO(srgb_profile()))
    assert np.abs(255 * read_scan(path).pixels - np.asarray(expected)).mean() < 0.4
    assert read_scan(data_folder / "scans" / "colour_pos_pier.jpg").encoding == "srgb"


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_a_grey_profile_whose_curve_gives_lightness(tmp_path, kind):
    profile = make_profile("grey", 1).replace(b"GRAYXYZ ", b"GRAYLab ")
    lightness = np.tile(np.array([0, 0.04, 0.2, 0.5, 0.8, 1]), (4, 1))
    tifffile.imwrite(tmp_path / "scan.tif", np.rint(lightness * np.iinfo(kind).max).astype(kind), iccprofile=profile)
    light = read_scan(tmp_path / "scan.tif").to_linear()[0, :, 0]
    np.testing.assert_allclose(light, [0, 0.00443, 0.02989, 0.18419, 0.56681, 1], rtol=0.025)


def test_a_png_with_megabytes_of_profile_and_text(tmp_path, photo):
    profile = make_profile("adobe", 2.2, priv=b"data" + bytes(10_000_000))
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", "<x>" + " " * 10_000_000 + "</x>", zip=True)
    chunks.add_text("Comment", "x" * 10_000_000)
    samples = encoded(photo / 255, "adobe", 2.2, np.uint8)
    Image.fromarray(samples).save(tmp_path / "scan.png", icc_profile=profile, pnginfo=chunks)
    assert np.abs(255 * read_scan(tmp_path / "scan.png").to_srgb() - photo).mean() < 0.4
