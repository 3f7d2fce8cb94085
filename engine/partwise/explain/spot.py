"""The deciding spot: the few patches of a concept without which its expert loses its lead over a rival class.

It is found by asking that expert, or a wrapped classifier, again without one group of patches after another.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from partwise.explain.evidence import Evidence
from partwise.model.framing import BACKGROUND

LARGEST = 0.38  # of the concept's patches
CENTRES = 8  # of the discs that are tried at first
PIECES = 5  # into which a spot is cut, to see which of them it can do without
SHRINK_STEPS = 2
HOLDS = 0.85  # of the first disc's loss, which a smaller spot must keep
MATTERS = 0.25  # of the expert's lead; a smaller loss marks nothing
STANDS_OUT = 1.5  # times the median disc's loss
COLOUR_WEIGHTS = (0, 0.8)  # beside place: a disc is round, or else it bends to follow a mark

Loss = Callable[[np.ndarray], np.ndarray]  # from groups (trials, rows, columns) to the share of the lead lost without


@dataclass(frozen=True, eq=False)
class Spot:
    concept: str
    drop: float  # the verdict's log-odds against the rival that are lost without it
    share: float  # of the concept's margin that is lost; over 1, the concept changes sides
    patches: np.ndarray = field(repr=False)  # booleans (rows, columns), over the crop
    erased: Evidence = field(repr=False)  # without those patches

    @property
    def mask(self) -> np.ndarray:
        """Booleans, shaped as `Explanation.mask`."""
        return self.erased.at_pixels(self.patches, outside=False)


class SpotQuestion(NamedTuple):
    """Where in this concept does its expert see the verdict's class rather than the rival?"""

    concept: int
    verdict: int
    rival: int
    hidden: frozenset[int] = frozenset()  # concepts, where they bear on the answer

    def lead(self, logits: Tensor) -> Tensor:
        return logits[..., self.verdict] - logits[..., self.rival]


class Erasure(NamedTuple):
    """A spot's patches, and those fields of the evidence that change without them."""

    patches: np.ndarray
    features: Tensor
    logits: Tensor
    present: Tensor

    def applied_to(self, evidence: Evidence) -> Evidence:
        assignment = np.where(self.patches, BACKGROUND, evidence.assignment)
        return replace(
            evidence, assignment=assignment, features=self.features, logits=self.logits, present=self.present
        )


def search(evidence: Evidence, concept: int, loss: Loss) -> np.ndarray | None:
    """The best of several overlapping discs of the concept's patches, shrunk for as long as its loss holds.

    Groups that do not overlap would cut a mark in two, and the expert needs only one half of it.
    """
    own, colours = evidence.assignment == concept, _colours(evidence)
    if not (size := int(LARGEST * own.sum())):
        return None
    losses = loss(discs := _discs(own, colours, size))
    if losses.max() < max(MATTERS, STANDS_OUT * np.median(losses)):
        return None
    spot, enough = discs[losses.argmax()], min(HOLDS * losses.max(), 1)
    for _ in range(SHRINK_STEPS):
        if (smaller := _shrunk(spot, colours, loss, enough)) is None:
            break
        spot = smaller
    return spot


def _shrunk(spot: np.ndarray, colours: np.ndarray, loss: Loss, enough: float) -> np.ndarray | None:
    """Without as many of its least needed pieces as leave the loss at `enough`. None if it needs them all."""
    nearest = _distances(spot, colours, COLOUR_WEIGHTS[-1], PIECES).argmin(axis=0)
    pieces = _groups(spot, nearest == np.unique(nearest)[:, None])
    if len(pieces) < 2:
        return None
    losses = loss(spot & ~pieces)
    spare = [piece for piece in (-losses).argsort() if losses[piece] >= enough][: len(pieces) - 1]
    smaller = spot & ~np.logical_or.accumulate(pieces[spare])
    if len(spare) < 2:
        return smaller[0] if spare else None
    holds = np.append(True, loss(smaller[1:]) >= enough)
    return smaller[holds][-1]


def _colours(evidence: Evidence) -> np.ndarray:
    """(rows, columns, 4): each patch's mean brightness, and its hue, which counts double."""
    rows, columns = evidence.assignment.shape
    means = F.adaptive_avg_pool2d(evidence.pixels.float(), (rows, columns)).permute(1, 2, 0).numpy()
    brightness = means.mean(axis=-1, keepdims=True)
    return np.concatenate([brightness, 2 * (means - brightness)], axis=-1)


def _discs(region: np.ndarray, colours: np.ndarray, size: int) -> np.ndarray:
    """(discs, rows, columns): the `size` patches of a region that are nearest to each of several centres."""
    distances = np.concatenate([_distances(region, colours, weight, CENTRES) for weight in COLOUR_WEIGHTS])
    return np.unique(_groups(region, distances.argsort(axis=1, kind="stable").argsort(axis=1) < size), axis=0)


def _distances(region: np.ndarray, colours: np.ndarray, colour_weight: float, centres: int) -> np.ndarray:
    """(centres, the region's patches), in place and colour. Each centre lies as far as it can from the earlier."""
    from scipy.spatial.distance import cdist

    points = np.hstack([_standardised(np.argwhere(region)), colour_weight * _standardised(colours[region])])
    distances = cdist(points, points)
    chosen = [distances.sum(axis=1).argmin()]
    while len(chosen) < min(centres, len(points)):
        chosen.append(distances[chosen].min(axis=0).argmax())
    return distances[chosen]


def _groups(region: np.ndarray, members: np.ndarray) -> np.ndarray:
    """From (groups, the region's patches) to (groups, rows, columns)."""
    groups = np.zeros((len(members), *region.shape), dtype=bool)
    groups[:, region] = members
    return groups


def _standardised(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    return centred / (np.sqrt(np.square(centred).sum(axis=1).mean()) + 1e-6)
