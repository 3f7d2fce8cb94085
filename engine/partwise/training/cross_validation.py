"""Judging every image by a head that never saw it, nor a copy of it."""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from partwise.data import Sample
from partwise.data.copies import copy_groups
from partwise.evaluation.confidence import FEW_IN_CLASS, FEW_TESTS
from partwise.features.tables import FeatureTable, labels_of
from partwise.model.experts import Experts
from partwise.model.gate import Gate
from partwise.model.head import Head
from partwise.recipes.schema import Recipe
from partwise.runtime import progress
from partwise.training.experts import deal_folds, fit_scaled_experts, standardise_on

FOLDS = 5
MAX_IMAGES = 2_000  # above this, fitting the head five more times would cost more than it tells

# Given experts, and which rows they may learn from. It may set their nuisance directions.
Mend = Callable[[Experts, Tensor], None]


def is_due(test_labels: Tensor, classes: int, images: int) -> bool:
    """With few images, the test split says little."""
    few = len(test_labels) < FEW_TESTS or test_labels.bincount(minlength=classes).min() < FEW_IN_CLASS
    return bool(few) and images <= MAX_IMAGES


def folds_of(samples: Sequence[Sample]) -> Tensor:
    """Each image's fold. Copies, and photos that belong together, share one."""
    firsts, group_of = map(torch.from_numpy, np.unique(copy_groups(samples), return_inverse=True))
    return deal_folds(labels_of(samples)[firsts], FOLDS)[group_of]


class Folds(NamedTuple):
    heads: list[Head]  # each was fitted without its fold
    fold_of: Tensor

    def logits(self, table: FeatureTable, rows: Sequence[int] | slice = slice(None)) -> Tensor:
        """(images, classes). The table holds those `rows` of the images, or changed copies of them."""
        logits, fold_of = torch.empty(len(table.label), self.heads[0].experts.bias.shape[1]), self.fold_of[rows]
        for fold in fold_of.unique():
            features, present, _ = table.rows(fold_of == fold)
            logits[fold_of == fold] = self.heads[fold].judge(features, present).logits
        return logits


def fit_folds(
    head: Head, recipe: Recipe, samples: Sequence[Sample], table: FeatureTable, mend: Mend | None = None
) -> Folds:
    """The experts are fitted afresh for each fold, and weigh the same: a gate seldom changes a verdict."""
    fold_of = folds_of(samples)
    heads = [copy.deepcopy(head) for _ in range(int(fold_of.max()) + 1)]
    torch.manual_seed(recipe.seed)
    for fold, blind in enumerate(progress.counted("Cross-validating", heads, len(heads))):
        blind.gate, seen = Gate(*head.experts.mean.shape), table.rows(fold_of != fold)  # untrained, it weighs equally
        if mend:
            standardise_on(blind.experts, seen)
            mend(blind.experts, fold_of != fold)
        with progress.listening(lambda event: None):
            fit_scaled_experts(blind.experts, recipe, seen)
    return Folds(heads, fold_of)
