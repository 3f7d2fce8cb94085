import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from partwise.model.framing import Frame, Framing, without_slivers
from partwise.model.pixels import WHOLE


def occurrence_of(assignment):
    """From a grid of 0, 1, or 2 for the background."""
    return torch.nn.functional.one_hot(assignment, 3).permute(2, 0, 1).float()


def test_the_frame_hugs_the_object_and_ignores_a_stray_token():
    assignment = torch.full((10, 10), 2)
    assignment[2:4, 1:9], assignment[9, 0] = 0, 1
    frame = Framing(12, 14, around_object=True).frame(occurrence_of(assignment), aspect=1)
    assert frame.box == pytest.approx((0.075, 0.175, 0.925, 0.425))
    assert frame.columns / frame.rows == pytest.approx(0.85 / 0.25, rel=0.2)


def test_with_no_object_the_frame_is_the_whole_image():
    assert Framing(5, 14, around_object=True).frame(occurrence_of(torch.full((4, 4), 2)), 1) == Frame(WHOLE, 5, 5)


def test_patches_take_the_concept_that_lies_under_them():
    assignment = torch.tensor([[2, 2, 0, 0], [2, 2, 1, 1], [2, 2, 2, 2], [2, 2, 2, 2]])
    assert Framing(3, 14).assign(occurrence_of(assignment), Frame((0.25, 0, 1, 0.5), 2, 3)).tolist() == [
        [-1, 0, 0],
        [-1, 1, 1],
    ]


def test_a_negative_margin_cuts_into_the_outermost_tokens():
    assignment = torch.full((10, 10), 2)
    assignment[2:4, 1:9] = 0
    frame = Framing(12, 14, around_object=True, margin=-0.2).frame(occurrence_of(assignment), aspect=1)
    assert frame.box == pytest.approx((0.12, 0.22, 0.88, 0.38))


def test_a_concept_with_too_few_patches_is_read_by_nobody():
    assignment = torch.tensor([[0, 0, 2], [0, 1, 2], [2, 1, 2]])
    framing = Framing(3, 14, fewest_patches=3)
    assert framing.assign(occurrence_of(assignment), Frame(WHOLE, 3, 3)).tolist() == [
        [0, 0, -1],
        [0, -1, -1],
        [-1, -1, -1],
    ]


@given(st.lists(st.integers(-1, 7), min_size=1, max_size=40), st.integers(1, 8))
def test_a_concept_keeps_all_of_its_patches_or_none(patches, fewest):
    kept = without_slivers(torch.tensor([patches]), fewest)
    assert kept.tolist() == [[concept if patches.count(concept) >= fewest else -1 for concept in patches]]
