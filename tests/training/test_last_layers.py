"""The temperatures and the tree's own layer, on made-up experts whose right answer is known."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from partwise.checkpoint.card import read_card
from partwise.disk.folders import shipped_models
from partwise.evaluation.accuracy import rule_accuracy
from partwise.evaluation.report import read_report
from partwise.explain.attribution import subsets
from partwise.features.tables import FeatureTable, HeldOut
from partwise.hierarchy.rules import follow_rule
from partwise.hierarchy.tree import induce
from partwise.model.gate import MIXINGS
from partwise.model.head import Head
from partwise.training.calibration import fit_subset_temperatures, fit_temperature
from partwise.training.head import _logits_of_refits
from partwise.training.supervision import START, fit_tree_layer


def head_of(concepts, classes, mixing="logits"):
    """Its experts pass their features on as logits, and weigh the same."""
    head = Head(concepts, classes, classes, MIXINGS[mixing]).requires_grad_(False)
    head.experts.weight[:] = torch.eye(classes)
    return head


def drawn(head, images, clarity):
    """A concept's features are the class, at its clarity, plus unit noise. Bayes' logits are clarity times those."""
    concepts, classes = head.experts.bias.shape
    labels = torch.arange(images) % classes
    signal = torch.tensor(clarity)[:, None] * F.one_hot(labels, classes)[:, None]
    features = signal + torch.randn(images, concepts, classes)
    return HeldOut(
        FeatureTable(features, torch.ones(images, concepts, dtype=torch.bool), labels), head.experts(features)
    )


def test_each_set_of_concepts_gets_the_temperature_of_bayes_rule():
    torch.manual_seed(0)
    head = head_of(3, 4)
    held_out = drawn(head, 4000, [0.8] * 3)
    fit_temperature(head, held_out.table)
    fit_subset_temperatures(head, [held_out])
    features = torch.randn(1, 3, 4)
    for kept in subsets(torch.ones(3, dtype=torch.bool)):
        verdict, bayes = head(features, kept[None]), 0.8 * head.experts(features)[:, kept].sum(dim=1)
        torch.testing.assert_close(verdict.logits, bayes, rtol=0.1, atol=0)
        torch.testing.assert_close(verdict.terms.sum(dim=1), verdict.logits)


@pytest.mark.parametrize("loss", ["soft", "hard"])
def test_the_tree_s_layer_brings_nbdt_s_rule_near_the_verdict_and_leaves_that_alone(loss):
    torch.manual_seed(0)
    head, tree = head_of(2, 30), induce(torch.randn(30, 8).numpy())
    features, present, labels = drawn(head, 1500, [3.0, 3.0]).table
    head.log_temperature.fill_(-1.8)  # as sure as Bayes' rule
    before = head.judge(features, present)
    untrained = rule_accuracy(tree, before, labels)
    fit_tree_layer(head, tree, [drawn(head, 600, [3.0, 3.0])], loss)
    after = head.judge(features, present)
    trained = rule_accuracy(tree, after, labels)
    assert torch.equal(after.logits, before.logits)
    assert untrained["nbdt-soft"] < trained["exact"] - 0.15
    assert min(trained["nbdt-soft"], trained["nbdt-hard"]) > trained["exact"] - 0.04
    assert not torch.allclose(head.tree_layer.weight, torch.tensor(START), rtol=0.05)


@settings(max_examples=12, deadline=None)
@given(st.integers(0, 999), st.integers(2, 6), st.integers(1, 3), st.sampled_from(list(MIXINGS)))
def test_with_a_few_images_a_fork_is_still_the_sum_of_the_parts_that_are_on(seed, classes, each, mixing):
    torch.manual_seed(seed)
    head, tree = head_of(3, classes, mixing), induce(torch.randn(classes, 8).numpy())
    held_out = drawn(head, each * classes, [4.0, 2.0, 0.0])
    held_out.table.present[0, 1:] = held_out.table.present[1] = False
    fit_subset_temperatures(head, [held_out])
    fit_tree_layer(head, tree, [held_out], "soft")

    verdict = head.judge(3 * torch.randn(1, 3, classes), torch.tensor([[True, False, True]]))
    forks, leaf = follow_rule("nbdt-soft", tree, verdict)
    assert not verdict.tree_terms[0, 1].any()
    for (left, right), (first, second), (a, b) in zip(tree.merges, forks[0], head.tree_layer.weight, strict=True):
        ours, theirs = verdict.calibrated[0][:, tree.leaves(left)], verdict.calibrated[0][:, tree.leaves(right)]
        by_part = a * (ours.mean(1) - theirs.mean(1)) + b * (ours.logsumexp(1) - theirs.logsumexp(1))
        assert float(verdict.weights[0] @ by_part) == pytest.approx(float(first - second), rel=1e-3, abs=1e-3)
    if classes == 2 and mixing == "logits":
        assert leaf == verdict.logits.argmax()


def test_a_refit_is_calibrated_on_logits_from_experts_that_never_saw_the_image():
    names, labels = torch.arange(7.0), torch.tensor([2, 0, 1, 1, 0, 2, 0])
    val = FeatureTable(F.pad(names[:, None, None], (0, 2)), torch.ones(7, 1, dtype=torch.bool), labels)

    def refit(some):
        head = head_of(1, 3)
        judge = head.judge
        head.judge = lambda features, present: judge(features * ~torch.isin(features, some.features), present)
        return head

    torch.testing.assert_close(_logits_of_refits(refit, val), head_of(1, 3).experts(val.features))


@pytest.mark.parametrize(("name", "leading", "tree_gap"), [("birds", "head", 0.02), ("faces", "mouth", 0.015)])
def test_a_shipped_model_is_as_sure_as_it_is_right_and_its_tree_decides_nearly_as_well(name, leading, tree_gap):
    report, card = read_report(shipped_models()[name]), read_card(shipped_models()[name])
    without = report.concepts[card.concepts.index(leading)].without
    for figures in [without, *(concept.alone for concept in report.concepts)]:
        assert figures.confidence == pytest.approx(figures.accuracy, abs=0.04)
    assert report.rules["nbdt-soft"] >= report.accuracy - tree_gap
