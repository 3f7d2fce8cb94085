"""Boxes, repainted masks and closer looks."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import partwise
from partwise import PartwiseError
from partwise.explain.neighbours import nearest
from partwise.images import load_photo
from partwise.model.objects import find_objects, without_other_objects
from support import tiny
from support.explanations import SAMPLES


@pytest.fixture(scope="module")
def pair():
    photo = Image.new("RGB", (320, 128))
    photo.paste(tiny.toy("red toy", 99), (0, 0))
    photo.paste(tiny.toy("gold doll", 99), (160, 0))
    return photo


@pytest.mark.parametrize(("name", "box"), [("red toy", (0, 0, 0.5, 1)), ("gold doll", (0.5, 0, 1, 1))])
def test_a_box_reads_as_that_part_of_the_photo_alone(toy_model, pair, name, box):
    boxed, alone = toy_model.explain(pair, box=box), toy_model.explain(tiny.toy(name, 99))
    assert boxed.probabilities == pytest.approx(alone.probabilities, abs=1e-6)
    halves = np.hsplit(boxed.mask, 2)[:: 1 if box[0] == 0 else -1]
    assert (halves[0] == alone.mask).all() and (halves[1] == -1).all()


@pytest.mark.parametrize(
    "box", [(0, 0, 1), "0011", (0.5, 0, 0.2, 1), (0, 0, 200, 100), (0, 0, np.nan, 1), (0, 0, 1e-3, 1)]
)
def test_a_wrong_box_is_refused(toy_model, pair, box):
    with pytest.raises(PartwiseError, match="box"):
        toy_model.explain(pair, box=box)


def test_the_mask_has_each_concept_s_area_and_given_back_changes_nothing(toy_model):
    photo = tiny.toy("red toy", 99)
    before = toy_model.explain(photo)
    assert before.mask.shape == (128, 160)
    assert [(before.mask == k).mean() for k in range(3)] == pytest.approx([c.area for c in before.concepts], abs=0.01)
    assert toy_model.explain(photo, mask=before.mask).to_json() == before.to_json()


@given(st.integers(0, 999))
def test_any_painting_of_the_patches_survives_being_a_mask(toy_model, seed):
    evidence = toy_model.explain(tiny.toy("red toy", 99)).evidence
    painted = np.random.default_rng(seed).integers(-1, 3, evidence.assignment.shape)
    assert (evidence.assignment_from(toy_model.repaint(evidence, painted).mask()) == painted).all()


def test_erasing_a_concept_is_hiding_it(toy_model):
    photo = tiny.toy("red toy", 99)
    before = toy_model.explain(photo)
    erased = toy_model.explain(photo, mask=np.where(before.mask == 0, -1, before.mask))
    assert before.concepts[0].present and not erased.concepts[0].present
    assert erased.probabilities == pytest.approx(before.hide(before.concepts[0].name).probabilities, abs=1e-2)


@pytest.mark.parametrize("mask", [np.zeros((3, 3), int), np.full((128, 160), 3), np.full((128, 160), 0.5), "head"])
def test_a_wrong_mask_is_refused(toy_model, mask):
    with pytest.raises(PartwiseError, match="mask"):
        toy_model.explain(tiny.toy("red toy", 99), mask=mask)


def test_pooled_experts_cannot_be_repainted(paper_folder):
    with pytest.raises(PartwiseError, match="not isolated"):
        partwise.load(paper_folder).explain(tiny.toy("red toy", 99), mask=np.zeros((128, 160), int))


def test_a_small_bird_is_zoomed_into_from_the_full_size_photo():
    bird = load_photo(SAMPLES / "birds" / "mallard-on-grass.jpg", 600)
    frame = bird.crop((0, 0, 40, 30)).resize((4000, 3000))
    frame.paste(bird, (2600, 700))
    explanation = partwise.load("birds").explain(frame)
    assert explanation.label == "Mallard" and "zoomed in" in explanation.evidence.notes[0]
    left, _, right, _ = explanation.evidence.box
    assert explanation.evidence.seen.width > 1.5 * (right - left)  # more pixels than the loaded photo has there
    down, across = np.argwhere(explanation.mask >= 0).mean(axis=0) * 4000 / 1024
    assert 2600 < across < 2600 + bird.width and 700 < down < 700 + bird.height


def test_the_search_finds_a_bird_that_the_first_look_missed_and_invents_none(monkeypatch):
    monkeypatch.setattr("partwise.explain.zoom.SMALL", 0)
    model, frame = partwise.load("birds"), Image.new("RGB", (4000, 3000), "darkolivegreen")
    frame.paste(tiny.toy("red toy", 99).resize((2400, 1920)), (300, 900))
    alone = model.explain(frame)
    assert alone.unfamiliar and not any("zoomed" in note for note in alone.evidence.notes)
    frame.paste(load_photo(SAMPLES / "birds" / "blue-jay.jpg", 700), (3100, 300))
    assert model.explain(frame).label == "Blue Jay"


def drawn(*rows):
    assignment = torch.tensor([["012.".index(cell) for cell in row] for row in rows])
    return torch.nn.functional.one_hot(assignment, 4).permute(2, 0, 1).float()


def test_a_second_object_is_left_out_but_a_piece_behind_a_branch_is_kept():
    twice = drawn("00112...", "00112...", "........", "...012..")
    assert torch.equal(without_other_objects(twice), drawn("00112...", "00112...", "........", "........"))
    assert not find_objects(drawn("0011.222", "0011.22.")).others.any()


def test_a_part_is_nearest_to_itself_and_then_to_its_own_colour(toy_model):
    others = [toy_model.explain(tiny.toy(*toy)).evidence for toy in (("gold doll", 1), ("red toy", 1), ("red toy", 2))]
    assert nearest(toy_model.network.head.experts, others[2], 0, others) == [2, 1, 0]
