"""What the two passes leave of a data set. The small layers are fitted and measured on these alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from partwise.data import Sample
from partwise.features.cache import on_disk
from partwise.model.partitioner import Locations

SLICE = 512


class FeatureTable(NamedTuple):
    features: Tensor  # (images, concepts, width), in float16 and on disk
    present: Tensor  # (images, concepts)
    label: Tensor  # (images,)

    def rows(self, some: Tensor | slice) -> "FeatureTable":
        """In float32 and in memory."""
        return FeatureTable(self.features[some].float(), self.present[some], self.label[some])

    def found(self) -> "FeatureTable":
        """Spots are present even where none was found. Here they are not, since there is nothing to learn from."""
        return self._replace(present=self.present & self.features.any(dim=-1))

    def joined(self, other: "FeatureTable") -> "FeatureTable":
        count = len(self.label) + len(other.label)
        return FeatureTable(
            *(torch.cat(pair, out=on_disk(count, pair[0][0])) for pair in zip(self, other, strict=True))
        )


class SplitFeatures(NamedTuple):
    locations: Locations
    table: FeatureTable


def labels_of(samples: Sequence[Sample]) -> Tensor:
    return torch.tensor([sample.label for sample in samples])


class HeldOut(NamedTuple):
    """Images with logits from experts that never saw them, on which the head's last layers are fitted."""

    table: FeatureTable
    logits: Tensor  # (images, concepts, classes)


def slices(sets: Sequence[HeldOut], most: int) -> Iterator[HeldOut]:
    """Up to `most` evenly spaced images, a few at a time. Each set fills what room the earlier ones leave."""
    for table, logits in sets:
        count = min(most, len(logits))
        most -= count
        for rows in torch.linspace(0, len(logits) - 1, count).round().long().split(SLICE) if count else ():
            yield HeldOut(table.rows(rows), logits[rows])
