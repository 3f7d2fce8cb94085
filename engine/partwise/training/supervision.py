"""NBDT's tree supervision: of the tree's own last layer, and, if the recipe asks, of the experts too."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import minimize
from torch import Tensor

from partwise.evaluation.forks import rule_accuracy
from partwise.evaluation.report import Supervision
from partwise.features.tables import FeatureTable
from partwise.hierarchy.losses import TREE_LOSSES, schedule
from partwise.hierarchy.tree import Tree
from partwise.model.head import Head
from partwise.model.tree_layer import TreeLayer, tree_inputs
from partwise.recipes.schema import HierarchySettings
from partwise.training.fitting import descend
from partwise.training.held_out import HeldOut, slices

MAX_IMAGES = 8192  # that the tree's layer is fitted on
ITERATIONS = 60
# Penalties on the squared distance from the start, beside the loss summed over images.
SHARED_RIDGE, FORK_RIDGE, WEIGHT_RIDGE = 0.1, 1.0, 10.0


def fit_tree_layer(head: Head, tree: Tree, held_out: Sequence[HeldOut], loss: str) -> None:
    """In place, by one of NBDT's two losses."""
    inputs, labels = _examples(head, held_out)
    sides = torch.from_numpy(tree.sides).float()
    means = F.normalize(sides, p=1, dim=-1)
    of_means, of_sums = means[:, 0] - means[:, 1], sides[:, 0] - sides[:, 1]  # (forks, classes)
    to_classes, forks = torch.linalg.pinv(of_means), len(sides)
    shapes = [(2,), (forks, 2), (forks, 2 * tree.classes)]

    def unpacked(flat: Tensor) -> list[Tensor]:
        return [part.view(shape) for part, shape in zip(flat.split([np.prod(s) for s in shapes]), shapes, strict=True)]

    def weight(shared: Tensor, own: Tensor, free: Tensor) -> Tensor:
        factors = 1 + shared + own
        return to_classes @ (torch.cat([factors[:, :1] * of_means, factors[:, 1:] * of_sums], dim=1) + free)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        flat = torch.tensor(point, dtype=torch.float32, requires_grad=True)
        parts = unpacked(flat)
        ridges = zip((SHARED_RIDGE, FORK_RIDGE, WEIGHT_RIDGE), parts, strict=True)
        value = TREE_LOSSES[loss](tree, inputs @ weight(*parts).T, labels)
        value = value + sum(ridge * part.square().sum() for ridge, part in ridges) / len(labels)
        return value.item(), torch.autograd.grad(value, flat)[0].double().numpy()

    start = np.zeros(sum(np.prod(shape) for shape in shapes))
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}).x
    head.tree_layer = TreeLayer(tree.classes).requires_grad_(False)
    head.tree_layer.weight.data = weight(*unpacked(torch.from_numpy(best).float()))


@torch.no_grad()
def _examples(head: Head, held_out: Sequence[HeldOut]) -> tuple[Tensor, Tensor]:
    """The layer's inputs, summed over the concepts, and the labels."""
    inputs, labels = [], []
    for (features, present, label), logits in slices(held_out, MAX_IMAGES):
        verdict = head(features, present, logits)
        inputs.append(tree_inputs(verdict.weights, verdict.opinions).sum(dim=1))
        labels.append(label)
    return torch.cat(inputs), torch.cat(labels)


def supervised(head: Head, tree: Tree, table: FeatureTable, settings: HierarchySettings, weight: float) -> Head:
    """A copy of `head`, with its experts trained on β·CE + ω·tree loss. A weight of 0 changes nothing."""
    head = copy.deepcopy(head)

    def loss(some: Tensor, elapsed: float) -> Tensor:
        features, present, labels = table.rows(some)
        logits = head(features, present).logits
        beta, omega = schedule(elapsed, weight)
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
