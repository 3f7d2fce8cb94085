import pytest

from partwise.faces import face_crop, find_faces
from partwise.faces.cover import find_cover
from partwise.images import load_photo
from support.portraits import HEAD, SAMPLES, in_sunglasses, masked


def cover_of(photo, equalise=True):
    return find_cover(face_crop(photo, find_faces(photo)[0], equalise))


@pytest.mark.parametrize("photo", [HEAD, load_photo(SAMPLES / "faces" / "grace-hopper.jpg")], ids=["bare", "glasses"])
def test_a_face_that_can_be_seen_has_no_cover(photo):
    assert cover_of(photo) is None


@pytest.mark.parametrize("equalise", [True, False])
def test_a_mask_covers_the_mouth_and_not_the_eyes(equalise):
    cover = cover_of(masked(), equalise)
    assert "cover the mouth," in cover.warning
    assert cover.over(16, 16)[11:14, 6:10].all() and not cover.over(16, 16)[:6].any()


def test_sunglasses_cover_the_eyes_and_not_the_mouth():
    cover = cover_of(in_sunglasses())
    assert cover.what == "the eyes" and not cover.cells[8:].any()
