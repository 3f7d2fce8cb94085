"""More than 8 bits a channel: the picture must be that of its 8-bit copy."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from partwise.images import load_photo
from support.photos import STORED, saved, tiff

COLOUR = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
GREY = COLOUR[..., 0]


def by_opencv(ending):
    return lambda values: cv2.imencode(ending, values[..., ::-1] if values.ndim == 3 else values)[1].tobytes()


WRITERS = {
    "array": lambda values: values,
    "png": by_opencv(".png"),
    "pnm": by_opencv(".pnm"),
    "jp2": lambda values: cv2.imencode(
        ".jp2", values[..., ::-1] if values.ndim == 3 else values, [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000]
    )[1].tobytes(),
    "lzw tiff": by_opencv(".tif"),
    "tiff": tiff,
    "big-endian tiff": lambda values: tiff(values, ">"),
}
every_writer = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
grey_and_colour = pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])


def spread(picture, black, white):
    return (black + picture / 255 * (white - black)).round().astype(np.uint16)


def assert_same(photo, picture, longest=1024):
    np.testing.assert_allclose(np.array(load_photo(photo, longest), int), load_photo(picture, longest), atol=1)


@every_writer
@grey_and_colour
@pytest.mark.parametrize("bits", range(8, 17))
def test_any_depth_in_a_16_bit_file_is_the_same_picture(write, picture, bits):
    assert_same(write(spread(picture, 0, 2**bits - 1)), picture)


@every_writer
@grey_and_colour
@pytest.mark.parametrize("bits", [9, 12, 15])
def test_one_hot_pixel_does_not_darken_the_rest(write, picture, bits):
    values, expected = spread(picture, 0, 2**bits - 1), picture.copy()
    values[5, 7], expected[5, 7] = 65535, 255
    assert_same(write(values), expected)


@every_writer
@pytest.mark.parametrize("band", [(7000, 8200), (29_000, 30_500), (2000, 2900)])
def test_a_thermal_cameras_narrow_band_is_spread_despite_a_dead_pixel(write, band):
    values, expected = spread(GREY, *band), GREY.copy()
    values[5, 7] = expected[5, 7] = 0
    assert_same(write(values), expected)


@pytest.mark.parametrize(("black", "white", "dtype"), [(20, 37, "f4"), (290, 310, "f4"), (-1000, 3000, "i2")])
def test_measurements_in_any_unit_are_spread(black, white, dtype):
    assert_same(tiff((black + GREY / 255 * (white - black)).astype(dtype)), GREY)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("white", [255, 2047, 4095, 65535])
def test_a_tiff_in_which_zero_is_white_is_no_negative(order, white):
    values = spread(255 - GREY, 0, white).astype("u1" if white == 255 else "u2")
    assert_same(tiff(values, order, {262: 0}), GREY)


@every_writer
@grey_and_colour
def test_a_dark_or_hazy_photo_that_was_widened_to_16_bits_stays_so(write, picture):
    for dull in (picture // 8, 120 + picture // 8):
        assert_same(write(dull.astype(np.uint16) * 257), dull)


@pytest.mark.parametrize("orientation", STORED)
def test_deep_colour_is_turned_upright(orientation):
    assert_same(tiff(STORED[orientation](spread(COLOUR, 0, 4095)), tags={274: orientation}), COLOUR)


def test_deep_transparency_has_its_own_range():
    alpha = np.where(GREY > 128, 255, 0).astype(np.uint8)
    values = np.dstack([spread(COLOUR, 0, 4095), spread(alpha, 0, 65535)])
    for photo in (values, tiff(values), cv2.imencode(".png", values[..., [2, 1, 0, 3]])[1].tobytes()):
        assert_same(photo, np.dstack([COLOUR, alpha]))


@given(st.integers(16, 300), st.integers(16, 300), st.integers(16, 300), st.sampled_from(["RGBA", "CMYK"]))
def test_shrinking_band_by_band_gives_what_shrinking_whole_does(width, height, longest, mode):
    image = Image.fromarray(COLOUR).resize((width, height))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("partwise.images.pixels._BAND_PIXELS", 1000)
        assert_same(saved(image.convert(mode), "TIFF"), image, longest)
