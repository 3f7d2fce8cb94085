"""The stages after the backbone, in order: experts, gate, hierarchy, temperatures, refit, tree layer."""

import copy
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from partwise.evaluation.report import Supervision
from partwise.features.tables import FeatureTable, HeldOut
from partwise.hierarchy.tree import Tree, induce
from partwise.model.experts import Experts
from partwise.model.head import Head
from partwise.recipes.schema import Recipe
from partwise.training.calibration import fit_subset_temperatures, fit_temperature
from partwise.training.experts import (
    balanced_rows,
    best_scales,
    class_offsets,
    deal_folds,
    fit_experts,
    occurrence_logits,
    out_of_fold_logits,
    spots_boost,
    spread,
    standardise_on,
)
from partwise.training.gate import fit_gate
from partwise.training.loop import Curves
from partwise.training.supervision import fit_tree_layer, supervised, try_weights

REFIT_FOLDS = 3


class Mixture(NamedTuple):
    """What fitting the experts and the gate leaves, besides the head itself."""

    logits: Tensor  # (training images, concepts, classes), which a gate can be fitted on
    offsets: Tensor  # (concepts, classes), which were taken from the experts' logits after they were solved
    scales: Tensor  # (concepts, 1), by which they were then multiplied
    curves: dict[str, Curves]


class Finished(NamedTuple):
    head: Head
    tree: Tree
    supervision: list[Supervision]


def fit_mixture(head: Head, recipe: Recipe, train: FeatureTable) -> Mixture:
    """Fits the experts and the gate on frozen features, in place."""
    mixture = fit_scaled_experts(head.experts, recipe, train)
    rows = balanced_rows(train.label) if recipe.experts.balanced else None
    mixture.curves["Gate"] = {"loss": fit_gate(head, train, mixture.logits, recipe.gate, rows)}
    return mixture


def fit_scaled_experts(experts: Experts, recipe: Recipe, train: FeatureTable) -> Mixture:
    """In place. Their logits out of fold then set how sure each may be, and make them fair to rare classes."""
    curves, offsets, scales = {}, torch.zeros_like(experts.bias), torch.ones(recipe.partition.concepts, 1)
    has_spots, experts.occurrence_logits, train = experts.occurrence_logits is not None, None, train.found()
    standardise_on(experts, train)
    if losses := fit_experts(experts, train, recipe.experts):
        curves["Experts"] = {"loss": losses}
    logits = out_of_fold_logits(experts, train, recipe.experts, recipe.gate.folds)
    rows = torch.arange(len(logits))
    if recipe.experts.balanced:
        unfair, rows = class_offsets(logits, train.label, train.present), balanced_rows(train.label)
        logits -= unfair
        offsets = unfair * (1 - 1 / recipe.gate.folds)  # the final experts had more images, so their means stray less
        experts.bias.data -= offsets
    if recipe.experts.solver == "discriminant":
        few = rows[spread(rows)]
        scales = best_scales(logits[few], train.label[few], train.present[few])
        experts.rescale(scales)
        logits *= scales
    if has_spots:
        found = train.present[:, -1]
        experts.occurrence_logits = evidence = occurrence_logits(found, train.label, logits.shape[-1])
        logits[:, -1] = logits[:, -1] * found[:, None] + evidence[found.long()]
        boost = spots_boost(logits[rows], train.label[rows], train.present[rows])
        factors = torch.ones_like(scales).index_fill_(0, torch.tensor(len(scales) - 1), boost)
        experts.rescale(factors)
        for scaled in (logits, scales):
            scaled *= factors
        evidence *= boost
    return Mixture(logits, offsets, scales, curves)


def tuned_mixture(head: Head, recipe: Recipe, train: FeatureTable) -> Mixture:
    """Experts and a gate that were tuned with their backbone stay as they are."""
    logits = out_of_fold_logits(head.experts, train, recipe.experts, folds=1)
    return Mixture(logits, torch.zeros_like(head.experts.bias), torch.ones(recipe.partition.concepts, 1), {})


def grow_tree(head: Head) -> Tree:
    return induce(head.experts.class_rows().numpy())


def finish_head(
    head: Head, mixture: Mixture, tree: Tree, recipe: Recipe, train: FeatureTable, val: FeatureTable
) -> Finished:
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
    fit_last_layers(final, tree, recipe, HeldOut(train, mixture.logits), HeldOut(val, logits), fine_tuned=weight > 0)
    return Finished(final, tree, trials)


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


def fit_last_layers(head: Head, tree: Tree, recipe: Recipe, train: HeldOut, val: HeldOut, fine_tuned: bool) -> None:
    """Subsets' temperatures and the tree's layer, in place. `fine_tuned`: the experts changed after `train`'s logits.

    Training images add to the validation images where their logits are out of fold, by experts that still knew their
    class. They tell how sure the model may be only if nothing else has learnt their labels.
    """
    out_of_fold = not recipe.keeps_tuned_head and recipe.gate.folds > 1 and train.table.label.bincount().min() > 1
    fit_subset_temperatures(head, [val, train] if out_of_fold and not (recipe.tuned or fine_tuned) else [val])
    fit_tree_layer(head, tree, [val, train] if out_of_fold else [val], recipe.hierarchy.loss)
