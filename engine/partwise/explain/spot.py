"""The deciding spot: the few patches of a concept without which its expert loses its lead over a rival class.

It is found by having that expert read the concept again, without one group of patches after another.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from partwise.explain.evidence import Evidence

DISCS = 10  # that are tried at first
DISC = 0.35  # of the concept's patches
SHRINK = 0.7  # of its patches, a spot keeps this many in each step
SHRINK_STEPS = 3
SMALLER_DISCS = 4  # that are tried in each step
HOLDS = 0.85  # of the first disc's loss, which a smaller one must keep
STANDS_OUT = 0.25  # of the expert's lead; a loss under this marks nothing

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


def search(own: np.ndarray, loss: Loss) -> np.ndarray | None:
    """Among a concept's patches (rows, columns): the best of several discs, shrunk for as long as its loss holds."""
    size = int(DISC * own.sum())
    if not size:
        return None
    spot, first_loss = _best(_discs(own, DISCS, size), loss)
    if first_loss < STANDS_OUT:
        return None
    for _ in range(SHRINK_STEPS):
        if not (size := int(SHRINK * size)):
            break
        smaller, smaller_loss = _best(_discs(spot, SMALLER_DISCS, size), loss)
        if smaller_loss < HOLDS * min(first_loss, 1 / HOLDS):
            break
        spot = smaller
    return spot


def _best(groups: np.ndarray, loss: Loss) -> tuple[np.ndarray, float]:
    losses = loss(groups)
    return groups[losses.argmax()], float(losses.max())


def _discs(region: np.ndarray, count: int, size: int) -> np.ndarray:
    """(at most `count`, rows, columns): the `size` patches of a region nearest to each of some centres, far apart."""
    places = np.argwhere(region)
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    centres = [int(distances.sum(axis=1).argmin())]
    while len(centres) < min(count, len(places)):
        centres.append(int(distances[centres].min(axis=0).argmax()))
    discs = np.zeros((len(centres), *region.shape), dtype=bool)
    for disc, centre in zip(discs, centres, strict=True):
        disc[tuple(places[distances[centre].argsort(kind="stable")[:size]].T)] = True
    return np.unique(discs, axis=0)
