import numpy as np
import pytest
from PIL import Image

from railzoo.core.errors import NotInspectable
from railzoo.io.images import ImageReader, encode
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


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp"])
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
