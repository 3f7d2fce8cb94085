"""Fitting the experts: by descent on their cross-entropy, or in closed form with that setting their scale."""

import copy
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.features import cache
from partwise.features.tables import FeatureTable
from partwise.model.encoders import Encoder
from partwise.model.experts import Experts, expert_loss
from partwise.recipes.schema import ExpertSettings, Recipe
from partwise.runtime import hardware, progress
from partwise.training import discriminant
from partwise.training.descent import descend
from partwise.training.loop import Curves
from partwise.training.pipeline import Views

ADAPTING_IMAGES = 1024
ADAPTING_VIEWS = 256
SCALES = torch.logspace(-2, 1.5, 57)
BOOSTS = torch.tensor([1.0, 1.5, 2, 3, 4])
AS_GOOD = 0.03  # in cross-entropy. A spot's outline shows in the other parts too, so of equals, the spots count most.


class Mixture(NamedTuple):
    """What fitting the experts and the gate leaves, besides the head itself."""

    logits: Tensor  # (training images, concepts, classes), which a gate can be fitted on
    offsets: Tensor  # (concepts, classes), which were taken from the experts' logits after they were solved
    scales: Tensor  # (concepts, 1), by which they were then multiplied
    curves: dict[str, Curves]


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


def spread(rows: Tensor) -> slice:
    """Evenly spaced rows, few enough to hold in memory."""
    return slice(None, None, len(rows) // ADAPTING_IMAGES + 1)


def standardise_on(experts: Experts, table: FeatureTable) -> None:
    few = table.rows(spread(table.label)).found()
    experts.adapt(few.features, few.present)


@torch.no_grad()
def standardise_on_views(experts: Experts, encoder: Encoder, views: Views) -> None:
    """For experts that are about to be trained along with their encoder."""

    def compute() -> cache.Tensors:
        encoder.to(device := hardware.device())
        with hardware.mixed_precision():
            encoded = [encoder.read(b.pixels.to(device), b.assignment.to(device)) for b in views.sample(ADAPTING_VIEWS)]
        experts.adapt(*(torch.cat(column).cpu() for column in zip(*encoded, strict=True)))
        return {"mean": experts.mean, "scale": experts.scale}

    name = cache.key("standardising", encoder, encoder.extra_repr(), views.images.key(), views.schedule)
    experts.load_state_dict(cache.remembered(name, compute), strict=False)


def fit_experts(
    experts: Experts, table: FeatureTable, settings: ExpertSettings, rows: Tensor | None = None
) -> list[float]:
    """Trains `experts` afresh, in place, on some rows of the table or on all. Returns the losses, if any."""

    def loss(some: Tensor, elapsed: float) -> Tensor:
        features, present, labels = table.rows(some)
        return expert_loss(experts(features), labels, present)

    table, rows = table.found(), torch.arange(len(table.label)) if rows is None else rows
    if settings.solver == "discriminant":
        discriminant.solve(experts, table, rows, settings)
        return []
    for parameter in experts.parameters():
        nn.init.zeros_(parameter)
    return descend("Fitting the experts", experts.parameters(), loss, rows, settings)


def deal_folds(labels: Tensor, folds: int) -> Tensor:
    """Each image's fold. Each class is dealt out evenly."""
    return labels.argsort(stable=True).argsort() % folds


def balanced_rows(labels: Tensor) -> Tensor:
    """About as many rows as there are images, with each class in equal number."""
    members = [(labels == label).nonzero().flatten() for label in labels.unique()]
    each = torch.arange(-(-len(labels) // len(members)))
    return torch.cat([own[each * len(own) // len(each)] for own in members])


def class_offsets(logits: Tensor, labels: Tensor, present: Tensor) -> Tensor:
    """(concepts, classes): each expert's mean logits on images that it never saw, with all classes weighing the same.

    A fair expert's are zero. But the mean of a rare class lies far out, by chance, and new images fall short of it.
    """
    counts = torch.zeros(logits.shape[-1], present.shape[1]).index_add_(0, labels, present.float())
    shares = F.normalize(present / counts[labels].clamp(min=1), p=1, dim=0)  # (images, concepts)
    return torch.einsum("nk,nkc->kc", shares, logits)


def occurrence_logits(found: Tensor, labels: Tensor, classes: int) -> Tensor:
    """(2, classes): how likely each class is to show no spots, and to show some, as centred logarithms."""
    counts = torch.stack([labels[found == answer].bincount(minlength=classes) for answer in (False, True)]) + 0.5
    likelihoods = (counts / counts.sum(dim=0)).log()
    return likelihoods - likelihoods.mean(dim=1, keepdim=True)


def out_of_fold_logits(experts: Experts, table: FeatureTable, settings: ExpertSettings, folds: int) -> Tensor:
    """Each image's logits from experts that never saw it. With one fold, from `experts` themselves.

    Experts are near perfect on their own training images, and a gate trained there learns nothing.
    """
    labels = table.label
    logits, folds = cache.on_disk(len(labels), experts.bias.detach()), min(folds, len(labels))
    fold_of = deal_folds(labels, folds)
    for fold in range(folds):
        blind = copy.deepcopy(experts)
        if folds > 1:
            fit_experts(blind, table, settings, (fold_of != fold).nonzero().flatten())
        for rows in (fold_of == fold).nonzero().flatten().split(512):
            logits[rows] = blind(table.features[rows].float()).detach()
        progress.report("Experts, out of fold", fold + 1, folds)
    return logits


def best_scales(logits: Tensor, labels: Tensor, present: Tensor) -> Tensor:
    """(concepts, 1): the factors that minimise cross-entropy, so that each expert is as sure as it is right.

    One image's worth is scored against another class: an expert that is always right would take any scale.
    """
    few = spread(logits)
    logits, labels, present = logits[few], labels[few], present[few]
    label_smoothing, classes = 1 / (len(labels) + 2), logits.shape[-1]
    own, other = (F.one_hot(label, classes).to(logits.dtype) for label in (labels, (labels + 1) % classes))
    aimed_at = torch.einsum("ikc,ic->ik", logits, own.lerp(other, label_smoothing))  # (images, concepts)
    losses = [(((scale * logits).logsumexp(dim=-1) - scale * aimed_at) * present).sum(dim=0) for scale in SCALES]
    return SCALES[torch.stack(losses).argmin(dim=0), None]


def spots_boost(logits: Tensor, labels: Tensor, present: Tensor) -> float:
    """How much more the spots' expert should count than the others, whose errors are much the same, and so add up."""
    others = (logits[:, :-1] * present[:, :-1, None]).sum(dim=1, keepdim=True)
    mixtures = others + BOOSTS[:, None] * logits[:, -1:]  # (images, boosts, classes)
    everywhere = torch.ones(mixtures.shape[:2], dtype=torch.bool)
    scaled = mixtures * best_scales(mixtures, labels, everywhere)
    losses = F.cross_entropy(scaled.mT, labels[:, None].expand_as(everywhere), reduction="none").mean(dim=0)
    return float(BOOSTS[losses <= losses.min() + AS_GOOD].max())
