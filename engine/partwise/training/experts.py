"""Fitting the experts: by descent on l_ept, or in closed form with l_ept setting their scale."""

import copy

import torch
from torch import Tensor, nn
from tqdm import tqdm

from partwise.model.experts import Experts, expert_loss
from partwise.recipes.schema import ExpertSettings
from partwise.training import cache, discriminant
from partwise.training.cache import Tensors
from partwise.training.fitting import descend

ADAPTING_IMAGES = 1024
SCALES = torch.logspace(-2, 1.5, 57)


def spread(rows: Tensor) -> slice:
    """Evenly spaced rows, few enough to hold in memory."""
    return slice(None, None, len(rows) // ADAPTING_IMAGES + 1)


def standardise_on(experts: Experts, table: Tensors) -> None:
    few = spread(table["label"])
    experts.adapt(table["features"][few].float(), table["present"][few])


def fit_experts(experts: Experts, table: Tensors, settings: ExpertSettings, rows: Tensor | None = None) -> list[float]:
    """Trains `experts` afresh, in place, on some rows of the table or on all. Returns the losses, if any."""

    def loss(some: Tensor, progress: float) -> Tensor:
        return expert_loss(experts(table["features"][some].float()), table["label"][some], table["present"][some])

    rows = torch.arange(len(table["label"])) if rows is None else rows
    if settings.solver == "discriminant":
        discriminant.solve(experts, table, rows, settings)
        return []
    for parameter in experts.parameters():
        nn.init.zeros_(parameter)
    return descend("Fitting the experts", experts.parameters(), loss, rows, settings)


def out_of_fold_logits(experts: Experts, table: Tensors, settings: ExpertSettings, folds: int) -> Tensor:
    """Each image's logits from experts that never saw it. With one fold, from `experts` themselves.

    Experts are near perfect on their own training images, and a gate trained there learns nothing.
    """
    labels = table["label"]
    logits, folds = cache.on_disk(len(labels), experts.bias.detach()), min(folds, len(labels))
    fold_of = labels.argsort(stable=True).argsort() % folds  # deals each class out evenly
    for fold in tqdm(range(folds), desc="Experts, out of fold", disable=folds == 1):
        blind = copy.deepcopy(experts)
        if folds > 1:
            fit_experts(blind, table, settings, (fold_of != fold).nonzero().flatten())
        for rows in (fold_of == fold).nonzero().flatten().split(512):
            logits[rows] = blind(table["features"][rows].float()).detach()
    return logits


def best_scales(logits: Tensor, table: Tensors) -> Tensor:
    """(concepts, 1): the factors on these logits that minimise l_ept, so that each expert is as sure as it is right.

    One image's worth is scored against another class: an expert that is always right would take any scale.
    """
    few = spread(logits)
    logits, labels, present = logits[few], table["label"][few], table["present"][few]
    doubt, others = 1 / (len(labels) + 2), (labels + 1) % logits.shape[-1]

    def loss(k: int, scale: Tensor) -> Tensor:
        own, there = logits[:, [k]] * scale, present[:, [k]]
        return (1 - doubt) * expert_loss(own, labels, there) + doubt * expert_loss(own, others, there)

    return torch.stack([min(SCALES, key=lambda scale: float(loss(k, scale))) for k in range(logits.shape[1])])[:, None]
