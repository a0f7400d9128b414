"""Scanner DNG and camera raw."""

from datetime import datetime

import numpy as np
import pytest
import rawpy
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import Base as Tag

from dex_core.files.highlights import restore_highlights
from dex_core.files.read import read_scan
from dex_core.physics.confidence import SHOULDER, VALID, confidence_mask
from dex_core.physics.density import Density, Window

CFA, LINEAR_RAW, SONY_RAW_TYPE = 32803, 34892, 0x7000
XYZ_TO_SRGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])
SENSITIVITY = np.array([0.5, 1, 0.7])
RGGB = [(Tag.CFARepeatPatternDim, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
ROWS, COLUMNS = np.indices((64, 96))


def fractions(tag, values):
    return tag, "2i", np.size(values), [part for value in np.ravel(values) for part in (round(1e4 * value), 10000)]


def write_dng(path, samples, nested=False, orientation=1, more_tags=(), page_tags=(), photometric=LINEAR_RAW):
    tags = [(Tag.DNGVersion, "B", 4, (1, 4, 0, 0)), (Tag.Orientation, "H", 1, orientation), (Tag.Make, "s", 0, "Any")]
    tags += more_tags
    with tifffile.TiffWriter(path) as writer:
        if nested:
            writer.write(np.zeros((8, 8, 3), np.uint8), subifds=1, subfiletype=1, extratags=tags)
        own = [*page_tags, *([] if nested else tags)]
        writer.write(samples, photometric="minisblack", planarconfig="contig", extratags=own)
    with tifffile.TiffFile(path, mode="r+") as file:
        page = file.pages[0].pages[0] if nested else file.pages[0]
        page.tags["PhotometricInterpretation"].overwrite(photometric)
    return path


def photograph(path, light, mosaic=True, page_tags=(), **more):
    """By a camera whose green clips at a light of 1."""
    tags = [fractions(Tag.ColorMatrix1, SENSITIVITY[:, None] * XYZ_TO_SRGB), fractions(Tag.AsShotNeutral, SENSITIVITY)]
    samples = np.uint16(65535 * (light * SENSITIVITY).clip(0, 1))
    if not mosaic:
        return write_dng(path, samples, more_tags=tags, page_tags=page_tags, **more)
    samples = samples[ROWS, COLUMNS, ROWS % 2 + COLUMNS % 2]
    return write_dng(path, samples, more_tags=tags, page_tags=[*RGGB, *page_tags], photometric=CFA, **more)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_scanner_dng(tmp_path, deep, nested, channels):
    samples = np.dstack([deep, deep[::-1, :, 0] // 2])[..., :channels]
    scan = read_scan(write_dng(tmp_path / "scan.tif", samples.squeeze(), nested))
    np.testing.assert_array_equal(np.rint(65535 * scan.pixels), samples[..., :3])
    assert scan.encoding == "linear"


@pytest.mark.parametrize("orientation", range(2, 9))
def test_orientations(tmp_path, photo, orientation):
    exif = Image.Exif()
    exif[Tag.Orientation] = orientation
    Image.fromarray(photo).save(tmp_path / "scan.png", exif=exif)
    write_dng(tmp_path / "scan.dng", photo * np.uint16(257), orientation=orientation)
    np.testing.assert_allclose(*(read_scan(tmp_path / name).pixels for name in ("scan.dng", "scan.png")), atol=1e-6)


@pytest.mark.parametrize("mosaic", [False, True])
def test_camera_raw_is_linear_balanced_and_not_brightened(tmp_path, mosaic):
    orange_mask = np.linspace(0.1, 0.8, 96)[COLUMNS, None] * [1.6, 0.6, 0.3]
    light = read_scan(photograph(tmp_path / "scan.dng", orange_mask, mosaic)).to_linear()
    np.testing.assert_allclose(light[4:-4, 4:-4], 0.5 * orange_mask[4:-4, 4:-4], rtol=0.02)


@pytest.mark.parametrize("mosaic", [False, True])
def test_clipped_highlights_are_white_and_only_a_bound(tmp_path, mosaic):
    ramp = np.linspace(0.2, 3, 96)[COLUMNS, None].repeat(3, axis=2)
    scan = read_scan(photograph(tmp_path / "scan.dng", ramp, mosaic))
    np.testing.assert_allclose(scan.to_linear()[4:-4, 4:-4], (0.5 * ramp).clip(0, 1)[4:-4, 4:-4], rtol=0.02)
    confidence = confidence_mask(Density(scan.to_srgb(), Window(0, 0, 64, 96)))
    assert (confidence[ramp > 2.1] == SHOULDER).all() and (confidence[ramp < 1.9] == VALID).all()


@given(st.lists(st.floats(0, 3, width=32), min_size=3, max_size=3))
def test_restoring_only_raises_clipped_channels_and_leaves_no_magenta(light):
    ceilings = np.array([1, 0.5, 0.7])
    clipped = np.minimum([[light]], ceilings).astype(np.float32)
    (red, green, blue) = restored = restore_highlights(clipped, ceilings)[0, 0]
    intact = light < 0.98 * ceilings
    assert (restored >= clipped).all() and (restored[intact] == clipped[0, 0, intact]).all()
    assert light[1] < ceilings[1] or green >= (red + blue) / 2 - 1e-6


@pytest.mark.parametrize("kind", ["scanner", "mosaic"])
@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(("origin", "size"), [((5, 3), (70, 40)), ((8, 6), (84, 56))])
def test_the_default_crop_is_counted_from_the_active_area(tmp_path, kind, nested, origin, size):
    light = np.random.default_rng(0).uniform(0.2, 0.8, (64, 96, 3))

    def read(*tags):
        settings = {"nested": nested, "page_tags": [(Tag.ActiveArea, "I", 4, (2, 4, 64, 96)), *tags]}
        if kind == "scanner":
            return read_scan(write_dng(tmp_path / "scan.dng", np.uint16(65535 * light), **settings)).pixels
        return read_scan(photograph(tmp_path / "scan.dng", light, **settings)).pixels

    active = read()
    cropped = read(fractions(Tag.DefaultCropOrigin, origin), (Tag.DefaultCropSize, "I", 2, size))
    assert active.shape == (62, 92, 3) and cropped.shape == (size[1], size[0], 3)
    np.testing.assert_array_equal(cropped, active[origin[1] :, origin[0] :][: size[1], : size[0]])


def test_sony_arw_whose_first_directory_has_no_size(tmp_path):
    """Its colours are those that LibRaw develops, with the matrix from its own table of cameras."""
    path, light = tmp_path / "scan.arw", np.linspace([0.2, 0.3, 0.1], [0.3, 0.8, 0.6], 96)[COLUMNS]
    mosaic = np.uint16(512 + 15000 * light[ROWS, COLUMNS, ROWS % 2 + COLUMNS % 2])
    camera = {Tag.Make: "SONY", Tag.Model: "ILCE-7M3", Tag.DateTime: "2021:02:03 04:05:06", Tag.Copyright: "Mine"}
    with tifffile.TiffWriter(path) as writer:
        named = [(tag, "s", 0, text) for tag, text in camera.items() if tag != Tag.DateTime]
        writer.write(np.zeros((8, 8), np.uint8), subifds=1, extratags=named, datetime=camera[Tag.DateTime])
        writer.write(mosaic, extratags=[*RGGB, (SONY_RAW_TYPE, "H", 1, 0)])
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].pages[0].tags["PhotometricInterpretation"].overwrite(CFA)
        file.pages[0].pages[0].tags["BitsPerSample"].overwrite(14)
        sizes = [file.pages[0].tags[name].offset for name in ("ImageWidth", "ImageLength")]
    content = bytearray(path.read_bytes())
    for offset, unused_tag in zip(sizes, (252, 253), strict=True):
        content[offset : offset + 2] = unused_tag.to_bytes(2, "little")
    path.write_bytes(content)

    scan = read_scan(path)
    with rawpy.imread(str(path)) as raw:
        plain = {"gamma": (1, 1), "no_auto_bright": True, "adjust_maximum_thr": 0, "output_bps": 16}
        expected = raw.postprocess(highlight_mode=rawpy.HighlightMode.Ignore, **plain) / 65535
        assert raw.rgb_xyz_matrix.any() and expected.std() > 0.05
    np.testing.assert_allclose(scan.pixels, expected, atol=3e-4)
    assert (scan.metadata.date, scan.metadata.copyright) == (datetime(2021, 2, 3, 4, 5, 6), "Mine")
