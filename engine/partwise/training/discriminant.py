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
# A mended model's ridge is so many times larger. What is left of its shortcut lies where a class hardly varies, and
# a small ridge would amplify just that.
MENDED = 20
SLICE = 512


class Fisher(NamedTuple):
    """Fisher's weights: the class means, through the inverse of the covariance within classes."""

    weights: Tensor  # (classes, width)
    means: Tensor  # (classes, width), about the centre
    centre: Tensor  # (width,)
    counts: Tensor  # (classes,)


@torch.no_grad()
def solve(experts: Experts, table: FeatureTable, rows: Tensor, settings: ExpertSettings) -> None:
    """Each expert by itself, or, with `joint_ridges`, all in one discriminant.

    Solved jointly, an expert still reads its own features alone. But errors that the concepts share, as from bad
    light, then cancel in the sum, at some cost to each expert's own guess. `own_share` wins some of that back.
    """
    concepts, _, width = experts.weight.shape
    ridge = layer_ridges(width, settings.layers) * (1 if experts.nuisance is None else MENDED)

    def one_by_one() -> tuple[Tensor, Tensor]:
        weights, biases = zip(*(_solved(experts, table, rows, [k], ridge) for k in range(concepts)), strict=True)
        return torch.cat(weights), torch.cat(biases)

    if settings.joint_ridges:
        ridges = torch.outer(torch.tensor(settings.joint_ridges)[:concepts].expand(concepts), ridge).flatten()
        weight, bias = _solved(experts, table, rows, list(range(concepts)), ridges)
        if settings.own_share and concepts > 1:
            # The joint logit has unit noise, and so has each expert's own: their sum's grows as the root.
            own_weight, own_bias = (part / concepts**0.5 for part in one_by_one())
            weight, bias = weight.lerp(own_weight, settings.own_share), bias.lerp(own_bias, settings.own_share)
    else:
        weight, bias = one_by_one()
    experts.weight[:], experts.bias[:] = weight, bias


def _solved(
    experts: Experts, table: FeatureTable, rows: Tensor, group: list[int], ridge: Tensor
) -> tuple[Tensor, Tensor]:
    """One discriminant on those concepts: weights (group, classes, width), and biases (group, classes)."""
    shown = rows[table.present[rows][:, group].any(dim=1)]
    fisher = fisher_from_rows if len(shown) < min(len(ridge), SLICE) else fisher_from_moments
    weights, centre = refined(fisher(experts, table, shown, group, ridge), SHRINKAGE * len(group))
    weights, centre = weights.unflatten(1, (len(group), -1)), centre.view(len(group), -1)  # (classes, group, width)
    return weights.transpose(0, 1), -(weights * centre).sum(dim=-1).T


def layer_ridges(width: int, layers: int) -> Tensor:
    """One for each of a concept's features, which run from the earliest layer to the last."""
    trust = torch.linspace(EARLIEST, 1, layers).square().repeat_interleave(width // layers)
    return RIDGE * trust.mean() / trust


def fisher_from_moments(experts: Experts, table: FeatureTable, rows: Tensor, group: list[int], ridge: Tensor) -> Fisher:
    """A slice of the images at a time, so that memory stays flat."""
    classes, width = experts.weight.shape[1], len(ridge)
    products, sums, counts = torch.zeros(width, width), torch.zeros(classes, width), torch.zeros(classes)
    for some in rows.split(SLICE):
        features, labels = _side_by_side(experts, table, some, group)
        products.addmm_(features.T, features)
        sums.index_add_(0, labels, features)
        counts += labels.bincount(minlength=classes)
    means = sums / counts.clamp(min=1)[:, None]
    within = products.addmm(means.T, sums, alpha=-1).div_(counts.sum().clamp(min=1))  # (width, width)
    within.diagonal().add_(ridge * within.diagonal().mean().clamp(min=1e-2))
    means, centre = _centred(means, counts)
    return Fisher(torch.cholesky_solve(means.T, torch.linalg.cholesky(within)).T, means, centre, counts)


def fisher_from_rows(experts: Experts, table: FeatureTable, rows: Tensor, group: list[int], ridge: Tensor) -> Fisher:
    """The same by Woodbury's identity, which with fewer images than features inverts a far smaller matrix."""
    classes, total = experts.weight.shape[1], max(len(rows), 1)
    features, labels = _side_by_side(experts, table, rows, group)
    counts = labels.bincount(minlength=classes).float()
    means = torch.zeros(classes, len(ridge)).index_add_(0, labels, features) / counts.clamp(min=1)[:, None]
    residuals = (features - means[labels]) / total**0.5  # (images, width), whose Gram matrix is the covariance
    diagonal = ridge * residuals.square().sum(dim=0).mean().clamp(min=1e-2)
    means, centre = _centred(means, counts)
    scaled = residuals / diagonal
    inner = torch.eye(len(rows)) + scaled @ residuals.T  # (images, images)
    return Fisher(means / diagonal - torch.linalg.solve(inner, scaled @ means.T).T @ scaled, means, centre, counts)


def refined(fisher: Fisher, shrinkage: float) -> tuple[Tensor, Tensor]:
    """Weights (classes, width), and the point (width,) where all logits are 0."""
    weights, means, centre, counts = fisher
    seen, total = counts > 0, counts.sum().clamp(min=1)
    # Classes without images would repeat an eigenvalue, and in single precision the solver then may not converge.
    rows, means = weights[seen].double(), means[seen].double()

    # 1. A mean of few images is noisy: keep each direction by the share of its variance that is signal.
    variance, directions = torch.linalg.eigh(rows @ means.T)  # (classes,), (classes, classes)
    variance, noise = variance.clamp(min=0), shrinkage * len(counts) ** 2 / total
    shrink = directions * (variance / (variance + noise)) @ directions.T
    rows, means = shrink @ rows, shrink @ means

    # 2. A part seen badly lies near the centre. With rows of equal length, it does not favour the plainest class.
    lengths = (rows * means).sum(dim=1, keepdim=True).clamp(min=1e-12).sqrt()
    return torch.zeros_like(weights).index_put_((seen,), (rows / lengths).float()), centre


def _side_by_side(experts: Experts, table: FeatureTable, rows: Tensor, group: list[int]) -> tuple[Tensor, Tensor]:
    """Those concepts' standardised features, and the labels."""
    features, present, labels = table.rows(rows)
    return (experts.standardise(features) * present[..., None])[:, group].flatten(1), labels


def _centred(means: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """About their own mean, in which every class that has images weighs the same."""
    seen = counts[:, None] > 0
    centre = means.sum(dim=0) / seen.sum().clamp(min=1)
    return (means - centre) * seen, centre
