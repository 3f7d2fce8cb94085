"""What the two passes leave of a data set. The small layers are fitted and measured on these alone."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from partwise.data import Sample
from partwise.features.cache import on_disk
from partwise.model.partitioner import Locations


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
