"""The deciding spot: the few patches of a concept without which its expert loses its lead over a rival class.

It is found by having that expert read the concept again, without one group of patches after another.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch.nn.functional as F

from partwise.explain.evidence import Evidence

LARGEST = 0.38  # of the concept's patches
CENTRES = 8  # of the discs that are tried at first
SHRINK = 0.7  # of its patches, a spot keeps this many in each step
SHRINK_STEPS = 3
SHRINK_CENTRES = 3
HOLDS = 0.85  # of the first disc's loss, which a smaller one must keep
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
    evidence: Evidence = field(repr=False)

    @property
    def mask(self) -> np.ndarray:
        """Booleans, shaped as `Explanation.mask`."""
        return self.evidence.at_pixels(self.patches, outside=False)


def search(evidence: Evidence, concept: int, loss: Loss) -> np.ndarray | None:
    """The best of several overlapping discs of the concept's patches, shrunk for as long as its loss holds.

    Groups that do not overlap would cut a mark in two, and the expert needs only one half of it.
    """
    own, colours = evidence.owner == concept, _colours(evidence)
    if not (size := int(LARGEST * own.sum())):
        return None
    losses = loss(discs := _discs(own, colours, CENTRES, size))
    if losses.max() < max(MATTERS, STANDS_OUT * np.median(losses)):
        return None
    spot, enough = discs[losses.argmax()], min(HOLDS * losses.max(), 1)
    for _ in range(SHRINK_STEPS):
        if not (size := int(SHRINK * size)):
            break
        losses = loss(discs := _discs(spot, colours, SHRINK_CENTRES, size))
        if losses.max() < enough:
            break
        spot = discs[losses.argmax()]
    return spot


def _colours(evidence: Evidence) -> np.ndarray:
    """(rows, columns, 4): each patch's mean brightness, and its hue, which counts double."""
    rows, columns = evidence.owner.shape
    means = F.adaptive_avg_pool2d(evidence.pixels.float(), (rows, columns)).permute(1, 2, 0).numpy()
    brightness = means.mean(axis=-1, keepdims=True)
    return np.concatenate([brightness, 2 * (means - brightness)], axis=-1)


def _discs(region: np.ndarray, colours: np.ndarray, centres: int, size: int) -> np.ndarray:
    """(discs, rows, columns): the `size` patches of a region that are nearest to each of some centres, far apart."""
    places, discs = np.argwhere(region), []
    for weight in COLOUR_WEIGHTS:
        points = np.concatenate([_standardised(places), weight * _standardised(colours[region])], axis=1)
        distances = np.linalg.norm(points[:, None] - points, axis=-1)
        chosen = [distances.sum(axis=1).argmin()]
        while len(chosen) < min(centres, len(places)):
            chosen.append(distances[chosen].min(axis=0).argmax())
        for nearest in distances[chosen].argsort(axis=1, kind="stable")[:, :size]:
            discs.append(np.zeros_like(region))
            discs[-1][tuple(places[nearest].T)] = True
    return np.unique(discs, axis=0)


def _standardised(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    return centred / (np.sqrt(np.square(centred).sum(axis=1).mean()) + 1e-6)
