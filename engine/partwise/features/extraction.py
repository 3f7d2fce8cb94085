"""The network's forward pass over a data set, with each image's partition and features cached."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from PIL import Image
from torch.utils.data import BatchSampler

from partwise.checkpoint.network import Network
from partwise.data import Sample
from partwise.features import cache
from partwise.features.tables import FeatureTable, SplitFeatures, labels_of
from partwise.model.encoders import Encoded, Encoder
from partwise.model.framing import Framing
from partwise.model.partitioner import Locations, Tokens
from partwise.runtime import hardware

Result = TypeVar("Result")


class Extractor:
    """Runs a copy of the network as it is now, so that training may go on with the original."""

    def __init__(self, network: Network) -> None:
        self.network = copy.deepcopy(network).requires_grad_(False).for_inference()
        self.partitioner = self.network.partitioner
        preparation, size = network.recipe.preparation, self.partitioner.settings.size
        self.tokens_key = cache.key("tokens", self.partitioner.backbone, preparation, size)

    @property
    def _key(self) -> str:
        settings, partition = self.partitioner.settings, self.partitioner.partition
        choices = (settings.seeded, settings.start, settings.concepts, settings.blur)
        return cache.key("partition", self.tokens_key, partition, *choices)

    def extract(self, samples: Sequence[Sample], what: str) -> SplitFeatures:
        """`what` names the images in progress events."""
        locations, network = self.locate(samples, what), self.network
        table = self.encode(samples, locations, f"Reading {what}", network.encoder, network.framing)
        return SplitFeatures(locations, table)

    def tokens(self, samples: Sequence[Sample], stage: str) -> Tokens:
        """The partition backbone's. They are kept, so that `locate` and other seedings need not run it again."""
        return cache.per_image(stage, self.tokens_key, samples, Tokens, lambda some: self._first_pass(samples, some))

    def locate(self, samples: Sequence[Sample], what: str) -> Locations:
        """The maps that the experts' patches are cut by."""
        return self.partitioner.visible(self.partition(samples, what))

    def partition(self, samples: Sequence[Sample], what: str) -> Locations:
        """The maps as Eq. 1 gives them."""

        def compute(indices: list[int]) -> Iterator[tuple[list[int], Locations]]:
            unseen = []
            for index in indices:
                if kept := cache.read(cache.image_entry(self.tokens_key, samples[index])):
                    yield [index], self.partitioner(Tokens(**{field: value[None] for field, value in kept.items()}))
                else:
                    unseen.append(index)
            for batch, tokens in self._first_pass(samples, unseen):
                yield batch, self.partitioner(tokens)

        return cache.per_image(f"Partitioning {what}", self._key, samples, Locations, compute)

    def encode(
        self, samples: Sequence[Sample], locations: Locations, stage: str, encoder: Encoder, framing: Framing
    ) -> FeatureTable:
        """With the network's own `encoder`, or with a black box's or a teacher's that is ready for inference."""

        def read(photos: list[Image.Image], batch: list[int]) -> Encoded:
            own = Locations(*(column[batch] for column in locations))
            if encoder is self.network.encoder:
                output = self.network(photos, own)
            else:
                output = encoder(list(map(framing.crop, self.network.prepare(photos), own.occurrence)), own.pooled)
            return Encoded(output.features.half(), output.present)

        def compute(indices: list[int]) -> Iterator[tuple[list[int], Encoded]]:
            by_grid, size = defaultdict(list), hardware.batch_size(framing.side**2)
            for index in indices:
                _, *grid = framing.frame(locations.occurrence[index], float(locations.aspect[index]))
                by_grid[tuple(grid)].append(index)
            return _run(read, samples, [b for own in by_grid.values() for b in BatchSampler(own, size, False)])

        settings = self.partitioner.settings
        usual = self.partitioner.usual_peak if settings.visibility else None
        visibility = (settings.visibility, usual, settings.one_object, settings.least_foreground)
        name = cache.key("features", self._key, *visibility, framing, encoder, encoder.extra_repr())
        return FeatureTable(*cache.per_image(stage, name, samples, Encoded, compute), labels_of(samples))

    def _first_pass(self, samples: Sequence[Sample], indices: list[int]) -> Iterator[tuple[list[int], Tokens]]:
        batches = list(BatchSampler(indices, hardware.batch_size(self.partitioner.side**2), drop_last=False))
        return _run(lambda photos, _: self.partitioner.tokens(self.network.prepare(photos)), samples, batches)


def _run(
    function: Callable[[list[Image.Image], list[int]], Result], samples: Sequence[Sample], batches: list[list[int]]
) -> Iterator[tuple[list[int], Result]]:
    """Threads decode the photos too, so no process is spawned, and no shared memory is needed."""
    results = hardware.on_every_core(lambda batch: function([samples[i].image() for i in batch], batch), batches)
    return zip(batches, results, strict=True)
