"""How well the hierarchy decides, and on which concepts."""

import torch
from torch import Tensor

from partwise.evaluation.accuracy import share, share_or_none
from partwise.evaluation.report import ForkFigures
from partwise.explain.attribution import split_fork
from partwise.hierarchy.rules import RULES, follow_rule
from partwise.hierarchy.tree import Tree
from partwise.model.head import Verdict
from partwise.model.mixing import Mixing


def right_by_rule(tree: Tree, verdict: Verdict, labels: Tensor) -> dict[str, Tensor]:
    decided = verdict.weights.any(dim=1)
    return {rule: (follow_rule(rule, tree, verdict)[1] == labels) & decided for rule in RULES}


def rule_accuracy(tree: Tree, verdict: Verdict, labels: Tensor) -> dict[str, float]:
    return {rule: share(right) for rule, right in right_by_rule(tree, verdict, labels).items()}


def fork_figures(tree: Tree, verdict: Verdict, labels: Tensor, mixing: Mixing) -> list[ForkFigures]:
    turns = {
        name: follow_rule(rule, tree, verdict)[0].argmax(dim=-1)
        for name, rule in (("exact", "exact"), ("nbdt", "nbdt-soft"))
    }
    figures = []
    for fork, sides in enumerate(torch.from_numpy(tree.sides)):
        under = sides.any(dim=0)[labels]
        true_side = sides[1][labels[under]].long()
        shares = None
        if mixing.additive and under.any():
            pushes = split_fork(verdict.terms[under], sides)[0] * (1 - 2 * true_side)[:, None]
            helpful = pushes.mean(dim=0).clamp(min=0)
            shares = (helpful / helpful.sum().clamp(min=1e-9)).tolist()
        accuracy = {name: share_or_none(taken[under, fork] == true_side) for name, taken in turns.items()}
        figures.append(ForkFigures(images=int(under.sum()), accuracy=accuracy, concept_shares=shares))
    return figures
