"""All the measures of one split, from its cached features."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from partwise.checkpoint.weights import Network
from partwise.data import Dataset
from partwise.evaluation import accuracy, parts
from partwise.evaluation.curves import ablation_curves
from partwise.evaluation.forks import fork_figures, rule_accuracy
from partwise.evaluation.report import ConceptFigures, Scores
from partwise.evaluation.traits import species_traits
from partwise.hierarchy.tree import Tree

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@torch.no_grad()
def score(
    network: Network,
    tree: Tree,
    dataset: Dataset,
    split: str,
    seen: Mapping[str, Tensor],
    known: parts.Landmarks | None,
) -> Scores:
    """`seen` is the split's table of features. `known` are the validation landmarks, if there are keypoints."""
    head, labels, present, samples = network.head, seen["label"], seen["present"], dataset.split(split)
    verdict = head.judge(seen["features"], present)
    confidence, predicted = verdict.logits.softmax(dim=1).max(dim=1)
    right = predicted == labels
    trained_on = {sample.digest() for sample in dataset.train} if split != "train" else set()
    duplicate = torch.tensor([sample.digest() in trained_on for sample in samples])
    concepts = [
        ConceptFigures(
            mean_weight=accuracy.share(weights),
            weight_quantiles=weights.quantile(torch.tensor(QUANTILES)).tolist(),
            class_weights=accuracy.by_class(weights, labels, tree.classes),
            accuracy=accuracy.share_or_none((verdict.opinions[:, k].argmax(dim=1) == labels)[present[:, k]]),
            presence=accuracy.share(present[:, k]),
            usual_place=seen["occurrence"][:, k].mean(dim=0).tolist(),
        )
        for k, weights in enumerate(verdict.weights.T)
    ]
    quality = traits = None
    if known is not None and dataset.annotations is not None:
        found = parts.landmarks(network.eyes, dataset.annotations, samples, seen["occurrence"])
        quality = parts.part_quality(known, found)
        class_weights = np.array([concept.class_weights for concept in concepts], dtype=float).T
        if len(dataset.classes) == tree.classes and not np.isnan(class_weights).any():
            traits = species_traits(dataset.annotations, known.counts, class_weights)
    zeroed = network.eyes.recipe.gate.ablation == "zero"
    return Scores(
        split=split,
        images=len(labels),
        accuracy=accuracy.share(right),
        duplicates=int(duplicate.sum()),
        accuracy_without_duplicates=accuracy.share_or_none(right[~duplicate]),
        class_accuracy=accuracy.by_class(right, labels, tree.classes),
        confusion=accuracy.confusion(labels, predicted),
        calibration=accuracy.calibration(confidence, right),
        unfamiliar_rate=accuracy.share(network.familiarity.unfamiliar(seen["summary"]) | ~present.any(dim=1)),
        concepts=concepts,
        curves=ablation_curves(head, seen["features"], present, labels, verdict.weights, zeroed),
        rules=rule_accuracy(tree, verdict.logits, labels),
        forks=fork_figures(tree, verdict, labels, head.additive),
        parts=quality,
        traits=traits,
    )
