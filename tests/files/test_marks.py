"""However marks were painted, they give what white on black gives, or are refused with the cause."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import dex_core as dex
from dex_core.examples import EXAMPLE_SCAN, KNOWN_PHOTO
from dex_core.files.samples import to_pillow

SIZE = (300, 200)
ON_A, ON_B = [(40, 50), (130, 70), (90, 150)], [(180, 40), (260, 100), (200, 160)]
PHOTO = Image.open(EXAMPLE_SCAN).convert("RGB").resize(SIZE)
GREY = PHOTO.convert("L")
SCANS = {
    "ordinary": PHOTO,
    "grey": GREY,
    "red": ImageOps.colorize(GREY, (90, 0, 0), (230, 120, 110)),
    "blue": ImageOps.colorize(GREY, (0, 0, 70), (130, 170, 230)),
    "dark": PHOTO.point(lambda level: round(200 * (level / 255) ** 4)),
    "white": PHOTO.point(lambda level: min(255, 130 + level)),
    "negative": ImageOps.colorize(GREY, (220, 140, 90), (70, 35, 25)),
}


def stroke(points, softness=0, width=14):
    mask = Image.new("L", SIZE)
    ImageDraw.Draw(mask).line(points, 255, width)
    return mask.filter(ImageFilter.GaussianBlur(softness))


def painted(ground, *colours, opacity=1, **brush):
    picture = ground.convert("RGB") if isinstance(ground, Image.Image) else Image.new("RGB", SIZE, ground)
    for colour, points in zip(colours, (ON_A, ON_B), strict=False):
        picture.paste(colour, mask=stroke(points, **brush).point(lambda level: round(level * opacity)))
    return picture


def scan_of(picture):
    return dex.Scan.from_array(np.asarray(picture))


def assert_is(mask, truth):
    """Solid wherever the stroke is, and nothing two pixels away from it."""
    truth = truth.resize(mask.shape[::-1])
    inside, near = (np.asarray(truth.filter(kind(5))) for kind in (ImageFilter.MinFilter, ImageFilter.MaxFilter))
    assert (mask[inside > 200] > 0.5).mean() > 0.95
    assert mask[near == 0].max() < 0.25


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marks")

    def save(picture, suffix="png", **options):
        picture.save(folder / f"marks.{suffix}", quality=80, **options)
        return folder / f"marks.{suffix}"

    return save


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("brush", [{}, {"softness": 3}, {"opacity": 0.4}])
@pytest.mark.parametrize(
    ("ground", "colour"),
    [("black", "white"), ("white", "black"), ("white", "red"), ("black", "navy"), ("grey", "white"), ("ivory", "blue")],
)
def test_any_colour_on_a_plain_ground(save, ground, colour, brush, suffix):
    path = save(painted(ground, colour, **brush), suffix)
    assert_is(dex.read_mask(path), stroke(ON_A, brush.get("softness", 0)))
    np.testing.assert_array_equal(dex.read_mask(path, scan_of(PHOTO)), dex.read_mask(path))


@pytest.mark.parametrize(("kind", "level"), [(np.uint8, 1), (np.uint16, 1), (np.uint16, 255), (np.uint8, 128)])
def test_a_mask_of_0_and_any_other_number(save, kind, level):
    truth = np.asarray(stroke(ON_A)) > 0
    np.testing.assert_array_equal(dex.read_mask(save(Image.fromarray(truth.astype(kind) * kind(level)))), truth)


@pytest.mark.parametrize("colour", ["white", "black", "red"])
@pytest.mark.parametrize("opacity", [255, 128, 30])
def test_a_transparent_layer(save, colour, opacity):
    layer = Image.new("RGBA", SIZE, colour)
    layer.putalpha(stroke(ON_A).point(lambda level: level * opacity // 255))
    np.testing.assert_array_equal(dex.read_mask(save(layer), scan_of(PHOTO)), np.asarray(stroke(ON_A)) > 0)


@pytest.mark.parametrize("ground", ["black", "white", PHOTO])
def test_a_painting_that_is_half_transparent_all_over(save, ground):
    layer = painted(ground, "red", "blue")
    layer.putalpha(128)
    hints = dex.read_marks(save(layer), scan_of(PHOTO))
    assert_is(hints.a, stroke(ON_A))
    assert_is(hints.b, stroke(ON_B))


@pytest.mark.parametrize(("ground", "colour", "width"), [("black", "white", 160), ("black", "red", 260)])
def test_much_of_a_frame_may_be_marked(save, ground, colour, width):
    picture = Image.new("RGB", SIZE, ground)
    picture.paste(colour, (0, 0, width, 200))
    assert dex.read_mask(save(picture)).mean(0).tolist() == [1] * width + [0] * (300 - width)


def test_a_mask_that_follows_the_scan_is_not_taken_for_a_copy(save):
    bright = GREY.point(lambda level: 255 * (level > np.quantile(GREY, 0.7)))
    np.testing.assert_array_equal(dex.read_mask(save(bright), scan_of(PHOTO)), np.asarray(bright) > 0)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.sampled_from(list(SCANS)),
    st.sampled_from([("red", "blue"), ((237, 28, 36), (0, 0, 255)), ((255, 30, 60), (0, 90, 255))]),
    st.sampled_from([0, 2]),
    st.sampled_from([SIZE, (240, 160), (450, 300)]),
    st.sampled_from(["png", "jpg"]),
)
def test_red_and_blue_over_a_copy_of_any_scan(save, name, colours, softness, size, suffix):
    path = save(painted(SCANS[name], *colours, softness=softness).resize(size), suffix)
    hints = dex.read_marks(path, scan_of(SCANS[name]))
    assert_is(hints.a, stroke(ON_A, softness))
    assert_is(hints.b, stroke(ON_B, softness))


@pytest.mark.parametrize(
    ("name", "colour", "opacity"),
    [("dark", "white", 1), ("white", "black", 1), ("red", "lime", 1), ("grey", "red", 0.4), ("ordinary", "blue", 0.5)],
)
def test_a_mask_over_a_copy(save, name, colour, opacity):
    path = save(painted(SCANS[name], colour, opacity=opacity), "jpg")
    assert_is(dex.read_mask(path, scan_of(SCANS[name])), stroke(ON_A))


@pytest.mark.parametrize("copy_of", ["scan", "crop", "positive", "another program's positive"])
def test_a_cropped_negative(save, copy_of):
    scan, crop = scan_of(SCANS["negative"]), (20, 10, 290, 190)
    density = dex.measure_density(scan, dex.FilmOptions("negative", crop=crop, border="none"))
    ground = ImageOps.autocontrast(GREY) if copy_of.startswith("another") else SCANS["negative"].copy()
    if copy_of == "positive":
        ground.paste(to_pillow(density.positive), crop)
    copy = painted(ground, "red", "blue")
    copy = copy.crop(crop).resize((240, 160)) if copy_of in ("crop", "positive") else copy
    hints = dex.read_marks(save(copy, "jpg"), scan, density)
    assert_is(hints.a, stroke(ON_A).crop(crop))
    assert_is(hints.b, stroke(ON_B).crop(crop))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("tag_kept", [True, False])
def test_a_copy_that_is_stored_turned(save, orientation, tag_kept):
    def upright(picture):
        picture = picture.copy()
        picture.getexif()[0x112] = orientation
        return ImageOps.exif_transpose(picture)

    exif = Image.Exif()
    exif[0x112] = orientation if tag_kept else 1
    mask = dex.read_mask(save(painted(PHOTO, "red"), "jpg", exif=exif), scan_of(upright(PHOTO)))
    assert_is(mask, upright(stroke(ON_A)))


def mostly_white():
    picture = Image.new("L", SIZE, 255)
    picture.paste(0, (0, 0, 70, 200))
    return picture


@pytest.mark.parametrize(
    ("picture", "read", "cause"),
    [
        (PHOTO, dex.read_marks, "no marks to be seen"),
        (SCANS["red"], dex.read_marks, "no marks to be seen"),
        (painted(PHOTO, "red", "lime"), dex.read_marks, "neither red nor blue"),
        (painted("black", "white"), dex.read_marks, "neither red nor blue"),
        (painted("white", "red", "blue"), dex.read_mask, "give it as --marks"),
        (painted(Image.open(KNOWN_PHOTO).resize(SIZE).rotate(25), "red"), dex.read_marks, "no copy of this scan"),
        (painted(PHOTO, "red").crop((3, 2, 300, 200)), dex.read_mask, "not trimmed"),
        (painted(PHOTO, "red"), lambda path, scan: dex.read_mask(path), "it is a photo"),
        (Image.merge("RGBA", [*PHOTO.split(), ImageOps.invert(stroke(ON_A))]), dex.read_mask, "parts erased"),
        (mostly_white(), dex.read_mask, "its black or its white"),
        (Image.new("L", SIZE, 255), dex.read_mask, "all one colour"),
    ],
)
def test_what_is_ambiguous_is_refused(save, picture, read, cause):
    with pytest.raises(dex.DexError, match=rf"^\S+marks\.png: [^\n]*{cause}[^\n]*$"):
        read(save(picture), scan_of(PHOTO))
