"""Experts in closed form, by linear discriminant analysis. With 25 photos a class it beats gradient descent."""

from typing import NamedTuple

import torch
from torch import Tensor

from partwise.features.tables import FeatureTable
from partwise.model.experts import Experts
from partwise.recipes.schema import ExpertSettings

RIDGE = 0.7  # added to the covariance within classes, in its own mean variances
SHRINKAGE = 3.0  # how strongly the class means are pulled towards the directions in which many classes differ
EARLIEST = 0.4  # how far the earliest layer's features are trusted, beside the last one's
SLICE = 512


class Moments(NamedTuple):
    products: Tensor  # (width, width): XᵀX
    sums: Tensor  # (classes, width)
    counts: Tensor  # (classes,)


@torch.no_grad()
def solve(experts: Experts, table: FeatureTable, rows: Tensor, settings: ExpertSettings) -> None:
    """Each expert by itself, or, with `joint_ridges`, all in one discriminant.

    Solved jointly, an expert still reads its own features alone. But errors that the concepts share, as from bad
    light, then cancel in the sum, at some cost to each expert's own guess.
    """
    concepts, _, width = experts.weight.shape
    groups = [list(range(concepts))] if settings.joint_ridges else [[k] for k in range(concepts)]
    concept_ridges = torch.tensor(settings.joint_ridges[:concepts] or [1.0])
    ridge = torch.outer(concept_ridges, layer_ridges(width, settings.layers)).flatten()
    for group in groups:
        weights, centre = discriminant(moments(experts, table, rows, group), ridge, SHRINKAGE * len(group))
        weights, centre = weights.unflatten(1, (-1, width)), centre.view(-1, width)  # (classes, group, width)
        experts.weight[group] = weights.transpose(0, 1)
        experts.bias[group] = -(weights * centre).sum(dim=-1).T


def layer_ridges(width: int, layers: int) -> Tensor:
    """One for each of a concept's features, which run from the earliest layer to the last."""
    trust = torch.linspace(EARLIEST, 1, layers).square().repeat_interleave(width // layers)
    return RIDGE * trust.mean() / trust


def moments(experts: Experts, table: FeatureTable, rows: Tensor, group: list[int]) -> Moments:
    """Of those concepts' standardised features side by side, in the images that show any of them."""
    _, classes, width = experts.weight.shape
    width *= len(group)
    products, sums, counts = torch.zeros(width, width), torch.zeros(classes, width), torch.zeros(classes)
    shown = table.present[rows][:, group].any(dim=1)
    for some in rows[shown].split(SLICE):
        features, present, labels = table.rows(some)
        features = (experts.standardise(features) * present[..., None])[:, group].flatten(1)
        products.addmm_(features.T, features)
        sums.index_add_(0, labels, features)
        counts += labels.bincount(minlength=classes)
    return Moments(products, sums, counts)


def discriminant(moments: Moments, ridge: Tensor, shrinkage: float) -> tuple[Tensor, Tensor]:
    """Weights (classes, width), and the point (width,) where all logits are 0."""
    products, sums, counts = moments
    seen, total = counts[:, None] > 0, counts.sum().clamp(min=1)

    # 1. Fisher's weights: the class means, through the inverse of the covariance within classes.
    means = sums / counts.clamp(min=1)[:, None]  # (classes, width)
    within = products.addmm(means.T, sums, alpha=-1).div_(total)  # (width, width)
    within.diagonal().add_(ridge * within.diagonal().mean().clamp(min=1e-2))
    centre = means.sum(dim=0) / seen.sum().clamp(min=1)
    means = (means - centre) * seen
    weights = torch.cholesky_solve(means.T, torch.linalg.cholesky(within)).T

    # 2. A mean of few images is noisy: keep each direction by the share of its variance that is signal.
    variance, directions = torch.linalg.eigh(weights @ means.T)  # (classes,), (classes, classes)
    variance, noise = variance.clamp(min=0), shrinkage * len(counts) ** 2 / total
    shrink = directions * (variance / (variance + noise)) @ directions.T
    weights, means = shrink @ weights, shrink @ means

    # 3. A part seen badly lies near the centre. With rows of equal length, it does not favour the plainest class.
    lengths = (weights * means).sum(dim=1, keepdim=True).clamp(min=1e-12).sqrt()
    return weights / lengths * seen, centre
