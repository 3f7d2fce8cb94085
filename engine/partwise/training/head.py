"""The stages after the experts and the gate, in order: hierarchy, temperatures, refit, tree layer."""

import copy
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from partwise.evaluation.report import Supervision
from partwise.features.tables import FeatureTable, HeldOut
from partwise.hierarchy.tree import Tree, induce
from partwise.model.head import Head
from partwise.recipes.schema import Recipe
from partwise.training.calibration import fit_subset_temperatures, fit_temperature
from partwise.training.experts import Mixture, deal_folds, fit_experts, out_of_fold_logits
from partwise.training.supervision import fit_tree_layer, supervised, try_weights

REFIT_FOLDS = 3


def tuned_mixture(head: Head, recipe: Recipe, train: FeatureTable) -> Mixture:
    """Experts and a gate that were tuned with their backbone stay as they are."""
    logits = out_of_fold_logits(head.experts, train, recipe.experts, folds=1)
    return Mixture(logits, torch.zeros_like(head.experts.bias), torch.ones(recipe.partition.concepts, 1), {})


def grow_tree(head: Head) -> Tree:
    return induce(head.experts.class_rows().numpy())


def finish_head(
    head: Head, mixture: Mixture, tree: Tree, recipe: Recipe, train: FeatureTable, val: FeatureTable
) -> tuple[Head, Tree, list[Supervision]]:
    trials = try_weights(head, tree, train, val, recipe.hierarchy)
    weight = next(trial.weight for trial in trials if trial.chosen)
    final = supervised(head, tree, train, recipe.hierarchy, weight)
    fit_temperature(final, val)
    if recipe.experts.refit:
        refit, temperature = partial(_refitted, head, mixture, recipe, weight, train), final.log_temperature
        final, tree = refit(val)
        final.log_temperature = temperature
        logits = _logits_of_refits(lambda some: refit(some)[0], val)
    else:
        logits = final.judge(val.features, val.present).expert_logits
    # Training images add to the validation images where their logits are out of fold, by experts that still knew
    # their class. They tell how sure the model may be only if nothing else has learnt their labels.
    out_of_fold = not recipe.keeps_tuned_head and recipe.gate.folds > 1 and train.label.bincount().min() > 1
    held_out = [HeldOut(val, logits), HeldOut(train, mixture.logits)] if out_of_fold else [HeldOut(val, logits)]
    fit_subset_temperatures(final, held_out[:1] if recipe.tuned or weight else held_out)
    fit_tree_layer(final, tree, held_out, recipe.hierarchy.loss)
    return final, tree, trials


def _refitted(
    head: Head, mixture: Mixture, recipe: Recipe, weight: float, train: FeatureTable, val: FeatureTable
) -> tuple[Head, Tree]:
    """A copy, with experts fitted on both tables. The gate stays, as no data is left to choose it on."""
    head, both = copy.deepcopy(head), train.joined(val)
    fit_experts(head.experts, both, recipe.experts)
    head.experts.bias.data -= mixture.offsets
    head.experts.rescale(mixture.scales)
    tree = grow_tree(head)
    return supervised(head, tree, both, recipe.hierarchy, weight), tree


def _logits_of_refits(refit: Callable[[FeatureTable], Head], val: FeatureTable) -> Tensor:
    """Each validation image's, from experts that were refitted without its fold.

    More images make experts more often right, and hardly surer. Calibrated as they were before, they are too modest.
    """
    fold_of, logits = deal_folds(val.label, REFIT_FOLDS), []
    for fold in fold_of.unique():
        own = fold_of == fold
        blind = refit(FeatureTable(*(column[~own] for column in val)))
        logits.append(blind.judge(val.features[own], val.present[own]).expert_logits)
    return torch.cat(logits)[fold_of.argsort(stable=True).argsort()]
