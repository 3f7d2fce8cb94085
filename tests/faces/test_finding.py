import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from partwise.faces import face_crop, find_faces
from partwise.faces.finder import search
from partwise.images import Box, PhotoError, load_photo
from support.portraits import FACE, HEAD, HEAD_FACE, PORTRAIT, SAMPLES, crowd


def assert_frames(box, expected):
    side = expected[2] - expected[0]
    assert box.right - box.left == pytest.approx(box.bottom - box.top)
    assert box == pytest.approx(expected, abs=0.2 * side)


def thumbnail():
    return PORTRAIT.crop(FACE).convert("L").resize((48, 48), Image.Resampling.LANCZOS).convert("RGB")


def noise(side=48):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (side, side), np.uint8)).convert("RGB")


def test_a_portrait_gives_one_square_around_the_face():
    (box,) = find_faces(PORTRAIT)
    assert_frames(box, FACE)


def test_boxes_are_in_pixels_of_the_image_given():
    (box,) = find_faces(PORTRAIT.resize((2048, 2048)))
    assert_frames(box, [4 * edge for edge in FACE])


def test_the_largest_face_comes_first():
    right, left = find_faces(load_photo(SAMPLES / "faces" / "two-portraits.jpg"))
    assert_frames(left, FACE)
    assert right.left > 512 and right.right - right.left > left.right - left.left


def test_every_face_of_a_large_group_is_found():
    head = PORTRAIT.crop((125, 15, 325, 215))
    assert len(find_faces(Image.fromarray(np.tile(np.asarray(head), (3, 5, 1))))) == 15


@settings(derandomize=True, deadline=None, max_examples=8, database=None)
@given(st.integers(64, 300), st.integers(0, 340), st.integers(0, 180))
def test_a_face_is_found_wherever_it_is_pasted(side, left, top):
    frame = Image.new("RGB", (640, 480), (90, 120, 150))
    frame.paste(thumbnail().resize((side, side)), (left, top))
    (box,) = find_faces(frame)
    assert_frames(box, (left, top, left + side, top + side))


def test_any_grey_48_pixel_image_is_taken_whole_and_unchanged():
    for image in (thumbnail(), noise()):
        (box,) = find_faces(image)
        assert box == (0, 0, 48, 48)
        assert face_crop(image, box).tobytes() == image.tobytes()


@pytest.mark.parametrize("resample", [Image.Resampling.NEAREST, Image.Resampling.BICUBIC])
@pytest.mark.parametrize("side", [96, 250])
def test_an_enlarged_crop_is_taken_whole_even_if_no_detector_knows_it(side, resample):
    for image in (thumbnail(), ImageOps.flip(thumbnail())):
        buffer = io.BytesIO()
        image.resize((side, side), resample).save(buffer, "JPEG", quality=90)
        assert find_faces(load_photo(buffer.getvalue())) == [(0, 0, side, side)]


def test_a_tight_colour_crop_is_taken_whole():
    assert find_faces(PORTRAIT.crop(FACE)) == [(0, 0, 95, 95)]


@pytest.mark.parametrize(
    "image",
    [
        Image.new("RGB", (300, 300), "grey"),
        Image.new("RGB", (1024, 21), "white"),
        Image.new("RGB", (16, 16), "red"),
        Image.linear_gradient("L").convert("RGB"),
        noise(200),
        load_photo(SAMPLES / "birds" / "mallard-on-grass.jpg"),
        load_photo(SAMPLES / "birds" / "mallard-on-grass.jpg").convert("L").crop((40, 0, 280, 240)),
    ],
)
def test_an_image_without_a_face_gives_nothing(image):
    assert find_faces(image) == []


def test_a_thin_view_gives_nothing_whatever_lay_in_memory():
    script = """
from PIL import Image
from partwise.faces.detector import Box, Detector
for size in [(1024, 21), (320, 7), (32, 32)] * 5:
    assert Detector().detect(Image.new("L", size, "white"), Box(0, 0, *size)) == []
"""
    dirty = {**os.environ, "MALLOC_PERTURB_": "190"}  # glibc fills new memory with a byte that makes large floats
    subprocess.run([sys.executable, "-c", script], env=dirty, check=True)


def test_small_faces_are_found_in_the_full_size_photo_even_behind_a_large_one():
    photo, frames = crowd(80, 12)
    photo.paste(HEAD.resize((800, 800)), (0, 2200))
    found = search(load_photo(photo), partial(load_photo, photo))
    assert (len(found.faces), found.note) == (13, None)
    for box, frame in zip(sorted(found.faces[1:]), sorted(frames), strict=True):
        assert_frames(Box(*(edge * 4000 / 1024 for edge in box)), frame)


def test_an_ordinary_photo_is_never_loaded_at_full_size():
    assert len(search(PORTRAIT.resize((1024, 1024)), lambda _: pytest.fail("It was enlarged.")).faces) == 1


def test_faces_that_are_too_small_are_mentioned_and_a_photo_without_any_states_the_limit():
    photo, _ = crowd(19, 3, (900, 700))
    photo.paste(HEAD, (680, 480))
    found = search(photo)
    assert len(found.faces) == 1 and "Some faces were too small to be looked for" in found.note
    assert "under 24 pixels" in search(Image.new("RGB", (64, 48))).note


@pytest.mark.parametrize("light", [0.1, 0.04])
@pytest.mark.parametrize("lamp", [False, True])
def test_a_face_is_found_in_poor_light(light, lamp):
    dim = PORTRAIT.point(lambda shade: round(shade * light))
    if lamp:
        dim.paste("white", (400, 0, 512, 200))
    (box,) = find_faces(dim)
    assert_frames(box, FACE)


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_face_is_found_whichever_way_up_it_is(angle):
    (box,) = find_faces(HEAD.rotate(angle))
    assert_frames(box, HEAD_FACE)


def test_threads_do_not_disturb_each_other():
    photos = [PORTRAIT.resize((side, side)) for side in (200, 260, 320, 380)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(find_faces, photos)) == [find_faces(photo) for photo in photos]


def test_a_crop_is_grey_and_spreads_its_shades_evenly():
    crop = np.asarray(face_crop(PORTRAIT, Box(*FACE)))
    assert crop.shape == (48, 48, 3) and np.ptp(crop, axis=-1).max() == 0
    assert np.percentile(crop, [25, 50, 75]) == pytest.approx([64, 128, 191], abs=6)


def test_a_crop_past_the_edge_repeats_the_edge():
    crop = face_crop(Image.new("RGB", (100, 100), (80, 80, 80)), Box(-30.5, -30.5, 60, 60), equalise=False)
    assert np.unique(crop).tolist() == [80]


@pytest.mark.parametrize("box", [Box(5, 5, 5, 50), Box(600, 0, 700, 100), Box(0, 0, float("nan"), 9)])
def test_an_empty_crop_is_refused(box):
    with pytest.raises(PhotoError, match="empty"):
        face_crop(PORTRAIT, box)
