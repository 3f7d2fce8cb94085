import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from scipy import stats

from partwise.errors import PartwiseError
from partwise.study.agreement import analyse
from partwise.study.responses import Response
from partwise.study.summary import as_json, as_text
from support.studies import simulated_responses

WEIGHTS = {"x": {"a": 0.6, "b": 0.3, "c": 0.1}, "y": {"a": 0.3, "b": 0.2, "c": 0.5}}


def said(person: str, image: str, order: str, rating: int | None, shuffled: bool = False) -> Response:
    return Response(person, image, tuple(order), tuple(WEIGHTS[image][c] for c in order), rating, shuffled)


# The gate's orders are abc for x and cab for y. The mean weights, 0.45, 0.25 and 0.3, give acb.
WORKED = [
    said("1", "x", "abc", 5),
    said("2", "x", "bac", 4),
    said("1", "y", "cab", 2, shuffled=True),
    said("2", "y", "cba", 3),
]


def test_a_hand_worked_study():
    report = analyse(WORKED)
    assert (report.mean_rating.value, report.shuffled_rating.value, report.rating_gap.value) == (4, 2, 2)
    assert [(r.k, r.top_k_recall.value, r.fixed_recall.value) for r in report.gate.by_k] == [
        (1, 0.75, 0.25),
        (2, 0.875, 0.625),
    ]
    assert [r.chance_recall for r in report.gate.by_k] == pytest.approx([1 / 3, 2 / 3])
    assert report.gate.kendall_tau.value == pytest.approx((1 + 1 / 3 + 1 + 1 / 3) / 4)
    assert report.people_tau.value == pytest.approx(1 / 3)
    assert report.gate.fixed_tau.value == pytest.approx((1 / 3 - 1 / 3 + 1 / 3 - 1 / 3) / 4)
    assert report.gate.gain_over_fixed.value == pytest.approx(2 / 3)


@pytest.mark.parametrize(("figure", "other"), [("share", "margin"), ("margin", "share")])
def test_agreement_with_shares_or_margins_is_reported_beside_that_with_the_weights(figure, other):
    # By share the orders are bac for x and cba for y. The mean shares, 0.1, 0.45 and 0.25, give bca.
    shares = {"x": {"a": 0.3, "b": 0.6, "c": -0.1}, "y": {"a": -0.1, "b": 0.3, "c": 0.6}}
    responses = [
        replace(r, **{f"{figure}s": tuple(shares[r.image][c] for c in r.concepts)})
        for r in [*WORKED[1:], said("3", "y", "cba", 3)]
    ]
    result = as_json(analyse(responses, top=1))
    assert (result["kendall_tau"], result["top_k_recall"]) == pytest.approx(((1 / 3 + 1 + 1 / 3 + 1 / 3) / 4, 0.75))
    share = result[figure]
    assert (share["kendall_tau"], share["top_k_recall"]) == pytest.approx(((1 + 1 / 3 + 1 + 1) / 4, 1))
    assert share["gain_over_gate"] == pytest.approx(1 / 3)
    assert share["fixed_tau"] == pytest.approx((1 / 3 - 1 / 3 + 1 / 3 + 1 / 3) / 4)
    assert [(each["concept"], each[f"model_{figure}"]) for each in share["by_concept"]] == [
        ("b", 0.45),
        ("c", 0.25),
        ("a", 0.1),
    ]
    assert result[other] is None


def test_people_and_gate_are_compared_by_concept_and_by_image():
    report = analyse(WORKED)
    by_concept = [(c.concept, c.people_rank.value, c.model_rank, c.score) for c in report.gate.by_concept]
    assert by_concept == [("a", 2, 1.5, 0.45), ("c", 2, 2, 0.3), ("b", 2, 2.5, 0.25)]
    by_image = [(i.image, i.answers, i.mean_rating, i.people_first, i.model_first) for i in report.by_image]
    assert by_image == [("x", 2, 4.5, "a", "a"), ("y", 2, 3, "c", "c")]


def test_taus_match_scipy_on_a_simulated_study():
    responses = simulated_responses(np.random.default_rng(0), people=6, images=5, per_person=5)
    gate, people = [], []
    for own in responses:
        others = [r for r in responses if r.image == own.image and r is not own]
        consensus = [np.mean([other.concepts.index(concept) for other in others]) for concept in own.concepts]
        gate.append(-stats.kendalltau(range(6), own.weights).statistic)
        people.append(stats.kendalltau(range(6), consensus).statistic)
    report = analyse(responses)
    assert (report.gate.kendall_tau.value, report.people_tau.value) == pytest.approx((np.mean(gate), np.mean(people)))
    assert (report.gate.top.k, report.gate.top.chance_recall) == (4, pytest.approx(4 / 6))


def test_the_order_of_responses_changes_nothing():
    responses = simulated_responses(np.random.default_rng(1), people=5, images=8, per_person=6)
    assert analyse(responses) == analyse(Random(0).sample(responses, len(responses)))


def test_excluded_people_are_counted_and_change_nothing_else():
    report = analyse([*WORKED, replace(said("3", "x", "cba", 1), excluded=True)])
    assert as_json(report) == as_json(analyse(WORKED)) | {"excluded": 1}


def test_an_image_with_an_absent_concept_has_its_own_chance_level():
    report = analyse([said("1", "x", "abc", None), said("1", "y", "ac", None)])
    assert [(r.chance_recall, r.top_k_recall.value) for r in report.gate.by_k] == [
        (pytest.approx((1 / 3 + 1 / 2) / 2), 0.5),
        (pytest.approx(2 / 3), 1),
    ]


def test_one_unrated_answer_gives_numbers_where_it_can_and_nulls_elsewhere():
    report = analyse([said("1", "x", "abc", None)])
    result = json.loads(json.dumps(as_json(report), allow_nan=False))
    assert (result["top_k_recall"], result["kendall_tau"]) == (1, 1)
    assert result["mean_rating"] is result["people_tau"] is result["kendall_tau_interval"] is None
    assert "Top-2 recall, gate: 100.0%. Chance: 66.7%." in as_text(report)


@pytest.mark.parametrize("top", [-1, 0, 3])
def test_a_recall_that_cannot_miss_is_refused(top):
    with pytest.raises(PartwiseError, match="try 1 to 2"):
        analyse(WORKED, top)


def test_a_study_with_everyone_excluded_says_so():
    with pytest.raises(PartwiseError, match="Every participant is excluded"):
        analyse([replace(response, excluded=True) for response in WORKED])


def test_a_part_may_have_any_name():
    report = analyse([Response("1", "x", ("image", "nan"), (0.4, 0.6))])
    assert (report.by_image[0].people_first, report.by_image[0].model_first) == ("image", "nan")
