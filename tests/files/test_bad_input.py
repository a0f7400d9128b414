"""Input that cannot be used gets one line that names the file and the cause."""

import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile

from dex_core.errors import DexError
from dex_core.files.read import read_mask, read_scan
from dex_core.files.write import write_picture


def refusal(path, read=read_scan):
    with pytest.raises(DexError) as caught:
        read(path)
    message = str(caught.value)
    assert message.startswith(f"{path}: ") and message.count(path.name) == 1 and "\n" not in message
    return message


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"", "empty"), (b"a shopping list", "not a picture"), (b"II*\0\x08\0\0\0", "cut off")],
)
def test_files_that_are_no_pictures(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "scan.jpg").write_bytes(content)
    assert cause in refusal(tmp_path / "scan.jpg")


@pytest.mark.parametrize("kept", [0.02, 0.5, 0.95])
@pytest.mark.parametrize(
    "name",
    ["8.jpg", "8.png", "8.webp", "8.bmp", "8.gif", "8.tif", "16.png", "16.tiff", "strips.tif", "tiles.tif", "lab.tif"],
)
def test_cut_off_files(tmp_path, photo, deep, name, kept, monkeypatch, capfd):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)  # As other packs leave it.
    path = tmp_path / name
    if name.startswith("8"):
        Image.fromarray(photo).save(path)
    elif name.startswith("16"):
        write_picture(path, np.float32(deep / 65535))
    elif name == "lab.tif":
        tifffile.imwrite(path, deep, photometric="cielab")
    else:
        tifffile.imwrite(path, deep, compression="zlib", tile=(16, 16) if name == "tiles.tif" else None)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert "damaged" in refusal(path)
    assert ImageFile.LOAD_TRUNCATED_IMAGES and not capfd.readouterr().err


@pytest.mark.parametrize(("kind", "cause"), [(np.float64, "64 bits is not supported"), (np.int16, "int16")])
def test_samples_that_no_scanner_writes(tmp_path, photo, kind, cause):
    tifffile.imwrite(tmp_path / "scan.tif", photo.astype(kind), photometric="rgb")
    assert cause in refusal(tmp_path / "scan.tif")


def test_tiff_directories_in_a_circle(tmp_path, photo):
    tifffile.imwrite(tmp_path / "scan.tif", photo)
    content = bytearray((tmp_path / "scan.tif").read_bytes())
    struct.pack_into("<I", content, 10 + 12 * content[8], 8)
    (tmp_path / "scan.tif").write_bytes(content)
    assert "in a circle" in refusal(tmp_path / "scan.tif")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_no_numbers(tmp_path, photo, value):
    samples = np.float32(photo / 255)
    samples[0, 0, 1] = value
    tifffile.imwrite(tmp_path / "scan.tif", samples, photometric="rgb")
    assert "NaN or infinite" in refusal(tmp_path / "scan.tif")


def png_claiming(path, width, height):
    Image.new("L", (8, 8)).save(path, "PNG")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)


def jpeg_claiming(path, width, height):
    Image.new("L", (8, 8)).save(path, "JPEG")
    path.write_bytes(path.read_bytes().replace(b"\x08\0\x08\0\x08", struct.pack(">BHH", 8, height, width)))


def tiff_claiming(path, width, height):
    tifffile.imwrite(path, np.zeros((8, 8), np.uint8))
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].tags["ImageWidth"].overwrite(width)
        file.pages[0].tags["ImageLength"].overwrite(height)


@pytest.mark.parametrize("claim", [png_claiming, jpeg_claiming, tiff_claiming])
def test_the_size_limit_is_read_from_the_header(tmp_path, claim):
    claim(tmp_path / "scan", 20_001, 20_000)
    assert "20001x20000 pixels is over the limit of 400 megapixels" in refusal(tmp_path / "scan")


@pytest.mark.parametrize("name", ["scan.png", "scan.jpg", "scan.webp", "scan.bmp", "scan.gif", "scan.tif"])
def test_pillows_own_limit_is_neither_heeded_nor_changed(tmp_path, photo, monkeypatch, name):
    Image.fromarray(photo).save(tmp_path / name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_scan(tmp_path / name).pixels.shape == photo.shape
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "I;16", "on transparency", "red"])
def test_masks_as_editors_save_them(tmp_path, mode):
    painted = np.zeros((20, 30), np.uint8)
    painted[3:9, 5:20] = 255
    special = {
        "I;16": painted * np.uint16(257),
        "on transparency": np.dstack([np.full((20, 30, 3), 255, np.uint8), painted]),
        "red": np.dstack([painted, 0 * painted, 0 * painted]),
    }
    image = Image.fromarray(special[mode]) if mode in special else Image.fromarray(painted).convert(mode)
    image.save(tmp_path / "mask.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.png", (2048, 3091)), painted / 255)


def test_an_empty_mask_is_allowed_but_not_a_turned_one(tmp_path):
    Image.new("L", (30, 20)).save(tmp_path / "empty.png")
    assert not read_mask(tmp_path / "empty.png", (200, 300)).any()
    assert "30x20, not the shape of the scan (200x300)" in refusal(
        tmp_path / "empty.png", lambda path: read_mask(path, (300, 200))
    )
