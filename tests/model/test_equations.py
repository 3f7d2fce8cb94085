"""The concept-experts paper's equations, against hand-worked cases and slow literal readings."""

import itertools
import math

import pytest
import torch

from partwise.model.experts import Experts, expert_loss
from partwise.model.gate import MIXINGS, Gate, drop_concepts, gate_loss
from partwise.model.partition import DELTA, occurrence_loss, occurrence_map, residual_pool


def test_eq_1_is_a_softmax_of_smoothed_distances():
    tokens, centres = torch.tensor([[[[0.0, 0.0]]]]), torch.tensor([[1.0, 0.0], [0.0, 2.0]])
    near, far = math.exp(-((1 / 0.5) ** 2) / 2), math.exp(-((2 / 0.8) ** 2) / 2)
    found = occurrence_map(tokens, centres, torch.tensor([0.5, 0.8])).flatten()
    assert found.tolist() == pytest.approx([near / (near + far), far / (near + far)])


def test_residual_pooling_matches_a_literal_reading():
    torch.manual_seed(0)
    tokens, centres, smoothing = torch.randn(1, 2, 3, 4), torch.randn(2, 4), torch.tensor([0.9, 0.7])
    occurrence = torch.rand(1, 2, 2, 3)
    pooled = residual_pool(tokens, occurrence, centres, smoothing)
    for k in range(2):
        places = itertools.product(range(2), range(3))
        total = sum(occurrence[0, k, i, j] * (tokens[0, i, j] - centres[k]) / smoothing[k] for i, j in places)
        torch.testing.assert_close(pooled[0, k], total / total.norm())


def test_eq_2_charges_for_a_concept_that_barely_appears():
    occurrence = torch.zeros(1, 2, 5, 5)
    occurrence[0, 1, 2, 2] = 1  # a lone token keeps a quarter of itself under the blur
    occurrence[0, 0] = 1 - occurrence[0, 1]
    expected = (abs(math.log(1 + DELTA)) + abs(math.log(0.25 + DELTA))) / 2
    assert float(occurrence_loss(occurrence)) == pytest.approx(expected, rel=1e-5)


def test_l_ept_sums_over_the_concepts_that_are_there():
    logits = torch.tensor([[[0.5, 0.5], [0.2, 0.8], [0.01, 0.99]]]).log()
    loss = expert_loss(logits, torch.tensor([0]), torch.tensor([[True, True, False]]))
    assert float(loss) == pytest.approx(-math.log(0.5) - math.log(0.2))


def test_eq_3_mixes_logits_or_probabilities():
    def mix(name, weights, logits):
        return MIXINGS[name].logits(MIXINGS[name].terms(weights, logits))

    weights, beliefs = torch.tensor([[0.25, 0.75]]), torch.tensor([[[0.8, 0.2], [0.2, 0.8]]])
    assert mix("logits", weights, torch.tensor([[[4.0, -8.0], [2.0, 1.0]]])).tolist() == [[2.5, -1.25]]
    assert mix("probabilities", weights, beliefs.log() + 3).exp().tolist()[0] == pytest.approx([0.35, 0.65])
    assert mix("probabilities", weights * 0, beliefs).exp().tolist()[0] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("gamma", [0, 1, 10])
def test_eq_4_adds_gamma_times_the_distance_from_equal_weights(gamma):
    mixed, weights = torch.tensor([[0.3, 0.7]]).log(), torch.tensor([[0.9, 0.1]])
    loss = gate_loss(mixed, weights, torch.tensor([1]), torch.tensor([[True, True]]), gamma)
    assert float(loss) == pytest.approx(-math.log(0.7) + gamma * 0.4**2)


def test_the_gate_shares_its_weight_among_the_concepts_that_are_kept():
    kept = torch.tensor([[True, False, True], [False, False, False]])
    weights = Gate(3, 4)(torch.randn(2, 3, 4), torch.randn(2, 3, 5), kept)
    assert weights.tolist() == [[0.5, 0, 0.5], [0, 0, 0]]


def test_dropping_concepts_never_drops_them_all():
    present = torch.tensor([[True, True, False]] * 2)
    kept = drop_concepts(present, torch.tensor([[0.1, 0.9, 0.9], [0.1, 0.1, 0.9]]), 0.5)
    assert kept.tolist() == [[False, True, False], [True, True, False]]


def test_an_expert_s_logits_are_centred_over_classes():
    experts = Experts(1, 1, 3).requires_grad_(False)
    experts.weight[0, :, 0] = torch.tensor([1.0, 2.0, 6.0])
    assert experts(torch.tensor([[[2.0]]])).flatten().tolist() == [-4, -2, 6]
