"""The stages after the backbone, in order: experts, gate, hierarchy, temperature, refit."""

from collections.abc import Mapping
from typing import NamedTuple

import torch

from partwise.evaluation.report import Supervision
from partwise.hierarchy.tree import Tree, induce
from partwise.model.head import Head
from partwise.recipes.schema import Recipe
from partwise.training.cache import Tensors
from partwise.training.calibration import fit_temperature
from partwise.training.experts import best_scales, fit_experts, out_of_fold_logits, standardise_on
from partwise.training.features import joined
from partwise.training.gate import fit_gate, weights_by_gamma
from partwise.training.supervision import supervised, try_weights


class Fitted(NamedTuple):
    head: Head
    tree: Tree
    supervision: list[Supervision]
    weights_by_gamma: dict[str, list[float]]
    curves: dict[str, dict[str, list[float]]]


def fit_head(head: Head, recipe: Recipe, seen: Mapping[str, Tensors]) -> Fitted:
    """`seen` holds each split's features. Experts and a gate that were tuned with their backbone are kept."""
    train, val, curves = seen["train"], seen["val"], {}
    scales = torch.ones(recipe.partition.concepts, 1)
    if recipe.tuning.epochs:
        logits = out_of_fold_logits(head.experts, train, recipe.experts, folds=1)
    else:
        standardise_on(head.experts, train)
        if losses := fit_experts(head.experts, train, recipe.experts):
            curves["Experts"] = {"loss": losses}
        logits = out_of_fold_logits(head.experts, train, recipe.experts, recipe.gate.folds)
        if recipe.experts.solver == "discriminant":
            scales = best_scales(logits, train)
            head.experts.rescale(scales)
            logits *= scales
        curves["Gate"] = {"loss": fit_gate(head, train, logits, recipe.gate)}
    by_gamma = weights_by_gamma(head, train, logits, seen["test"], recipe.gate)

    tree = induce(head.experts.class_rows().numpy())
    trials = try_weights(head, tree, train, val, recipe.hierarchy)
    weight = next(trial.weight for trial in trials if trial.chosen)
    final = supervised(head, tree, train, recipe.hierarchy, weight)
    fit_temperature(final, val)
    if recipe.experts.refit:  # the gate and the temperature stay, as no data is left to choose them on
        both, temperature = joined(train, val), final.log_temperature
        fit_experts(head.experts, both, recipe.experts)
        head.experts.rescale(scales)
        tree = induce(head.experts.class_rows().numpy())
        final = supervised(head, tree, both, recipe.hierarchy, weight)
        final.log_temperature = temperature
    return Fitted(final, tree, trials, by_gamma, curves)
