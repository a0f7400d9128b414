"""The same picture reads the same from every kind of file."""

import sys
import zlib

import numpy as np
import pytest
import pyvips
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from dex_core.errors import DexError
from dex_core.files.read import read_scan
from dex_core.files.scan import Scan

ORIENTATION = 274


def assert_reads_as(path, samples):
    expected = np.atleast_3d(samples) / np.iinfo(samples.dtype).max
    pixels = read_scan(path).pixels
    assert pixels.dtype == np.float32 and pixels.flags.c_contiguous
    np.testing.assert_allclose(pixels, expected, atol=1e-6)
    assert pixels.shape == expected.shape


def with_infrared(samples):
    return np.dstack([samples, samples[::-1, :, 0] // 2])


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "BMP", "TIFF"])
def test_8_bit_formats_are_told_by_content(tmp_path, photo, kind):
    path = tmp_path / "Größe 写真 [page=2] %s.jpg"
    Image.fromarray(photo).save(path, kind, lossless=True)
    assert_reads_as(path, photo)
    assert (read_scan(path).encoding, read_scan(path).bit_depth) == (None, 8)


@pytest.mark.parametrize("planes", [False, True])
@pytest.mark.parametrize("tile", [None, (16, 32)])
@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("bigtiff", [False, True])
def test_16_bit_tiff_layouts(tmp_path, deep, planes, tile, byteorder, bigtiff):
    tifffile.imwrite(
        tmp_path / "scan.tif",
        np.moveaxis(deep, 2, 0) if planes else deep,
        photometric="rgb",
        planarconfig="separate" if planes else "contig",
        compression="zlib",
        predictor=True,
        tile=tile,
        byteorder=byteorder,
        bigtiff=bigtiff,
    )
    assert_reads_as(tmp_path / "scan.tif", deep)


@pytest.mark.parametrize("name", ["scan.tif[compression=lzw]", "scan.png", "scan.png[interlace]"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_lzw_and_png(tmp_path, deep, name, channels):
    samples = with_infrared(deep)[..., :channels]
    interpretation = "rgb16" if channels > 2 else "grey16"
    pyvips.Image.new_from_array(samples, interpretation=interpretation).write_to_file(str(tmp_path / name))
    assert_reads_as(next(tmp_path.iterdir()), deep if channels > 2 else deep[..., 0])


@pytest.mark.parametrize("kind", [np.float16, np.float32])
@pytest.mark.parametrize("white", [1, 255])
def test_float_tiff(tmp_path, photo, kind, white):
    tifffile.imwrite(tmp_path / "scan.tif", (photo / 255 * white).astype(kind), photometric="rgb")
    scan = read_scan(tmp_path / "scan.tif")
    np.testing.assert_allclose(scan.pixels, photo / 255, atol=1e-3 if kind is np.float16 else 1e-6)
    assert scan.encoding is None


def test_float_light_above_white_is_scaled_not_clipped(tmp_path, photo):
    tifffile.imwrite(tmp_path / "scan.tif", np.float32(photo / 255 * 4), photometric="rgb")
    scan = read_scan(tmp_path / "scan.tif")
    np.testing.assert_allclose(scan.pixels, photo / 255, atol=0.02)
    assert scan.encoding == "linear"


@pytest.mark.parametrize("depth", ["photo", "deep"])
@pytest.mark.parametrize("tile", [None, (16, 16)])
def test_min_is_white(tmp_path, request, depth, tile):
    grey = request.getfixturevalue(depth)[..., 1]
    tifffile.imwrite(tmp_path / "scan.tif", ~grey, photometric="miniswhite", tile=tile)
    assert_reads_as(tmp_path / "scan.tif", grey)


def test_float_min_is_white(tmp_path, photo):
    tifffile.imwrite(tmp_path / "scan.tif", np.float32(1 - photo[..., 1] / 255), photometric="miniswhite")
    assert_reads_as(tmp_path / "scan.tif", photo[..., 1])


@pytest.mark.parametrize("tag", ["unspecified", "assocalpha", "unassalpha"])
@pytest.mark.parametrize("layout", [{}, {"byteorder": ">", "bigtiff": True}, {"tile": (16, 16)}])
def test_infrared_never_touches_the_picture(tmp_path, deep, tag, layout):
    tifffile.imwrite(tmp_path / "scan.tif", with_infrared(deep), photometric="rgb", extrasamples=[tag], **layout)
    assert_reads_as(tmp_path / "scan.tif", deep)


@pytest.mark.parametrize("extras", [["unassalpha", "unspecified"], ["assocalpha", "unspecified", "unspecified"]])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite", "rgb"])
@pytest.mark.parametrize("planes", [False, True])
def test_several_extra_channels(tmp_path, deep, extras, photometric, planes):
    picture = deep if photometric == "rgb" else deep[..., 1]
    samples = np.dstack([~picture if photometric == "miniswhite" else picture, deep[::-1, :, : len(extras)]])
    layout = {"photometric": photometric, "extrasamples": extras, "planarconfig": "separate" if planes else "contig"}
    tifffile.imwrite(tmp_path / "scan.tif", np.moveaxis(samples, 2, 0) if planes else samples, **layout)
    assert_reads_as(tmp_path / "scan.tif", picture)


def write_packed(path, values, bits, planes, tiled, byteorder):
    """As TIFF 6.0 packs them: the most significant bit first in either byte order, and each row in whole bytes."""
    height, width, channels = values.shape
    padded = np.pad(values, ((0, 16 - height), (0, 16 - width), (0, 0))) if tiled else values
    parts = np.moveaxis(padded, 2, 0) if planes else padded[None]
    rows = [
        np.packbits((part[..., None] >> np.arange(bits)[::-1] & 1).reshape(len(part), -1), axis=1) for part in parts
    ]
    tifffile.imwrite(
        path,
        iter(zlib.compress(part.tobytes()) for part in rows),
        shape=(height, width) if channels == 1 else (channels, height, width) if planes else values.shape,
        dtype=np.uint16,
        photometric="rgb" if channels > 1 else "minisblack",
        planarconfig=None if channels == 1 else "separate" if planes else "contig",
        compression="zlib",
        tile=(16, 16) if tiled else None,
        byteorder=byteorder,
    )
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite((bits,) * channels)


@given(
    st.tuples(st.integers(8, 16), st.integers(8, 16), st.sampled_from([1, 3, 4])),
    st.sampled_from([5, 10, 12, 14]),
    st.tuples(st.booleans(), st.booleans(), st.sampled_from("<>")),
)
def test_packed_samples(tmp_path_factory, shape, bits, layout):
    values, path = np.random.default_rng(0).integers(0, 2**bits, shape), tmp_path_factory.mktemp("packed") / "scan.tif"
    write_packed(path, values, bits, *layout)
    scan = read_scan(path)
    np.testing.assert_allclose(scan.pixels, values[..., :3] / (2**bits - 1), atol=0.51 / 65535)
    assert scan.assumed["bit_depth"] == bits


@pytest.mark.parametrize("profile", [None, ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()], ids=bool)
@pytest.mark.parametrize("photometric", ["cielab", "icclab"])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_lab(tmp_path, photo, profile, photometric, kind):
    transform = ImageCms.buildTransform(ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), "RGB", "LAB")
    lab = np.frombuffer(transform.apply(Image.fromarray(photo)).tobytes(), np.uint8).reshape(photo.shape)  # Signed.
    samples = lab if photometric == "cielab" else lab ^ np.uint8([0, 128, 128])
    if kind is np.uint16:
        samples = samples * np.uint16([257 if photometric == "cielab" else 256, 256, 256])
    tifffile.imwrite(tmp_path / "scan.tif", samples, photometric=photometric, iccprofile=profile)
    assert np.abs(255 * read_scan(tmp_path / "scan.tif").to_srgb() - photo).mean() < 0.7


def test_one_compressed_strip_larger_than_libtiffs_default_allowance(tmp_path):
    samples = np.random.default_rng(0).integers(0, 2**16, (3000, 3000, 3), np.uint16)
    tifffile.imwrite(
        tmp_path / "scan.tif", samples, compression="zlib", compressionargs={"level": 0}, rowsperstrip=3000
    )
    np.testing.assert_array_equal(np.rint(65535 * read_scan(tmp_path / "scan.tif").pixels[-1]), samples[-1])


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0)])
def test_silverfast_pages_are_one_frame(tmp_path, deep, order):
    pages = [deep, deep[::4, ::4], deep[::-1, :, 0]]
    with tifffile.TiffWriter(tmp_path / "scan.tif") as writer:
        for index in order:
            writer.write(pages[index])
    assert_reads_as(tmp_path / "scan.tif", deep)


def test_a_picture_nested_under_its_preview(tmp_path, photo, deep):
    with tifffile.TiffWriter(tmp_path / "scan.nef") as writer:
        writer.write(photo[::4, ::4], subifds=1, subfiletype=1)
        writer.write(deep)
    assert_reads_as(tmp_path / "scan.nef", deep)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations(tmp_path, photo, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    for name in ("scan.jpg", "scan.png", "scan.webp"):
        Image.fromarray(photo).save(tmp_path / name, exif=exif, lossless=True)
        with Image.open(tmp_path / name) as image:
            upright = np.asarray(ImageOps.exif_transpose(image))
        assert_reads_as(tmp_path / name, upright)
    tifffile.imwrite(tmp_path / "scan.tif", photo, extratags=[(ORIENTATION, "H", 1, orientation)])
    assert_reads_as(tmp_path / "scan.tif", upright)


@pytest.mark.parametrize("tile", [None, (16, 16)])
def test_untagged_inks_in_planes(tmp_path, photo, tile):
    inks = np.moveaxis(np.asarray(Image.fromarray(photo).convert("CMYK")), 2, 0)
    tifffile.imwrite(tmp_path / "scan.tif", inks, photometric="separated", planarconfig="separate", tile=tile)
    assert_reads_as(tmp_path / "scan.tif", photo)


def test_untagged_inks(tmp_path, photo):
    Image.fromarray(photo).convert("CMYK").save(tmp_path / "scan.jpg", quality=100)
    assert np.abs(255 * read_scan(tmp_path / "scan.jpg").pixels - photo).mean() < 0.5


def test_grey_stored_as_rgb_has_one_channel(photo):
    grey = photo[..., :1].repeat(3, axis=2)
    assert Scan.from_array(grey).pixels.shape[2] == 1
    grey[0, 0, 2] += 1
    assert Scan.from_array(grey).pixels.shape[2] == 3


@pytest.mark.parametrize(
    ("start", "module", "package"),
    [
        (b"\0\0\0\x18ftypheic", "pillow_heif", "pillow-heif"),
        (b"FUJIFILMCCD-RAW ", "rawpy", "rawpy"),
        (b"\xff\xd8\xff", "pyvips", "pyvips pyvips-binary"),
    ],
)
def test_a_missing_optional_reader_is_named(tmp_path, monkeypatch, start, module, package):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / "phone.jpg").write_bytes(start + bytes(100))
    with pytest.raises(DexError, match=f"phone.jpg.*pip install {package}"):
        read_scan(tmp_path / "phone.jpg")


def test_tiled_heic_is_read_whole(tmp_path, photo):
    pillow_heif = pytest.importorskip("pillow_heif")
    large = Image.fromarray(photo).resize((700, 600))
    pillow_heif.from_pillow(large).save(tmp_path / "phone.jpg", quality=90, tile_size=512)
    assert np.abs(read_scan(tmp_path / "phone.jpg").pixels - np.asarray(large) / 255).mean() < 0.01


def test_sample_files_from_other_programs(data_folder):
    folder = data_folder / "formats"
    files = [path for path in folder.glob("*.*") if path.name != "MANIFEST.csv"]
    pixels = {path.name: read_scan(path).pixels for path in files}
    for name in ("tiff_strip_planar_16bit_RGB.tiff", "tiff_tiled_planar_16bit_RGB.tiff"):
        np.testing.assert_array_equal(pixels[name], pixels["tiff_16bit_RGB.tiff"])
    for name in ["hopper.Lab.tif", *(f"hopper_orientation_{number}.jpg" for number in range(2, 9))]:
        assert np.abs(pixels[name] - pixels["hopper.jpg"]).mean() < 0.04
    assert np.abs(pixels["cmyk-3c-8b.tiff"] - pixels["rgb-3c-8b.tiff"]).mean() < 0.01
    assert pixels["colorchart.dng"].shape == (1156, 1734, 3)
