"""Whether a photo looks like anything that the model was trained on."""

from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SHRINKAGE = 0.05
FALSE_ALARMS = 0.03  # the share of validation photos that draw the warning
FEW_PHOTOS_MARGIN = 1.1  # over the farthest validation photo, where there are too few for that share
MANY_CLASSES = 50  # with fewer, the class means span too little of the space for the relative distance to tell much


class Familiarity(nn.Module):
    """Two Mahalanobis distances of the partition pass's summary, either of which can draw the warning.

    The distance to the nearest class is large for another kind of thing. For an unknown class of the same kind it
    is not, but it is large beside the distance to all the classes together (Ren et al., 2021).
    """

    whiten: Tensor
    means: Tensor
    threshold: Tensor
    relative_threshold: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("whiten", torch.eye(width))
        self.register_buffer("means", torch.zeros(classes, width))
        self.register_buffer("threshold", torch.tensor(torch.inf))
        self.register_buffer("relative_threshold", torch.tensor(torch.inf))

    def forward(self, summaries: Tensor) -> Tensor:
        """The distance to the nearest class."""
        return torch.cdist(self._whitened(summaries), self.means).amin(dim=-1)

    def relative(self, summaries: Tensor) -> Tensor:
        """That, over the distance under one Gaussian of all classes."""
        offsets = self._whitened(summaries) - self.means.mean(dim=0)
        return self(summaries) / (offsets @ self._overall_precision * offsets).sum(dim=-1).sqrt()

    @cached_property
    def _overall_precision(self) -> Tensor:
        """The inverse of the covariance between classes plus that within them, which is whitened to the identity."""
        return torch.linalg.inv(torch.cov(self.means.T) + torch.eye(self.means.shape[1]))

    def likeness(self, tokens: Tensor) -> Tensor:
        """The cosine to the nearest class's mean. It suits patch tokens, whose covariance is not the summaries'."""
        means = F.normalize(torch.linalg.solve(self.whiten, self.means, left=False), dim=-1)
        return (F.normalize(tokens, dim=-1) @ means.T).amax(dim=-1)

    def unfamiliar(self, summaries: Tensor) -> Tensor:
        far = self(summaries) > self.threshold
        return (
            far | (self.relative(summaries) > self.relative_threshold) if self.relative_threshold < torch.inf else far
        )

    def warns(self, summaries: Tensor, present: Tensor) -> Tensor:
        """An image in which no concept was found draws the warning too. present: (batch, concepts)."""
        return self.unfamiliar(summaries) | ~present.any(dim=-1)

    def fit(self, summaries: Tensor, labels: Tensor, validation: Tensor) -> "Familiarity":
        unit, width = F.normalize(summaries, dim=-1), summaries.shape[1]
        counts = labels.bincount(minlength=len(self.means)).clamp(min=1)
        means = torch.zeros_like(self.means).index_add(0, labels, unit) / counts[:, None]
        covariance = torch.cov((unit - means[labels]).T).double()
        shrinkage = max(SHRINKAGE, width / (width + len(unit)))
        values, vectors = torch.linalg.eigh(covariance)
        values = (1 - shrinkage) * values.clamp(min=0) + shrinkage * values.mean() + 1e-12
        self.whiten[:] = vectors * values.rsqrt()
        self.means[:] = means @ self.whiten
        vars(self).pop("_overall_precision", None)
        both = len(self.means) >= MANY_CLASSES
        self.threshold.copy_(_threshold(self(validation), FALSE_ALARMS / 3 if both else FALSE_ALARMS))
        self.relative_threshold.fill_(
            _threshold(self.relative(validation), FALSE_ALARMS * 2 / 3) if both else torch.inf
        )
        return self

    def _whitened(self, summaries: Tensor) -> Tensor:
        return F.normalize(summaries, dim=-1) @ self.whiten


def are_enough(photos: int, false_alarms: float = FALSE_ALARMS) -> bool:
    """Whether that share of them is at least one photo."""
    return photos * false_alarms >= 1


def _threshold(distances: Tensor, false_alarms: float) -> Tensor:
    if are_enough(len(distances), false_alarms):
        return distances.quantile(1 - false_alarms)
    return distances.max() * FEW_PHOTOS_MARGIN
