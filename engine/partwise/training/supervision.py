"""NBDT's tree supervision: fine-tuning the experts so that the hierarchy's own rule decides well too."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.evaluation.forks import rule_accuracy
from partwise.evaluation.report import Supervision
from partwise.features.tables import FeatureTable
from partwise.hierarchy.losses import TREE_LOSSES, schedule
from partwise.hierarchy.tree import Tree
from partwise.model.head import Head
from partwise.recipes.schema import HierarchySettings
from partwise.training.fitting import descend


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
        logits = supervised(head, tree, train, settings, weight).judge(val.features, val.present).logits
        trials.append(Supervision(weight=weight, rules=rule_accuracy(tree, logits, val.label)))
    floor = max(trial.rules["exact"] for trial in trials) - settings.tolerance - 1e-9
    [trial for trial in trials if trial.rules["exact"] >= floor][-1].chosen = True
    return trials
