import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from partwise import images
from partwise.images import PhotoError, encode, load_photo
from support.photos import RED, STORED, WHITE, assert_is_scene, saved, scene

FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF"]
quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def turned(orientation, format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(Image.fromarray(STORED[orientation](np.asarray(scene()))), format, exif=exif.tobytes())


def png_claiming(width, height):
    data = saved(scene(), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_loads_whatever_the_file_is_called(format, tmp_path):
    path = tmp_path / "=é <b> $ photo.JPG"
    path.write_bytes(saved(scene(), format))
    assert_is_scene(load_photo(path))
    assert_is_scene(load_photo(str(path), longest=48), (48, 32))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright_once(orientation, format):
    data = turned(orientation, format)
    assert_is_scene(load_photo(load_photo(data)))
    assert_is_scene(load_photo(data, longest=24), (24, 16))
    assert_is_scene(load_photo(Image.open(io.BytesIO(data))))


def test_a_broken_exif_block_does_not_cost_the_photo():
    assert_is_scene(load_photo(saved(scene(), "PNG", exif=b"Exif\0\0nonsense")))


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG", "TIFF", "MPO"])
def test_the_first_of_several_frames_is_used(format):
    black = Image.new("RGB", (96, 64))
    assert_is_scene(load_photo(saved(scene(), format, save_all=True, append_images=[black])))


def test_palette_cmyk_and_grey_become_rgb():
    assert_is_scene(load_photo(saved(scene().quantize(4), "PNG")))
    assert_is_scene(load_photo(saved(scene().convert("CMYK"), "JPEG")))
    assert load_photo(saved(Image.new("L", (20, 20), 77), "PNG")).getpixel((0, 0)) == (77, 77, 77)


@pytest.mark.parametrize("longest", [1024, 16])
@pytest.mark.parametrize(
    ("mode", "colour", "options"),
    [
        ("RGBA", (255, 0, 0, 0), {}),
        ("LA", (0, 0), {}),
        ("P", 0, {"transparency": 0}),
        ("L", 9, {"transparency": 9}),
        ("RGB", RED, {"transparency": RED}),
    ],
)
def test_colours_hidden_by_transparency_stay_hidden(mode, colour, options, longest):
    data = saved(Image.new(mode, (32, 32), colour), "PNG", **options)
    assert load_photo(data, longest).getpixel((5, 5)) == WHITE


def test_half_transparent_black_becomes_grey():
    assert load_photo(Image.new("RGBA", (20, 20), (0, 0, 0, 128))).getpixel((0, 0)) == (127, 127, 127)


RAMP = np.tile(np.arange(256), (16, 1))


@pytest.mark.parametrize(("format", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2")])
@pytest.mark.parametrize("white", [65535, 4095])
def test_deep_grey_is_rescaled_and_not_clipped(format, dtype, white):
    deep = Image.fromarray((RAMP * white / 255).round().astype(dtype))
    np.testing.assert_array_equal(np.asarray(load_photo(saved(deep, format)))[..., 0], RAMP)


@pytest.mark.parametrize("channels", [None, 1, 3])
@pytest.mark.parametrize("array", [RAMP, RAMP.astype("u1"), RAMP.astype("u2") * 257, RAMP / 255, RAMP.astype("f4")])
def test_arrays_of_every_usual_range_give_the_same_pixels(array, channels):
    array = array if channels is None else np.stack([array] * channels, axis=-1)
    np.testing.assert_array_equal(np.asarray(load_photo(array)), np.stack([RAMP] * 3, axis=-1))


def test_an_array_with_alpha_is_flattened():
    assert load_photo(np.zeros((20, 20, 4))).getpixel((0, 0)) == WHITE


def test_a_large_jpeg_and_a_panorama_keep_their_shape():
    assert_is_scene(load_photo(saved(scene(4099, 3001), "JPEG")), (1024, 750))
    assert_is_scene(load_photo(saved(scene(5000, 500), "JPEG")), (1024, 102))


def test_the_callers_image_is_left_alone():
    original = Image.open(io.BytesIO(turned(6, "JPEG")))
    load_photo(original, longest=16)
    assert (original.size, original.getexif()[0x0112]) == ((64, 96), 6)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7 and so on", "PDF"),
        (b"a shopping list", "not an image"),
        (saved(scene(), "EPS"), "not an image"),
        (saved(scene(1, 1), "PNG"), "too small"),
        (saved(scene(2000, 20), "PNG"), "too narrow"),
        (png_claiming(9000, 9000), "limit of 70 megapixels"),
        (png_claiming(15_000, 15_000), "limit of 210 megapixels"),
        (png_claiming(100_000, 100_000), "limit of 210 megapixels"),
        ("no/such/photo.jpg", "does not exist"),
        (".", "folder"),
        (None, "not NoneType"),
        (np.zeros((3, 64, 64)), "shape"),
        (np.zeros((0, 0)), "too small"),
        (np.full((20, 20), "a"), "not real numbers"),
        (np.full((20, 20), np.nan), "NaN"),
        (np.full((20, 20), -2.0), "from -2"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_what_is_not_a_usable_photo_is_refused_with_its_cause(photo, cause):
    with pytest.raises(PhotoError, match=cause):
        load_photo(photo)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_cut_short_is_called_so(format):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    data = saved(Image.fromarray(noise), format)
    with pytest.raises(PhotoError, match="cut short"):
        load_photo(data[: len(data) // 2])


def test_a_file_over_the_byte_limit_is_refused(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as stream:
        stream.truncate(images.MAX_BYTES + 1)
    with pytest.raises(PhotoError, match="limit of 200 MB"):
        load_photo(tmp_path / "huge.jpg")


def test_threads_each_get_their_own_photo():
    photos = [saved(Image.new("L", (64, 64), shade), "PNG") for shade in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert [image.getpixel((0, 0))[0] for image in pool.map(load_photo, photos)] == list(range(40))


def test_encoding_writes_the_format_asked_for():
    assert Image.open(io.BytesIO(encode(scene().convert("RGBA")))).format == "JPEG"
    assert Image.open(io.BytesIO(encode(scene(), "PNG"))).tobytes() == scene().tobytes()


@quick
@given(st.integers(16, 400), st.integers(16, 400), st.integers(16, 500), st.sampled_from(["JPEG", "PNG"]))
def test_a_photo_shrinks_in_proportion_and_never_grows(width, height, longest, format):
    image = load_photo(saved(scene(width, height), format), longest)
    assert max(image.size) == min(longest, max(width, height))
    assert abs(image.width * height - image.height * width) <= max(width, height)


SOUND = {format: saved(scene(), format) for format in FORMATS}


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(quick, max_examples=200)
@given(st.sampled_from(FORMATS), st.integers(0, 600), st.binary(min_size=1, max_size=4))
def test_damaged_bytes_give_a_photo_or_one_sentence(format, position, junk):
    data = SOUND[format]
    position %= len(data)
    try:
        assert load_photo(data[:position] + junk + data[position + len(junk) :]).mode == "RGB"
    except PhotoError as error:
        assert str(error).endswith(".") and ". " not in str(error)
