"""Images with logits from experts that never saw them, on which the head's last layers are fitted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from partwise.features.tables import FeatureTable

SLICE = 512


class HeldOut(NamedTuple):
    table: FeatureTable
    logits: Tensor  # (images, concepts, classes)


def slices(sets: Sequence[HeldOut], most: int) -> Iterator[HeldOut]:
    """Up to `most` evenly spaced images, a few at a time. Each set fills what room the earlier ones leave."""
    for table, logits in sets:
        count = min(most, len(logits))
        most -= count
        for rows in torch.linspace(0, len(logits) - 1, count).round().long().split(SLICE) if count else ():
            yield HeldOut(table.rows(rows), logits[rows])
