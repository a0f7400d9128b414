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

ORIENTATION, DNG_VERSION, LINEAR_RAW = 274, 50706, 34892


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


def write_dng(path, samples, nested=False, orientation=1, more_tags=(), photometric=LINEAR_RAW):
    tags = [(DNG_VERSION, "B", 4, (1, 4, 0, 0)), (ORIENTATION, "H", 1, orientation), (271, "s", 0, "Scanner")]
    tags += more_tags
    with tifffile.TiffWriter(path) as writer:
        if nested:
            writer.write(np.zeros((8, 8, 3), np.uint8), subifds=1, subfiletype=1, extratags=tags)
        writer.write(samples, photometric="minisblack", planarconfig="contig", extratags=[] if nested else tags)
    with tifffile.TiffFile(path, mode="r+") as file:
        page = file.pages[0].pages[0] if nested else file.pages[0]
        page.tags["PhotometricInterpretation"].overwrite(photometric)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_scanner_dng(tmp_path, deep, nested, channels):
    write_dng(tmp_path / "scan.tif", with_infrared(deep)[..., :channels].squeeze(), nested)
    assert_reads_as(tmp_path / "scan.tif", deep[..., : min(channels, 3)])
    assert read_scan(tmp_path / "scan.tif").encoding == "linear"


@pytest.mark.parametrize("mosaic", [False, True])
def test_camera_raw_is_linear_balanced_and_not_brightened(tmp_path, mosaic):
    xyz_to_srgb = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])
    sensitivity = np.array([0.5, 1, 0.7])
    tags = [
        (tag, "2i", values.size, [part for value in values.ravel() for part in (round(1e4 * value), 10000)])
        for tag, values in ((50721, sensitivity[:, None] * xyz_to_srgb), (50728, sensitivity))  # Matrix, neutral.
    ]
    rows, columns = np.indices((64, 96))
    orange_mask = np.linspace(0.1, 0.8, 96)[columns, None] * [1.6, 0.6, 0.3]
    samples = np.uint16(65535 * orange_mask * sensitivity)
    if mosaic:
        tags += [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]  # RGGB
        samples = samples[rows, columns, rows % 2 + columns % 2]
    write_dng(tmp_path / "scan.dng", samples, more_tags=tags, photometric=32803 if mosaic else LINEAR_RAW)
    light = read_scan(tmp_path / "scan.dng").to_linear()
    np.testing.assert_allclose(light[4:-4, 4:-4], 0.5 * orange_mask[4:-4, 4:-4], rtol=0.02)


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
    write_dng(tmp_path / "scan.dng", photo * np.uint16(257), orientation=orientation)
    assert_reads_as(tmp_path / "scan.dng", upright)


def test_grey_stored_as_rgb_has_one_channel(photo):
    grey = photo[..., :1].repeat(3, axis=2)
    assert Scan.from_array(grey).pixels.shape[2] == 1
    grey[0, 0, 2] += 1
    assert Scan.from_array(grey).pixels.shape[2] == 3


def test_jpeg_and_8_bit_png_need_no_other_reader(tmp_path, photo, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyvips", None)
    for name in ("scan.jpg", "scan.png", "scan.tif"):
        Image.fromarray(photo).save(tmp_path / name)
    assert read_scan(tmp_path / "scan.jpg").pixels.shape == read_scan(tmp_path / "scan.png").pixels.shape
    with pytest.raises(DexError, match=r"scan\.tif.*pip install pyvips pyvips-binary"):
        read_scan(tmp_path / "scan.tif")


@pytest.mark.parametrize(
    ("start", "module", "package"),
    [(b"\0\0\0\x18ftypheic", "pillow_heif", "pillow-heif"), (b"FUJIFILMCCD-RAW ", "rawpy", "rawpy")],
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
