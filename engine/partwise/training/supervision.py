"""NBDT's tree supervision: of the tree's own last layer, and, if the recipe asks, of the experts too."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import minimize
from torch import Tensor

from partwise.evaluation.accuracy import rule_accuracy
from partwise.evaluation.report import Supervision
from partwise.features.tables import FeatureTable, HeldOut, slices
from partwise.hierarchy.rules import TREE_LOSSES, loss_weights
from partwise.hierarchy.tree import Tree
from partwise.model.head import Head
from partwise.model.tree_layer import TreeLayer
from partwise.recipes.schema import HierarchySettings
from partwise.training.descent import descend

MAX_IMAGES = 8192  # that the tree's layer is fitted on
ITERATIONS = 40
# The weights of a fork's two answers before any image is seen. They add up to one, so that between two single classes
# the tree says what the verdict does.
START = (0.25, 0.75)
SHARED_RIDGE, FORK_RIDGE = 1.0, 25.0  # on the logs of the factors on those, beside the loss summed over images


def fit_tree_layer(head: Head, tree: Tree, held_out: Sequence[HeldOut], loss: str) -> None:
    """In place, by one of NBDT's two losses. All forks move together, and each strays as far as its images warrant."""
    layer = TreeLayer(torch.tensor(tree.sides))
    answers, labels = _examples(head, layer, held_out)

    def weight(log_factors: Tensor) -> Tensor:
        shared, own = log_factors[0], log_factors[1:]
        return torch.tensor(START) * (shared + own).exp()

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        log_factors = torch.tensor(point.reshape(-1, 2), dtype=torch.float32, requires_grad=True)
        logits = layer.class_logits((answers * weight(log_factors)).sum(dim=-1))
        ridge = SHARED_RIDGE * log_factors[0].square().sum() + FORK_RIDGE * log_factors[1:].square().sum()
        value = TREE_LOSSES[loss](tree, logits, labels) + ridge / len(labels)
        return value.item(), torch.autograd.grad(value, log_factors)[0].flatten().double().numpy()

    start = np.zeros(2 + layer.weight.numel())
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}).x
    layer.weight.copy_(weight(torch.from_numpy(best).view(-1, 2)))
    head.tree_layer = layer


@torch.no_grad()
def _examples(head: Head, layer: TreeLayer, held_out: Sequence[HeldOut]) -> tuple[Tensor, Tensor]:
    """The answers, summed over the concepts, and the labels."""
    answers, labels = [], []
    for (features, present, label), logits in slices(held_out, MAX_IMAGES):
        verdict = head(features, present, logits)
        answers.append(layer.answers(verdict.weights, verdict.calibrated).sum(dim=1))
        labels.append(label)
    return torch.cat(answers), torch.cat(labels)


def supervised(head: Head, tree: Tree, table: FeatureTable, settings: HierarchySettings, weight: float) -> Head:
    """A copy of `head`, with its experts trained on β·CE + ω·tree loss. A weight of 0 changes nothing."""
    head = copy.deepcopy(head)

    def loss(some: Tensor, elapsed: float) -> Tensor:
        features, present, labels = table.rows(some)
        logits = head(features, present).logits
        beta, omega = loss_weights(elapsed, weight)
        return beta * F.cross_entropy(logits, labels) + omega * TREE_LOSSES[settings.loss](tree, logits, labels)

    if weight:
        descend("Supervising the tree", head.experts.parameters(), loss, torch.arange(len(table.label)), settings)
    return head


def try_weights(
    head: Head, tree: Tree, train: FeatureTable, val: FeatureTable, settings: HierarchySettings
) -> list[Supervision]:
    """Chooses the largest tree-loss weight whose validation accuracy is within the tolerance of the best."""
    trials = []
    for weight in sorted({0.0, *settings.weights}):
        verdict = supervised(head, tree, train, settings, weight).judge(val.features, val.present)
        trials.append(Supervision(weight=weight, rules=rule_accuracy(tree, verdict, val.label)))
    floor = max(trial.rules["exact"] for trial in trials) - settings.tolerance - 1e-9
    [trial for trial in trials if trial.rules["exact"] >= floor][-1].chosen = True
    return trials
