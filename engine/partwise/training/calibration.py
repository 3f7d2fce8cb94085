"""Calibrating on validation data: the temperature, and the threshold of the unfamiliar warning."""

import torch
import torch.nn.functional as F
from scipy.optimize import minimize_scalar
from torch import Tensor

from partwise.evaluation.accuracy import share_or_none
from partwise.features.tables import FeatureTable, SplitFeatures
from partwise.model.familiarity import FALSE_ALARMS, FEW_PHOTOS_MARGIN, Familiarity, are_enough
from partwise.model.head import Head
from partwise.training.experts import deal_folds

LEFT_OUT_EVERY = 10  # classes
FOLDS = 4


@torch.no_grad()
def fit_temperature(head: Head, val: FeatureTable) -> None:
    """Minimises the Brier score, as under cross-entropy a few mislabelled photos make every verdict too modest.

    As in Platt scaling, the labels are smoothed by one image's worth, so that a few validation photos, all
    right, do not make the model certain of everything.
    """
    classes, label_smoothing = head.experts.bias.shape[1], 1 / (len(val.label) + 2)
    truth = F.one_hot(val.label, classes) * (1 - label_smoothing) + label_smoothing / classes

    def loss(log_temperature: float) -> float:
        head.log_temperature.fill_(log_temperature)
        logits = head.judge(val.features, val.present).logits
        return float(F.mse_loss(logits.softmax(dim=1), truth))

    head.log_temperature.fill_(minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 1e-3}).x)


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
