"""The layers say what the scan said: dpi, date, artist and copyright, and never where it was taken."""

import json
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from dex_core.export.results import save_results
from dex_core.files.read import read_scan
from dex_core.files.write import write_picture
from dex_core.film.densitometry import measure_density
from dex_core.film.options import FilmOptions
from dex_core.metadata import Metadata
from dex_core.physics.balance import Balance
from dex_core.separation.finishing import Finish
from dex_core.separation.result import SeparationResult

FORMATS = ["png", "tiff", "jpg"]
STATED = Metadata((2400, 1200), datetime(1987, 6, 5, 4, 3, 2), "Zoë 山田", "© 1987 Zoë")
XMP = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/"
    ps:DateCreated="1987-06-05T04:03:02.50+02:00">
  <dc:creator><rdf:Seq><rdf:li>Zoë 山田</rdf:li></rdf:Seq></dc:creator>
  <dc:rights><rdf:Alt><rdf:li>© 1987 Zoë</rdf:li><rdf:li xml:lang="de">Rechte</rdf:li></rdf:Alt></dc:rights>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""


STATED_TAGS = {
    Tag.Artist: STATED.artist.encode(),
    Tag.Copyright: STATED.copyright.encode(),
    Tag.XResolution: 2400,
    Tag.YResolution: 1200,
    Tag.DateTime: "2020:01:01 00:00:00",
    IFD.Exif: {Tag.DateTimeOriginal: "1987:06:05 04:03:02"},
    IFD.GPSInfo: {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (52, 31, 7), GPS.GPSMapDatum: "home address"},
}


def stated_exif():
    exif = Image.Exif()
    exif.update(STATED_TAGS)
    return exif.tobytes()


def saved_layers(scan_path, picture_format):
    density = measure_density(read_scan(scan_path), FilmOptions(scan_type="positive", crop=(0, 0, 0.9, 0.9)))
    result = SeparationResult(density.positive, density.positive, Balance(), "one_pass", "id", {})
    turned = (Finish(), Finish(turn=90))
    return save_results(scan_path.parent / "out", "x", density, result, picture_format=picture_format, finishes=turned)


@pytest.mark.parametrize("picture_format", FORMATS)
@pytest.mark.parametrize("name", [*FORMATS, "webp"])
def test_from_the_scan_to_the_layers(tmp_path, photo, name, picture_format):
    stated = {"tiffinfo": STATED_TAGS} if name == "tiff" else {"exif": stated_exif()}
    Image.fromarray(photo).save(tmp_path / f"scan.{name}", **stated)
    assert b"home address" in (tmp_path / f"scan.{name}").read_bytes()
    paths = saved_layers(tmp_path / f"scan.{name}", picture_format)
    for path, dpi in ((paths.layer_a, (2400, 1200)), (paths.layer_b, (1200, 2400))):
        with Image.open(path) as image:
            exif = image.getexif()
            assert image.info["dpi"] == pytest.approx(dpi, abs=0.013)
            assert exif[Tag.Artist].encode("latin-1").decode() == STATED.artist
            assert exif[Tag.Copyright].encode("latin-1").decode() == STATED.copyright
            assert exif[Tag.DateTime] == exif.get_ifd(IFD.Exif)[Tag.DateTimeOriginal] == "1987:06:05 04:03:02"
            assert IFD.GPSInfo not in exif and b"home address" not in path.read_bytes()


@settings(max_examples=40)
@given(
    st.sampled_from(FORMATS),
    st.builds(
        Metadata,
        st.none() | st.tuples(st.integers(1, 20000), st.integers(1, 20000)),
        st.none() | st.datetimes(datetime(1826, 1, 1)).map(lambda date: date.replace(microsecond=0)),
        *[st.none() | st.text("ab é©山<&;", min_size=1).map(lambda text: f"({text})")] * 2,
    ),
)
def test_what_is_written_is_read_and_nothing_is_made_up(tmp_path_factory, picture_format, metadata):
    path = tmp_path_factory.mktemp("written") / f"layer.{picture_format}"
    write_picture(path, np.zeros((4, 4, 3), np.float32), metadata=metadata)
    assert read_scan(path).metadata == metadata


@pytest.mark.parametrize("form", ["text", "compressed", "xmp"])
def test_png_text(tmp_path, photo, form):
    chunks = PngImagePlugin.PngInfo()
    texts = {"Author": STATED.artist, "Copyright": STATED.copyright, "Creation Time": "Fri, 5 Jun 1987 04:03:02 +0200"}
    for keyword, text in ({"XML:com.adobe.xmp": XMP} if form == "xmp" else texts).items():
        chunks.add_text(keyword, text, zip=form == "compressed")
    chunks.add_text("workflow", "of another run")
    Image.fromarray(photo).save(tmp_path / "scan.png", pnginfo=chunks, dpi=STATED.dpi)
    assert read_scan(tmp_path / "scan.png").metadata == STATED


def test_a_jpeg_with_xmp_and_a_placeholder_resolution(tmp_path, photo):
    exif = Image.Exif()
    exif.update({Tag.XResolution: 72, Tag.YResolution: 72, Tag.DateTime: "2020:01:01 00:00:00", Tag.Artist: "   "})
    packet = b"http://ns.adobe.com/xap/1.0/\0" + XMP.encode()
    segment = b"\xff\xe1" + (len(packet) + 2).to_bytes(2, "big") + packet
    Image.fromarray(photo).save(tmp_path / "scan.jpg", exif=exif, dpi=STATED.dpi, extra=segment)
    assert read_scan(tmp_path / "scan.jpg").metadata == STATED


def test_heic(tmp_path, photo):
    pytest.importorskip("pillow_heif").from_pillow(Image.fromarray(photo)).save(tmp_path / "a.heic", exif=stated_exif())
    assert read_scan(tmp_path / "a.heic").metadata == STATED


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(6, len(stated_exif()) - 1), st.integers(0, 255)), min_size=1, max_size=6))
def test_damaged_exif_never_costs_the_picture(tmp_path_factory, photo, changes):
    exif, folder = bytearray(stated_exif()), tmp_path_factory.mktemp("damaged")
    for position, value in changes:
        exif[position] = value
    Image.fromarray(photo[:8, :8]).save(folder / "scan.jpg", exif=bytes(exif))
    scan = read_scan(folder / "scan.jpg")
    write_picture(folder / "layer.jpg", scan.pixels, metadata=scan.metadata)
    assert read_scan(folder / "layer.jpg").pixels.shape == (8, 8, 3)


def test_a_png_holds_further_text(tmp_path, photo):
    text = {"workflow": json.dumps({"nodes": ["写真"] * 5000}), "prompt": "{}"}
    write_picture(tmp_path / "layer.png", np.float32(photo / 255), metadata=Metadata(png_text=text))
    with Image.open(tmp_path / "layer.png") as image:
        assert text.items() <= image.info.items()
    assert b"tEXtworkflow\0{" in (tmp_path / "layer.png").read_bytes()  # The kind of chunk that every editor reads.
