from itertools import permutations
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from partwise.study.agreement import analyse, kendall_tau, top_k_recall
from partwise.study.responses import Response

quick = settings(derandomize=True, deadline=None, max_examples=60)
tied_weights = st.lists(st.integers(0, 4), min_size=2, max_size=5)


def test_three_of_the_top_four_is_a_recall_of_three_quarters():
    assert top_k_recall([0.30, 0.25, 0.04, 0.20, 0.15, 0.06], 4) == 0.75


def test_one_swapped_pair_in_six_costs_a_third():
    assert kendall_tau([0.3, 0.4, 0.2, 0.1]) == pytest.approx(2 / 3)


def test_equal_weights_agree_with_nobody():
    assert kendall_tau([0.25] * 4) == 0


@quick
@given(tied_weights.filter(lambda weights: len(set(weights)) > 1))
def test_tau_and_ranks_match_scipy(weights):
    assert kendall_tau(weights) == pytest.approx(stats.kendalltau(range(len(weights), 0, -1), weights)[0])
    concepts = tuple("abcde"[: len(weights)])
    results = analyse([Response("P1", "x", concepts, tuple(weights))]).gate.by_concept
    ranks = {result.concept: result.model_rank for result in results}
    assert [ranks[concept] for concept in concepts] == stats.rankdata([-weight for weight in weights]).tolist()


@quick
@given(tied_weights, st.data())
def test_recall_is_the_mean_over_every_way_to_break_ties(weights, data):
    k = data.draw(st.integers(1, len(weights) - 1))
    orders = [sorted(order, key=lambda i: -weights[i]) for order in permutations(range(len(weights)))]
    assert top_k_recall(weights, k) == pytest.approx(fmean(sum(i < k for i in o[:k]) / k for o in orders))


@quick
@given(tied_weights, st.data())
def test_random_orders_recall_k_over_K(weights, data):
    k = data.draw(st.integers(1, len(weights) - 1))
    assert fmean(top_k_recall(order, k) for order in permutations(weights)) == pytest.approx(k / len(weights))
