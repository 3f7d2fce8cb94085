"""Hard faces, through a model. No test rests on what the model has learnt."""

import io

import numpy as np
import pytest

import partwise
from partwise.faces import face_crop
from support.portraits import HEAD, HEAD_FACE, crowd, masked


@pytest.fixture(scope="module")
def model():
    return partwise.load("faces")


def test_an_overturned_face_is_read_upright_and_painted_where_it_lies(model):
    upright, turned = model.explain(HEAD), model.explain(HEAD.rotate(90))
    assert "turned upright" in turned.evidence.notes[0] and not upright.evidence.notes
    painted = upright.mask >= 0
    assert (np.rot90(turned.mask, -1) == upright.mask)[painted].mean() > 0.6
    assert (turned.mask == upright.mask)[painted].mean() < 0.5
    tinted = np.asarray(turned.overlay()).sum(axis=-1) > 0.75 * np.asarray(turned.photo).sum(
        axis=-1
    )  # the rest is dimmed
    assert (tinted == (turned.mask >= 0)).mean() > 0.95
    for index, concept in enumerate(turned.concepts):
        assert concept.area == pytest.approx((turned.mask == index).mean(), abs=0.002)
    assert model.explain(HEAD.rotate(90), mask=turned.mask).probability == pytest.approx(turned.probability)


def test_a_small_face_in_a_large_file_is_read(model):
    photo, (frame,) = crowd(80, 1)
    photo.save(file := io.BytesIO(), "JPEG", quality=92)
    assert np.array(model.explain(file).evidence.face) * 4000 / 1024 == pytest.approx(frame, abs=16)


def test_faces_that_were_too_small_are_mentioned(model):
    photo, _ = crowd(19, 3, (900, 700))
    with pytest.raises(partwise.PartwiseError, match=r"No face was found.*too small to be looked for"):
        model.explain(photo)
    photo.paste(HEAD, (680, 480))
    (explanation,) = model.explain_all(photo)
    assert "too small to be looked for" in explanation.evidence.notes[0]


def test_a_face_turned_aside_is_warned_of(model, monkeypatch):
    monkeypatch.setattr("partwise.faces.detector._pose", lambda _: (0.0, 0.5))
    assert any("turned to one side" in warning for warning in model.explain(HEAD).to_json()["warnings"])


def test_a_covered_part_is_not_visible_and_nothing_under_the_mask_is_read(model):
    bare, covered = model.explain(HEAD), model.explain(masked())
    assert any("cover the mouth" in warning for warning in covered.warnings)
    assert not any("cover" in warning for warning in bare.warnings)
    assert (covered.mask[125:148, 92:128] == -1).all()
    mouth = covered.concepts[np.bincount(bare.mask[136:150, 96:124].ravel() + 1).argmax() - 1]
    assert (mouth.present, mouth.weight) == (False, 0) and any(concept.present for concept in covered.concepts)


def test_a_data_sets_own_crop_is_read_whole_whatever_covers_it(model):
    crop = face_crop(masked(), HEAD_FACE)
    assert not any("cover" in warning for warning in model.explain(crop).warnings)
