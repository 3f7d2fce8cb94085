"""All the measures of one split, from its cached features."""

import numpy as np
import torch
import torch.nn.functional as F

from partwise.checkpoint.network import Network
from partwise.data import Dataset
from partwise.data.copies import has_copy_in
from partwise.evaluation import accuracy, parts
from partwise.evaluation.report import ConceptFigures, Scores
from partwise.evaluation.traits import species_traits
from partwise.features.tables import SplitFeatures
from partwise.hierarchy.rules import RULES
from partwise.hierarchy.tree import Tree

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@torch.no_grad()
def score(
    network: Network,
    tree: Tree,
    dataset: Dataset,
    split: str,
    extracted: SplitFeatures,
    warned: torch.Tensor,
    known: parts.Landmarks | None,
) -> Scores:
    """`warned`: which images drew the unfamiliar warning. `known`: the validation landmarks, if any."""
    locations, (features, present, labels) = extracted
    head, samples = network.head, dataset.split(split)
    verdict = head.judge(features, present)
    confidence, predicted = verdict.logits.softmax(dim=1).max(dim=1)
    decided = present.any(dim=1)
    predicted = predicted.where(decided, (labels == 0).long())  # no verdict counts as a wrong class
    right = predicted == labels
    equal_weights = F.normalize(present.to(verdict.calibrated), p=1, dim=1)  # as with no gate
    equally = head.mixing.logits(head.mixing.terms(equal_weights, verdict.calibrated))
    duplicate = torch.from_numpy(has_copy_in(samples, dataset.train if split != "train" else ()))
    by_rule, only = accuracy.right_by_rule(tree, verdict, labels), torch.eye(present.shape[1], dtype=torch.bool)
    found = extracted.table.found().present
    concepts = [
        ConceptFigures(
            mean_weight=accuracy.share(weights),
            weight_quantiles=weights.quantile(torch.tensor(QUANTILES)).tolist(),
            class_weights=accuracy.by_class(weights, labels, tree.classes),
            accuracy=accuracy.share_or_none((verdict.calibrated[:, k].argmax(dim=1) == labels)[present[:, k]]),
            presence=accuracy.share(found[:, k]),
            alone=accuracy.sureness(head, features, present & only[k], labels, verdict.expert_logits),
            without=accuracy.sureness(head, features, present & ~only[k], labels, verdict.expert_logits),
        )
        for k, weights in enumerate(verdict.weights.T)
    ]
    quality = traits = None
    if known is not None and dataset.annotations is not None:
        landmarks = parts.landmarks(network.framing, dataset.annotations, samples, locations.occurrence)
        quality = parts.part_quality(known, landmarks, dataset.annotations.keypoint_names)
        class_weights = np.array([concept.class_weights for concept in concepts], dtype=float).T
        if len(dataset.classes) == tree.classes and not np.isnan(class_weights).any():
            traits = species_traits(dataset.annotations, known.counts, class_weights)
    zeroed = network.recipe.gate.ablation == "zero"
    return Scores(
        split=split,
        images=len(labels),
        accuracy=accuracy.share(right),
        equal_weights_accuracy=accuracy.share((equally.argmax(dim=1) == labels) & decided),
        refitted=split == "val" and network.recipe.experts.refit,
        duplicates=int(duplicate.sum()),
        accuracy_without_duplicates=accuracy.share_or_none(right[~duplicate]),
        class_accuracy=accuracy.by_class(right, labels, tree.classes),
        class_accuracy_by_rule={rule: accuracy.by_class(by_rule[rule], labels, tree.classes) for rule in RULES[1:]},
        confusion=accuracy.confusion(labels, predicted),
        calibration=accuracy.calibration(confidence, right),
        unfamiliar_rate=accuracy.share(warned),
        concepts=concepts,
        curves=accuracy.ablation_curves(head, features, present, labels, verdict.weights, zeroed),
        rules={rule: accuracy.share(by_rule[rule]) for rule in RULES},
        forks=accuracy.fork_figures(tree, verdict, labels, head.mixing),
        parts=quality,
        traits=traits,
    )
