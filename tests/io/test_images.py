import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from railzoo.core.errors import NotInspectable
from railzoo.io.images import ImageReader, encode, image_size
from railzoo.testing.tiny import rail_picture

GREY = rail_picture((161, 127))


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.png"),
        ("RGB", "a.BMP"),
        ("RGBA", "a.PNG"),
        ("P", "a.png"),
        ("L", "a.tif"),
        ("RGB", "ü 1.tiff"),
    ],
)
def test_every_kind_of_file_gives_the_same_pixels(tmp_path, mode, name):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name)
    np.testing.assert_array_equal(ImageReader(tmp_path / name).grey(), GREY)


@pytest.mark.parametrize("source", [Image.fromarray(GREY), np.dstack([GREY] * 3), GREY / 255])
def test_pictures_in_memory_give_the_same_pixels(source):
    np.testing.assert_array_equal(ImageReader(source).grey(), GREY)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_pixels_are_scaled_not_clipped(tmp_path, bits):
    deep = np.rint(GREY * ((2**bits - 1) / 255)).astype(np.uint16)
    Image.fromarray(deep).save(tmp_path / "a.png")
    np.testing.assert_array_equal(ImageReader(tmp_path / "a.png").grey(), GREY)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_exif_rotation_is_applied(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    quality = {"quality": 98} if suffix == ".jpg" else {}
    Image.fromarray(np.rot90(GREY)).save(tmp_path / f"a{suffix}", exif=exif, **quality)
    image = ImageReader(tmp_path / f"a{suffix}")
    assert image.size == (161, 127)
    assert np.abs(image.grey().astype(int) - GREY).mean() < 1.5


@pytest.mark.parametrize("shrink", [2, 4, 8])
def test_a_jpeg_decoded_small_matches_one_shrunk_afterwards(tmp_path, shrink):
    (tmp_path / "a.jpg").write_bytes(encode(GREY, quality=98))
    small, shrunk = ImageReader(tmp_path / "a.jpg").grey(shrink), ImageReader(GREY).grey(shrink)
    assert small.shape == shrunk.shape
    assert np.abs(small.astype(int) - shrunk).mean() < 1.5


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif"])
@pytest.mark.parametrize("share", [0, 0.02, 0.6])
def test_a_file_that_is_cut_short_is_unreadable(tmp_path, suffix, share):
    whole = encode(GREY, suffix)
    (tmp_path / f"a{suffix}").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(NotInspectable, match="unreadable"):
        ImageReader(tmp_path / f"a{suffix}").grey(2)


def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "a.png")
    with pytest.raises(NotInspectable, match="past the limit"):
        ImageReader(tmp_path / "a.png")


@pytest.mark.parametrize("pixels", [GREY / np.float32(255), GREY.astype(np.int32)])
def test_a_tiff_of_32_bits(pixels, tmp_path):
    Image.fromarray(pixels).save(tmp_path / "a.tif")
    np.testing.assert_array_equal(ImageReader(tmp_path / "a.tif").rgb(), np.dstack([GREY] * 3))


def test_colours_keep_their_order(tmp_path):
    Image.new("RGBA", (4, 4), (200, 100, 10, 255)).save(tmp_path / "a.png")
    assert ImageReader(tmp_path / "a.png").rgb()[0, 0].tolist() == [200, 100, 10]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_each_orientation_is_turned_as_pillow_turns_it(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(GREY).save(tmp_path / "turned.png", exif=exif)
    Image.fromarray(GREY).save(tmp_path / f"a{suffix}", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(tmp_path / "turned.png"))
    np.testing.assert_array_equal(ImageReader(tmp_path / f"a{suffix}").grey(), upright)


JPEG = encode(GREY)
FLAWED_JPEGS = {
    "padding in the header": JPEG.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
    "filler after the pixels": JPEG[:-2] + bytes(500) + JPEG[-2:],
    "a few bytes after the pixels": JPEG[:-2] + b"camera 12" + JPEG[-2:],
    "bytes after the end": JPEG + bytes(100),
    "an odd revision": JPEG.replace(b"JFIF\0\1\1", b"JFIF\0\2\1"),
}


@pytest.mark.parametrize("flaw", FLAWED_JPEGS)
def test_a_harmless_flaw_in_a_jpeg_changes_nothing_and_hides_no_truncation(tmp_path, flaw):
    flawed = FLAWED_JPEGS[flaw]
    assert flawed != JPEG
    files = {
        "clean": JPEG,
        "flawed": flawed,
        "cut": flawed[:2000],
        "closed": flawed[:2000] + JPEG[-2:],
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    clean, same, *short = (ImageReader(tmp_path / name) for name in files)
    np.testing.assert_array_equal(same.grey(2), clean.grey(2))
    np.testing.assert_array_equal(same.rgb(), clean.rgb())
    for image in short:
        with pytest.raises(NotInspectable, match="unreadable"):
            image.grey()


COLOUR = np.dstack([GREY, GREY // 2, 255 - GREY])


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (255 - GREY, {"photometric": "miniswhite"}, GREY),
        (65535 - GREY * np.uint16(257), {"photometric": "miniswhite", "compression": "lzw"}, GREY),
        (COLOUR.transpose(2, 0, 1), {"planarconfig": "separate", "photometric": "rgb"}, COLOUR),
        (
            COLOUR.transpose(2, 0, 1) * np.uint16(257),
            {"planarconfig": "separate", "photometric": "rgb", "tile": (32, 32)},
            COLOUR,
        ),
        (GREY > 60, {"photometric": "minisblack"}, 255 * (GREY > 60)),
        (255 - GREY, {"colormap": np.tile(np.arange(65535, -1, -257, "u2"), (3, 1))}, GREY),
    ],
)
def test_a_tiff_of_any_layout(tmp_path, stored, options, expected, byteorder):
    tifffile.imwrite(tmp_path / "a.tif", stored, byteorder=byteorder, **options)
    assert (ImageReader(tmp_path / "a.tif").rgb() == np.atleast_3d(expected)).all()


@pytest.mark.parametrize("order", [1, -1])
def test_a_thumbnail_page_is_passed_over_but_a_second_frame_is_not(tmp_path, order):
    for name, other in (("a.tif", GREY[::8, ::8]), ("b.tif", GREY)):
        for page in (GREY, other)[::order]:
            tifffile.imwrite(tmp_path / name, page, append=True)
    np.testing.assert_array_equal(ImageReader(tmp_path / "a.tif").grey(), GREY)
    assert image_size(tmp_path / "a.tif") == (161, 127)
    with pytest.raises(NotInspectable, match="several pages"):
        ImageReader(tmp_path / "b.tif")


@pytest.mark.parametrize("compression", [None, "lzw", "zlib"])
@given(st.integers(4, 400), st.integers(0, 255), st.floats(0.01, 1))
def test_a_damaged_tiff_is_read_or_refused_without_a_traceback(compression, at, value, share):
    whole = io.BytesIO()
    tifffile.imwrite(whole, GREY, compression=compression)
    content = bytearray(whole.getvalue())
    content[at] = value
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(NotInspectable):
        Path(folder, "a.tif").write_bytes(content[: int(min(1, 2 * share) * len(content))])
        image = ImageReader(Path(folder, "a.tif"))
        assert image.grey().shape == image.size[::-1]


@pytest.mark.parametrize("name", ["a.png", "a.webp"])
def test_an_animation_is_not_taken_for_its_first_frame(tmp_path, name):
    first, second = Image.fromarray(GREY), Image.fromarray(GREY[::-1])
    first.save(tmp_path / name, save_all=True, append_images=[second])
    with pytest.raises(NotInspectable, match="animation"):
        ImageReader(tmp_path / name)
