import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from partwise.explain.attribution import split_fork
from partwise.hierarchy.names import name_forks
from partwise.hierarchy.rules import (
    apply_rule,
    exact_forks,
    hard_tree_loss,
    loss_weights,
    nbdt_forks,
    soft_inference,
    soft_tree_loss,
)
from partwise.hierarchy.tree import Tree, induce

TREE = Tree(((0, 1), (3, 2)))  # ((0, 1), 2)
cases = given(st.integers(2, 24), st.integers(0, 2**16))


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def random_case(classes, seed):
    rng = np.random.default_rng(seed)
    return induce(rng.normal(size=(classes, 5))), torch.from_numpy(rng.normal(scale=6, size=(2, 3, classes)))


def test_induction_joins_rows_by_direction_and_not_by_length():
    tree = induce(np.array([[1, 0], [0, 1], [100, 1], [0.1, 50]]))
    assert sorted(tree.leaves(child) for child in tree.children(tree.root)) == [[0, 2], [1, 3]]


def test_the_exact_rule_sums_leaves():
    forks = exact_forks(TREE, torch.tensor([[0.1, 0.3, 0.6]]).log())
    assert forks.exp().flatten().tolist() == pytest.approx([0.25, 0.75, 0.4, 0.6])


def test_nbdt_s_rule_averages_leaves():
    forks = nbdt_forks(TREE, torch.tensor([[4.0, 0.0, 1.0]]))
    assert forks.exp()[0, :, 0].tolist() == pytest.approx([sigmoid(4), sigmoid(2 - 1)])


def test_soft_inference_recovers_from_a_hard_mistake():
    logits = torch.tensor([[0.3, 0.25, 0.45]]).log()
    assert [int(apply_rule(rule, TREE, logits)[1]) for rule in ("exact", "exact-hard")] == [2, 0]
    logits = torch.tensor([[0.3, 0.1, 0.0]])
    assert [int(apply_rule(rule, TREE, logits)[1]) for rule in ("nbdt-soft", "nbdt-hard")] == [2, 0]


def test_the_tree_losses_follow_the_true_leaf_s_path():
    logits, label = torch.tensor([[4.0, 0.0, 1.0]]), torch.tensor([1])
    on_path = -math.log(sigmoid(1)) - math.log(sigmoid(-4))
    assert float(soft_tree_loss(TREE, logits, label)) == pytest.approx(on_path)
    assert float(hard_tree_loss(TREE, logits, label)) == pytest.approx(on_path / 2)


def test_beta_falls_and_omega_rises_linearly():
    assert [loss_weights(progress, 4) for progress in (0, 0.5, 1)] == [(1, 0), (0.75, 2), (0.5, 4)]


@cases
def test_every_fork_splits_its_classes_in_two(classes, seed):
    tree, _ = random_case(classes, seed)
    assert tree.leaves(tree.root) == list(range(classes))
    for node in range(classes, tree.root + 1):
        left, right = tree.children(node)
        assert sorted(tree.leaves(left) + tree.leaves(right)) == tree.leaves(node)
        assert tree.fork_between(tree.leaves(left)[0], tree.leaves(right)[-1]) == node


@cases
def test_the_exact_rule_loses_nothing_and_nbdt_s_sums_to_one(classes, seed):
    tree, terms = random_case(classes, seed)
    logits = terms.sum(dim=1)
    torch.testing.assert_close(soft_inference(tree, exact_forks(tree, logits)), logits.log_softmax(dim=1))
    assert soft_inference(tree, nbdt_forks(tree, logits)).exp().sum(dim=1).tolist() == pytest.approx([1, 1])


@cases
def test_hard_inference_matches_a_walk_down_the_tree(classes, seed):
    tree, terms = random_case(classes, seed)
    logits, node = terms[0, 0], tree.root
    while not tree.is_leaf(node):
        node = max(tree.children(node), key=lambda child: logits[tree.leaves(child)].mean())
    assert int(apply_rule("nbdt-hard", tree, logits[None])[1]) == node


@cases
def test_a_fork_s_log_odds_split_exactly(classes, seed):
    tree, terms = random_case(classes, seed)
    for sides in torch.from_numpy(tree.sides):
        shares, shared = split_fork(terms, sides)
        first, second = (terms.sum(dim=1)[:, side].logsumexp(dim=1) for side in sides)
        torch.testing.assert_close(shares.sum(dim=1) + shared, first - second)


def test_forks_are_named_after_their_classes():
    tree = Tree(((0, 1), (4, 2), (5, 3)))
    names = name_forks(tree, ["Arctic Tern", "Least Tern", "Ivory Gull", "Mallard"])
    assert names == ("2 terns", "Terns or Ivory Gull", "All 4 classes")


@given(st.lists(st.text("ab 1", min_size=1, max_size=4), min_size=2, max_size=12, unique=True))
def test_no_two_nodes_share_a_name(labels):
    names = name_forks(random_case(len(labels), 0)[0], labels)
    assert len({*names, *labels}) == 2 * len(labels) - 1
