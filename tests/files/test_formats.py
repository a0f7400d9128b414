"""The same picture reads the same from every kind of file."""

import sys

import numpy as np
import pytest
import pyvips
import tifffile
from PIL import Image, ImageOps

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
    files = [path for path in folder.glob("*.*") if path.name not in ("MANIFEST.csv", "12bit.cropped.rgb.tiff")]
    pixels = {path.name: read_scan(path).pixels for path in files}
    for name in ("tiff_strip_planar_16bit_RGB.tiff", "tiff_tiled_planar_16bit_RGB.tiff"):
        np.testing.assert_array_equal(pixels[name], pixels["tiff_16bit_RGB.tiff"])
    for name in ["hopper.Lab.tif", *(f"hopper_orientation_{number}.jpg" for number in range(2, 9))]:
        assert np.abs(pixels[name] - pixels["hopper.jpg"]).mean() < 0.04
    assert pixels["colorchart.dng"].shape == (1156, 1734, 3)
