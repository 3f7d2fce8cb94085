import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise.checkpoint.card import read_card
from partwise.data import Sample
from partwise.disk.folders import shipped_models
from partwise.evaluation.pairing import Pairing, pair
from support.tables import generated_table

CARD = read_card(shipped_models()["faces"])
SAMPLES = [Sample(str(n), n % 7, bytes([n])) for n in range(20)]


@given(st.permutations(SAMPLES), st.integers(1, 20))
def test_images_are_paired_by_contents_and_class_name_in_any_order(shuffled, count):
    backwards = CARD.model_copy(update={"classes": CARD.classes[::-1], "labels": CARD.labels[::-1]})
    theirs = [dataclasses.replace(s, name=f"copy of {s.name}", label=6 - s.label) for s in shuffled[:count]]
    first, second = generated_table(CARD, SAMPLES, hashed=False), generated_table(backwards, theirs, hashed=False)
    they_are_right = {int(sample.name): not wrong for sample, wrong in zip(shuffled, second.wrong, strict=False)}
    pairing = pair(first, CARD, second, backwards)
    assert dict(zip(pairing.rows, pairing.second_right, strict=True)) == they_are_right
    assert set(pairing.only_second) == {row for row, right in they_are_right.items() if right and first.wrong[row]}


@pytest.mark.parametrize(
    ("both", "only_first", "only_second", "expected"),
    [
        (70, 30, 0, "A beats B: the difference is +30.0 points"),
        (70, 0, 30, "A trails B: the difference is -30.0 points"),
        (7, 2, 1, "These images are too few to tell A from B: the difference is +10.0 points"),
        (980, 10, 10, "A matches B: the difference is +0.0 points"),
    ],
)
def test_a_difference_is_claimed_only_beyond_its_interval(both, only_first, only_second, expected):
    kinds = np.repeat([0, 1, 2], [both, only_first, only_second])
    assert Pairing(np.arange(len(kinds)), kinds != 2, kinds != 1).sentence("A", "B").startswith(expected)
