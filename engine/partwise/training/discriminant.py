"""Experts in closed form, by linear discriminant analysis. With 25 photos a class it beats gradient descent."""

import torch
from torch import Tensor

from partwise.model.experts import Experts
from partwise.recipes.schema import ExpertSettings
from partwise.training.cache import Tensors

RIDGE = 0.7  # added to the covariance within classes, in its own mean variances
DOUBT = 3.0  # how strongly the class means are pulled towards the directions in which many classes differ
EARLIEST = 0.4  # how far the earliest layer's features are trusted, beside the last one's
SLICE = 512


def ridges(width: int, settings: ExpertSettings) -> Tensor:
    """One for each of a concept's features, which run from the earliest layer to the last."""
    trust = torch.linspace(EARLIEST, 1, settings.layers).square().repeat_interleave(width // settings.layers)
    return RIDGE * trust.mean() / trust


@torch.no_grad()
def solve(experts: Experts, table: Tensors, rows: Tensor, settings: ExpertSettings) -> None:
    """Each expert by itself, or, with `joint_ridges`, all in one discriminant.

    Solved jointly, an expert still reads its own features alone. But errors that the concepts share, as from bad
    light, then cancel in the sum, at some cost to each expert's own guess.
    """
    concepts, classes, width = experts.weight.shape
    for team in [list(range(concepts))] if settings.joint_ridges else [[k] for k in range(concepts)]:
        size = len(team) * width
        products, sums, counts = torch.zeros(size, size), torch.zeros(classes, size), torch.zeros(classes)
        for some in rows[table["present"][rows][:, team].any(dim=1)].split(SLICE):
            features = experts.standardise(table["features"][some].float()) * table["present"][some, :, None]
            features, labels = features[:, team].flatten(1), table["label"][some]
            products.addmm_(features.T, features)
            sums.index_add_(0, labels, features)
            counts += labels.bincount(minlength=classes)
        ridge = torch.outer(torch.tensor(settings.joint_ridges[:concepts] or [1.0]), ridges(width, settings)).flatten()
        weights, centre = discriminant(products, sums, counts, ridge, DOUBT * len(team))
        experts.weight[team] = weights.unflatten(1, (-1, width)).transpose(0, 1)
        experts.bias[team] = -(weights * centre).unflatten(1, (-1, width)).sum(dim=-1).T


def discriminant(products: Tensor, sums: Tensor, counts: Tensor, ridge: Tensor, doubt: float) -> tuple[Tensor, Tensor]:
    """Weights, and the point where all logits are 0, from XᵀX and each class's sum and count."""
    seen, total = counts > 0, counts.sum().clamp(min=1)
    means = sums / counts.clamp(min=1)[:, None]
    within = products.addmm(means.T, sums, alpha=-1).div_(total)
    within.diagonal().add_(ridge * within.diagonal().mean().clamp(min=1e-2))
    centre = means.sum(dim=0) / seen.sum().clamp(min=1)
    means = (means - centre) * seen[:, None]
    weights = torch.cholesky_solve(means.T, torch.linalg.cholesky(within)).T

    # A mean of few images is noisy: keep each direction by the share of its spread that is signal.
    spread, directions = torch.linalg.eigh(weights @ means.T)
    spread = spread.clamp(min=0)
    shrink = directions * (spread / (spread + doubt * len(counts) ** 2 / total)) @ directions.T
    weights, means = shrink @ weights, shrink @ means

    # A part seen badly lies near the centre. With rows of equal length, it does not favour the plainest class.
    lengths = (weights * means).sum(dim=1, keepdim=True).clamp(min=1e-12).sqrt()
    return weights / lengths * seen[:, None], centre
