import json
import math
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from partwise import PartwiseError
from partwise.charts.drawing import layout
from partwise.induction import Hierarchy

ROWS = [[1.0, 0.1], [0.0, 1.0], [9.0, 0.0], [0.1, 5.0]]  # two pairs by direction, whatever their lengths
LABELS = ["crane", "tabby, tabby cat", "crane", "Persian cat"]


def sigmoid(gap):
    return 1 / (1 + math.exp(-gap))


@pytest.mark.parametrize(
    "weights", [ROWS, np.float16(ROWS), torch.nn.Parameter(torch.tensor(ROWS)), torch.tensor(ROWS).bfloat16()]
)
@pytest.mark.parametrize("labels", [LABELS, {str(row): LABELS[row] for row in (3, 1, 0, 2)}])
def test_classes_whose_rows_point_the_same_way_are_paired(weights, labels):
    nodes = json.loads(json.dumps(Hierarchy(weights, labels).to_json()))["nodes"]
    assert [node["class"] for node in nodes[:4]] == LABELS
    assert sorted(node["children"] for node in nodes[4:6]) == [[0, 2], [1, 3]]
    assert "2 cranes" in [node["name"] for node in nodes]


def test_soft_inference_recovers_from_the_turn_that_binds_hard_inference():
    hierarchy, logits = Hierarchy(ROWS, LABELS), torch.tensor([1.1, 4.0, 1.0, -2.0], requires_grad=True)
    cranes = sigmoid(1.05 - 1.0)
    by_hand = [cranes * sigmoid(0.1), (1 - cranes) * sigmoid(6), cranes * sigmoid(-0.1), (1 - cranes) * sigmoid(-6)]
    assert hierarchy.soft(logits) == pytest.approx(by_hand) and hierarchy.hard(logits) == 0
    assert hierarchy.hard(torch.stack([logits, -logits])).tolist() == [0, 3]
    assert [hierarchy.path(logits, hard)[-1].child for hard in (False, True)] == [LABELS[1], "crane"]
    assert math.prod(step.probability for step in hierarchy.path(logits[None])) == pytest.approx(by_hand[1])


@pytest.mark.parametrize(
    ("weights", "labels", "cause"),
    [
        (torch.nn.Linear(2, 4), LABELS, r"\.weight"),
        (np.array(ROWS).T, LABELS, "transpose"),
        (ROWS, LABELS[:3], "4 rows, but there are 3 labels"),
        (ROWS[:1], ["one"], "from 2 to"),
        ([1.0, 2.0], ["a", "b"], r"\(classes, width\)"),
        ([[1.0], [math.nan]], ["a", "b"], "not numbers"),
        ("model.safetensors", LABELS, "array of numbers"),
        ([[1.0], [2.0, 3.0]], ["a", "b"], "array of numbers"),
        (ROWS, "abcd", "must be a list"),
        (ROWS, None, "must be a list"),
        (ROWS, {"a": 0, "b": 1, "c": 2, "d": 3}, "each class's number"),
    ],
)
def test_a_bad_layer_is_refused_with_its_cause(weights, labels, cause):
    with pytest.raises(PartwiseError, match=cause):
        Hierarchy(weights, labels)


def test_logits_must_fit():
    hierarchy = Hierarchy(ROWS, LABELS)
    with pytest.raises(PartwiseError, match=r"\(images, 4\)"):
        hierarchy.soft(np.zeros(5))
    with pytest.raises(PartwiseError, match="one image"):
        hierarchy.draw(np.zeros((2, 4)))


@given(st.integers(2, 40), st.integers(0, 99))
def test_every_node_has_a_row_of_its_own_and_no_links_cross(classes, seed):
    rows = np.random.default_rng(seed).integers(-1, 2, size=(classes, 3))  # with ties, and rows of zeros
    nodes = layout(Hierarchy(rows, map(str, range(classes))).tree)
    assert all(below - above > 0.49 for above, below in pairwise(sorted(node["y"] for node in nodes)))
    for fork in nodes[classes:]:
        upper, lower = (nodes[child] for child in fork["children"])
        edges = [fork["top"], upper["top"], upper["bottom"], fork["y"], lower["top"], lower["bottom"], fork["bottom"]]
        assert all(second > first - 1e-3 for first, second in pairwise(edges))
        assert 0 <= max(upper["reach"], lower["reach"]) < fork["reach"] <= 1
