"""Calibrating on held-out images: the temperatures, and the threshold of the unfamiliar warning."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from scipy.optimize import minimize_scalar
from torch import Tensor

from partwise.evaluation.accuracy import share_or_none
from partwise.explain.attribution import subsets
from partwise.features.tables import FeatureTable, HeldOut, SplitFeatures, slices
from partwise.model.familiarity import FALSE_ALARMS, FEW_PHOTOS_MARGIN, Familiarity, are_enough
from partwise.model.gate import Mixing
from partwise.model.head import Head, subset_index
from partwise.training.experts import deal_folds

LEFT_OUT_EVERY = 10  # classes
FOLDS = 4
MAX_IMAGES = 4096  # that the temperatures are fitted on
GAP_WEIGHT = 30


@torch.no_grad()
def fit_temperature(head: Head, val: FeatureTable) -> None:
    """The whole verdict's, in place."""
    verdict = head.judge(val.features, val.present)
    head.log_temperature.fill_(best_log_temperature(head.mixing, verdict.weights, verdict.expert_logits, val.label))


@torch.no_grad()
def fit_subset_temperatures(head: Head, held_out: Sequence[HeldOut]) -> None:
    """One for each smaller set of concepts, in place, so that it is as sure as it is right whichever are hidden.

    The Brier score alone leaves a weak part several points too sure, so the gap is penalised too. Where probabilities
    are mixed, though, closing it would change verdicts for the worse.
    """
    gap_weight = GAP_WEIGHT if head.mixing.additive else 0
    concepts, weights, calibrated, labels = len(head.experts.bias), [], [], []
    choices = subsets(torch.ones(concepts, dtype=torch.bool))[:-1]
    for (features, present, label), logits in slices(held_out, MAX_IMAGES):
        features = head.experts.standardise(features)
        weights.append(torch.stack([head.gate(features, logits, present & subset) for subset in choices]))
        calibrated.append(logits / head.log_temperature.exp())
        labels.append(label)
    all_logits, all_labels = torch.cat(calibrated), torch.cat(labels)
    head.subset_log_temperatures = torch.zeros(2**concepts)
    for subset, own in zip(choices, torch.cat(weights, dim=1), strict=True):
        if (decided := own.any(dim=1)).any():
            best = best_log_temperature(head.mixing, own[decided], all_logits[decided], all_labels[decided], gap_weight)
            head.subset_log_temperatures[subset_index(subset)] = best


def best_log_temperature(
    mixing: Mixing, weights: Tensor, calibrated: Tensor, labels: Tensor, gap_weight: float = 0
) -> float:
    """Minimises the Brier score, plus a penalty on the gap between mean confidence and accuracy.

    Under cross-entropy, a few mislabelled photos would make every verdict too modest. As in Platt scaling, the labels
    are smoothed by one image's worth, so that a few photos, all right, do not make the model certain of everything.
    """
    classes, label_smoothing = calibrated.shape[-1], 1 / (len(labels) + 2)
    truth = F.one_hot(labels, classes) * (1 - label_smoothing) + label_smoothing / classes
    mixed = mixing.logits(mixing.terms(weights, calibrated))

    def loss(log_temperature: float) -> float:
        scale = math.exp(-log_temperature)
        logits = scale * mixed if mixing.additive else mixing.logits(mixing.terms(weights, scale * calibrated))
        probabilities = logits.softmax(dim=1)
        errors = probabilities - truth
        gap = errors.gather(1, probabilities.argmax(dim=1, keepdim=True)).mean()
        return float(errors.square().sum(dim=1).mean() + gap_weight * gap**2)

    return minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 1e-3}).x


def fit_familiarity(warning: Familiarity, train: SplitFeatures, val: SplitFeatures) -> None:
    """A handful of validation photos would set the threshold too tight, so training photos help, out of fold."""
    summaries, labels = train.locations.summary, train.table.label
    warning.fit(summaries, labels, val.locations.summary)
    if are_enough(len(val.table.label)) or labels.bincount().min() < 2:
        return
    fold_of, distances = deal_folds(labels, FOLDS), [warning(val.locations.summary)]
    for fold in fold_of.unique():
        blind, own = Familiarity(summaries.shape[1], len(warning.means)), fold_of == fold
        distances.append(blind.fit(summaries[~own], labels[~own], summaries[own])(summaries[own]))
    usual = torch.cat(distances).quantile(1 - FALSE_ALARMS)
    warning.threshold.clamp_(min=FEW_PHOTOS_MARGIN * usual)


def left_out_warning_rate(train: SplitFeatures, val: SplitFeatures, test: SplitFeatures, classes: int) -> float | None:
    """How often classes draw the warning when it is fitted without them. Their labels shape nothing else in it."""
    if classes < LEFT_OUT_EVERY:
        return None

    def known(split: SplitFeatures) -> Tensor:
        return split.table.label % LEFT_OUT_EVERY != LEFT_OUT_EVERY - 1

    remaining, labels = train.table.label[known(train)].unique(return_inverse=True)
    if not (known(val).any() and len(labels) > 1):
        return None
    warning = Familiarity(train.locations.summary.shape[1], len(remaining))
    warning.fit(train.locations.summary[known(train)], labels, val.locations.summary[known(val)])
    return share_or_none(warning.unfamiliar(test.locations.summary[~known(test)]))
