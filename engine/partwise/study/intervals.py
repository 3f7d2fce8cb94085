"""Means with 95% intervals, for answers that share participants and images.

The variance is two-way cluster-robust: the part that comes from sampling people, plus the part that comes
from sampling images, counting the noise of single answers once. Student's t takes Satterthwaite's degrees of
freedom. Nothing is drawn at random, so the same answers always give the same interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

MIN_CLUSTERS = 3
DIGITS = 10  # hides the order in which floats were summed

Bounds = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    value: float | None = None
    interval: Bounds | None = None


class Sample:
    """Who answered about which image. Its methods take one value for each answer, NaN where there is none."""

    def __init__(self, participants: Sequence[str], images: Sequence[str]) -> None:
        self._clusters = np.stack([np.unique(names, return_inverse=True)[1] for names in (participants, images)])

    def mean(self, values: ArrayLike, bounds: Bounds) -> Estimate:
        return self.contrast([(1, values)], bounds)

    def contrast(self, means: Sequence[tuple[float, ArrayLike]], bounds: Bounds, constant: float = 0) -> Estimate:
        """The constant, plus each factor times the mean of its values."""
        terms = [(factor, np.asarray(values, dtype=float)) for factor, values in means]
        known = np.stack([~np.isnan(values) for _, values in terms])  # (terms, answers)
        if not known.any(axis=1).all():
            return Estimate()
        used = known.any(axis=0)
        value, influence = constant, np.zeros(known.shape[1])
        for (factor, values), mask in zip(terms, known, strict=True):
            mean = values[mask].mean()
            value += factor * mean
            influence[mask] += factor * (values[mask] - mean) / mask.sum()
        thin = any(len(np.unique(cluster[mask])) < MIN_CLUSTERS for cluster in self._clusters for mask in known)
        groups = 1 if np.intersect1d(*(self._clusters[0, known[end]] for end in (0, -1))).size else 2
        margin = None if thin else _margin(influence[used], self._clusters[:, used], groups)
        if margin is None:
            return Estimate(tidy(value))
        low, high = np.clip([value - margin, value + margin], *bounds)
        return Estimate(tidy(value), (tidy(low), tidy(high)))


def tidy(value: float) -> float:
    return round(float(value), DIGITS) + 0.0  # adding zero turns -0.0 into 0.0


def _margin(influence: NDArray[np.float64], clusters: NDArray[np.intp], groups: int) -> float | None:
    """Half the interval's width, or None where the answers do not vary and so say nothing about it.

    groups: of different people, as when two arms are compared. Each one's mean costs a degree of freedom.
    """
    noise, noise_freedom = _cluster_variance(influence, np.arange(len(influence)))
    if noise < 1e-24:
        return None
    parts = [_cluster_variance(influence, clusters[0], groups), _cluster_variance(influence, clusters[1])]
    total = sum(variance for variance, _ in parts) - noise
    variance = max(total, *(variance for variance, _ in parts))
    if variance < 1e-24:
        return None
    spread = sum(part**2 / freedom for part, freedom in [*parts, (noise, noise_freedom)])
    freedom = max(variance**2 / spread, min(freedom for _, freedom in parts))
    return float(stdtrit(freedom, 0.975) * np.sqrt(variance))


def _cluster_variance(influence: NDArray[np.float64], cluster: NDArray[np.intp], groups: int = 1) -> tuple[float, int]:
    """The estimate's variance if clusters were independent, and its degrees of freedom."""
    count = len(np.unique(cluster))
    return float((np.bincount(cluster, influence) ** 2).sum() * count / (count - groups)), count - groups
