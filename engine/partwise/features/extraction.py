"""The two passes over a data set: decoded by a DataLoader, batched by grid, and cached."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.utils.data import BatchSampler, DataLoader, Dataset

from partwise.checkpoint.network import Network
from partwise.data import Sample
from partwise.features import cache
from partwise.features.tables import FeatureTable, SplitFeatures, labels_of
from partwise.model.backend import inference_copy
from partwise.model.encoders import Crops, Encoded, Encoder
from partwise.model.framing import Frame, Framing
from partwise.model.partitioner import Locations, Partitioner
from partwise.model.pixels import prepare, square
from partwise.recipes.schema import Preparation
from partwise.runtime import hardware

Result = TypeVar("Result")


class Tokens(NamedTuple):
    """The partition pass, up to where the concepts come in."""

    tokens: Tensor  # (images, rows, columns, width)
    summary: Tensor
    aspect: Tensor


@dataclass
class Squares(Dataset[tuple[Tensor, Tensor]]):
    """What the partition pass takes."""

    samples: Sequence[Sample]
    preparation: Preparation
    size: int

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        return square(prepare(self.samples[index].image(), self.preparation), self.size)


@dataclass
class Framed(Dataset[Crops]):
    """What an encoder takes."""

    samples: Sequence[Sample]
    preparation: Preparation
    framing: Framing
    locations: Locations

    def frame(self, index: int) -> Frame:
        return self.framing.frame(self.locations.occurrence[index], float(self.locations.aspect[index]))

    def __getitem__(self, index: int) -> Crops:
        image, frame = prepare(self.samples[index].image(), self.preparation), self.frame(index)
        owner = self.framing.owner(self.locations.occurrence[index], frame)
        return Crops(self.framing.pixels(image, frame), owner, self.locations.pooled[index])

    def batches(self, indices: Sequence[int]) -> list[list[int]]:
        """The images of a batch share a grid."""
        by_grid = defaultdict(list)
        for index in indices:
            frame = self.frame(index)
            by_grid[frame.rows, frame.columns].append(index)
        size = hardware.batch_size(self.framing.side**2)
        return [batch for group in by_grid.values() for batch in BatchSampler(group, size, drop_last=False)]


class Extractor:
    """Runs a copy of the network as it is now, so that training may go on with the original."""

    def __init__(self, network: Network) -> None:
        copies = inference_copy(nn.ModuleList([network.partitioner, network.encoder]))  # they may share a backbone
        self.partitioner, self.encoder = cast(tuple[Partitioner, Encoder], tuple(copies))
        self.preparation, self.framing = network.recipe.preparation, network.framing
        settings = self.partitioner.settings
        self.tokens_key = cache.key("tokens", self.partitioner.backbone, self.preparation, settings.size)

    @property
    def _key(self) -> str:
        settings, partition = self.partitioner.settings, self.partitioner.partition
        return cache.key("partition", self.tokens_key, partition, settings.seeded, settings.concepts, settings.blur)

    def extract(self, samples: Sequence[Sample], what: str) -> SplitFeatures:
        """`what` names the images in progress events."""
        locations = self.locate(samples, what)
        return SplitFeatures(locations, self.encode(samples, locations, f"Reading {what}", self.encoder, self.framing))

    def tokens(self, samples: Sequence[Sample], stage: str) -> Tokens:
        """The partition backbone's. They are kept, so that `locate` and other seedings need not run it again."""

        def passed(batch: tuple[Tensor, Tensor]) -> Tokens:
            tokens, summary = self.partitioner.tokens(batch[0])
            return Tokens(tokens.cpu(), summary.cpu(), batch[1])

        def compute(indices: list[int]) -> Iterator[tuple[list[int], Tokens]]:
            return _run(passed, self._squares(samples), self._square_batches(indices))

        return cache.per_image(stage, self.tokens_key, samples, Tokens, compute)

    def locate(self, samples: Sequence[Sample], what: str) -> Locations:
        """The maps that the experts' patches are cut by."""
        locations = self.partition(samples, what)
        return locations._replace(occurrence=self.partitioner.visible_occurrence(locations))

    def partition(self, samples: Sequence[Sample], what: str) -> Locations:
        """The maps as Eq. 1 gives them."""

        def compute(indices: list[int]) -> Iterator[tuple[list[int], Locations]]:
            unseen = []
            for index in indices:
                if kept := cache.read(cache.image_entry(self.tokens_key, samples[index])):
                    yield [index], self._located(Tokens(**{field: value[None] for field, value in kept.items()}))
                else:
                    unseen.append(index)
            yield from _run(
                lambda batch: self.partitioner(*batch), self._squares(samples), self._square_batches(unseen)
            )

        return cache.per_image(f"Partitioning {what}", self._key, samples, Locations, compute)

    def encode(
        self, samples: Sequence[Sample], locations: Locations, stage: str, encoder: Encoder, framing: Framing
    ) -> FeatureTable:
        """`encoder` is ready for inference: the experts' own, a black box's or a teacher's."""
        framed = Framed(samples, self.preparation, framing, locations)

        def halved(crops: Crops) -> Encoded:
            features, present = encoder(crops)
            return Encoded(features.half(), present)

        def compute(indices: list[int]) -> Iterator[tuple[list[int], Encoded]]:
            return _run(halved, framed, framed.batches(indices))

        settings = self.partitioner.settings
        usual = self.partitioner.usual_peak if settings.visibility else None
        visibility = (settings.visibility, usual, settings.one_object, settings.least_foreground)
        name = cache.key("features", self._key, *visibility, framing, encoder, encoder.extra_repr())
        return FeatureTable(*cache.per_image(stage, name, samples, Encoded, compute), labels_of(samples))

    def _located(self, kept: Tokens) -> Locations:
        parts = self.partitioner.partition(kept.tokens.to(hardware.device()))
        return Locations(parts.occurrence.cpu(), parts.peak.cpu(), parts.pooled.cpu(), kept.summary, kept.aspect)

    def _squares(self, samples: Sequence[Sample]) -> Squares:
        return Squares(samples, self.preparation, self.partitioner.settings.size)

    def _square_batches(self, indices: Sequence[int]) -> list[list[int]]:
        return list(BatchSampler(indices, hardware.batch_size(self.partitioner.side**2), drop_last=False))


def _run(
    function: Callable[[Any], Result], dataset: Dataset[Any], batches: list[list[int]]
) -> Iterator[tuple[list[int], Result]]:
    workers = hardware.loader_workers(sum(map(len, batches)))
    loader = DataLoader(dataset, batch_sampler=batches, num_workers=workers, generator=torch.Generator())
    mapping = hardware.on_every_core if hardware.device().type == "cpu" else map
    return zip(batches, mapping(function, loader), strict=True)
