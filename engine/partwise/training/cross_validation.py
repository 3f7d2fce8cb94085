"""With few images, the test split says little. Cross-validation scores every image, by a head that never saw it."""

import copy
from collections.abc import Sequence

import torch

from partwise.data import Sample
from partwise.data.copies import copy_groups
from partwise.evaluation.accuracy import confusion
from partwise.evaluation.confidence import FEW_IN_CLASS, FEW_TESTS
from partwise.evaluation.report import CrossValidation
from partwise.features.tables import FeatureTable
from partwise.model.experts import Experts
from partwise.model.gate import Gate
from partwise.model.head import Head
from partwise.recipes.schema import ExpertSettings, Recipe
from partwise.runtime import progress
from partwise.training.experts import best_scales, deal_folds, out_of_fold_logits, standardise_on
from partwise.training.head import fit_scaled_experts

FOLDS = 5
MAX_IMAGES = 2_000  # above this, fitting the head five more times would cost more than it tells
STAGE = "Cross-validating"


def is_due(test_labels: torch.Tensor, classes: int, images: int) -> bool:
    few = len(test_labels) < FEW_TESTS or test_labels.bincount(minlength=classes).min() < FEW_IN_CLASS
    return bool(few) and images <= MAX_IMAGES


def cross_validate(head: Head, recipe: Recipe, samples: Sequence[Sample], table: FeatureTable) -> CrossValidation:
    """The experts are fitted afresh for each fold, and weigh the same. The partition, which knows no labels, stays.

    A gate for each fold would take five times as long, and it seldom changes a verdict.
    """
    table = table.rows(torch.from_numpy(copy_groups(samples)).unique())  # a copy would give its twin away
    fold_of, guesses = deal_folds(table.label, FOLDS), torch.empty_like(table.label)
    torch.manual_seed(recipe.seed)
    for fold in range(FOLDS):
        progress.report(STAGE, fold, FOLDS)
        blind, held_out = copy.deepcopy(head), fold_of == fold
        blind.gate = Gate(*head.experts.mean.shape)  # untrained, it gives equal weights
        with progress.listening(lambda event: None):
            fit_scaled_experts(blind.experts, recipe, table.rows(~held_out))
        features, present, _ = table.rows(held_out)
        guesses[held_out] = blind.judge(features, present).logits.argmax(dim=1)
    progress.report(STAGE, FOLDS, FOLDS)
    return CrossValidation(folds=FOLDS, confusion=confusion(table.label, guesses))


def blind_logits(experts: Experts, settings: ExpertSettings, table: FeatureTable) -> torch.Tensor:
    """(images, classes): the sum of the experts' logits, out of fold. A quick way to compare features."""
    standardise_on(experts := copy.deepcopy(experts), table)
    with progress.listening(lambda event: None):
        logits = out_of_fold_logits(experts, table, settings, FOLDS)
    return (logits * best_scales(logits, table.label, table.present) * table.present[..., None]).sum(dim=1)
