from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from partwise.faces import face_crop, find_faces
from partwise.faces.detector import _pose
from partwise.faces.geometry import cut, scaled, turned_back
from partwise.faces.views import view_face
from partwise.images import Box, load_photo
from support.portraits import HEAD, HEAD_FACE, crowd


def likeness(one, other):
    """Of the inner face."""
    return np.corrcoef(*(np.asarray(crop)[8:44, 8:40, 0].ravel() for crop in (one, other)))[0, 1]


@pytest.mark.parametrize("lean", [0, 10])
def test_a_nearly_upright_face_is_cut_out_as_it_is(lean):
    photo = HEAD.rotate(lean)
    view = view_face(photo, HEAD_FACE)
    assert (view.angle, view.box, view.notes, view.warnings) == (0, HEAD_FACE, (), ())
    assert view.crop == face_crop(photo, HEAD_FACE)


@settings(max_examples=5)
@given(st.integers(35, 325))
def test_a_tilted_face_is_levelled(lean):
    photo = HEAD.rotate(lean, Image.Resampling.BICUBIC)
    view = view_face(photo, find_faces(photo)[0])
    assert abs((view.angle + lean + 180) % 360 - 180) < 10 and "turned upright" in view.notes[0]
    coarse = [crop.reduce(4).resize(crop.size) for crop in (view.crop, face_crop(HEAD, find_faces(HEAD)[0]))]
    assert likeness(*coarse) > 0.6


def test_a_tight_crop_is_turned_but_stays_whole():
    crop = HEAD.crop(HEAD_FACE).rotate(180)
    view = view_face(crop, *find_faces(crop))
    assert view.box == (0, 0, *crop.size) and "upside down" in view.notes[0]


def test_a_fer_image_is_never_turned():
    image = face_crop(HEAD, HEAD_FACE).rotate(180)
    assert view_face(image, Box(0, 0, 48, 48)).crop == image


def test_a_small_face_is_cut_from_the_full_size_photo():
    photo, (frame,) = crowd(80, 1)
    small, box = load_photo(photo), scaled(frame, 1024 / 4000)
    view = view_face(small, box, partial(load_photo, photo))
    assert likeness(view.crop, face_crop(photo, frame)) > 0.999 > 0.98 > likeness(view.crop, face_crop(small, box))


@given(st.floats(-180, 180), st.floats(0, 0.6))
def test_tilt_and_yaw_are_read_from_the_landmarks(tilt, yaw):
    upright = [(-0.5, 0), (0.5, 0), (yaw, 0.6), (-0.4, 1.1), (0.4, 1.1)]  # eyes, nose, corners of the mouth
    landmarks = [100 + 30 * value for point in upright for value in turned_back(*point, tilt)]
    read_tilt, read_yaw = _pose(landmarks)
    assert ((read_tilt - tilt + 180) % 360, read_yaw) == pytest.approx((180, yaw), abs=1e-6)


def test_a_face_turned_aside_draws_a_warning(monkeypatch):
    monkeypatch.setattr("partwise.faces.detector._pose", lambda _: (0.0, 0.5))
    assert "turned to one side" in view_face(HEAD, HEAD_FACE).warnings[0]


def test_a_quarter_turn_brings_the_right_side_to_the_top():
    photo = Image.new("L", (100, 100))
    photo.paste(255, (60, 40, 70, 60))
    rows, columns = np.nonzero(np.asarray(cut(photo, Box(26, 26, 74, 74), 48, 90)) > 127)
    assert (columns.mean(), rows.mean()) == pytest.approx((23.5, 8.5), abs=0.5)
    assert turned_back(0, -15, 90) == pytest.approx((15, 0))
