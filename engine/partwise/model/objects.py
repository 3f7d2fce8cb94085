"""Telling one object from another in an occurrence map."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from partwise.model.framing import BACKGROUND, owners
from partwise.model.partition import with_background

REPEATED = 0.5  # the share of a region's tokens whose concepts the main region has as much of already
FEWEST_CONCEPTS = 3  # that make a region an object, and not a piece of one


class Objects(NamedTuple):
    main: Tensor  # (rows, columns): the largest connected region of foreground; empty if there is none
    others: Tensor  # (rows, columns): further objects, such as a reflection


def find_objects(occurrence: Tensor) -> Objects:
    """A branch may cut one object in two, and the pieces then hold different concepts. A second object repeats them."""
    from scipy import ndimage

    owner, concepts = owners(occurrence).numpy(), len(occurrence) - 1
    regions, count = ndimage.label(owner != BACKGROUND, structure=np.ones((3, 3)))
    if not count:
        return Objects(*torch.zeros(2, *owner.shape, dtype=torch.bool))
    areas = np.stack([np.bincount(owner[regions == n], minlength=concepts) for n in range(1, count + 1)])
    main = areas.sum(axis=1).argmax()
    repeats = np.minimum(areas, areas[main]).sum(axis=1) > REPEATED * areas.sum(axis=1)
    is_other = repeats & ((areas > 0).sum(axis=1) >= min(FEWEST_CONCEPTS, concepts)) & (np.arange(count) != main)
    others = np.isin(regions, is_other.nonzero()[0] + 1)
    return Objects(torch.from_numpy(regions == main + 1), torch.from_numpy(others))


def without_other_objects(occurrence: Tensor) -> Tensor:
    """They become background, with the rim of one token around them."""
    main, others = find_objects(occurrence)
    near_others = torch.max_pool2d(others[None].float(), 3, stride=1, padding=1)[0] > 0
    return with_background(occurrence[:-1] * (main | ~near_others))
