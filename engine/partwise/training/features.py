"""Running frozen backbones over a data set, once."""

from collections.abc import Sequence

import torch

from partwise.data import Sample
from partwise.model.eyes import Eyes, Location, Reader
from partwise.training import cache
from partwise.training.cache import Tensors


def locations(eyes: Eyes, samples: Sequence[Sample], split: str) -> Tensors:
    """The fields of `Location`, stacked."""

    def locate(index: int) -> Tensors:
        return eyes.locate(samples[index].image())._asdict()

    return cache.per_image(f"Partitioning {split}", _partition_key(eyes), samples, locate)


def sights(eyes: Eyes, samples: Sequence[Sample], split: str) -> Tensors:
    """Locations, with `features`, `present` and `label`."""
    located = locations(eyes, samples, split)

    def read(index: int) -> Tensors:
        sight = eyes.read(samples[index].image(), Location(*(located[field][index] for field in Location._fields)))
        return {"features": sight.features.half(), "present": sight.present}

    name = cache.key("experts", _partition_key(eyes), eyes.reader, _framing(eyes), eyes.recipe.experts.reach)
    return located | cache.per_image(f"Reading {split}", name, samples, read) | _labels(samples)


def whole_sights(eyes: Eyes, samples: Sequence[Sample], split: str, own: Reader | None = None) -> Tensors:
    """The same crops read with no isolation, as one concept: what a black box sees."""
    occurrence = locations(eyes, samples, split)["occurrence"]

    def read(index: int) -> Tensors:
        features = eyes.read_whole(samples[index].image(), occurrence[index], own)
        return {"features": features.half(), "present": torch.ones(1, dtype=torch.bool)}

    network, patches = (own, "all") if own else (eyes.reader, eyes.recipe.experts.reach)
    name = cache.key("black box", _partition_key(eyes), network, _framing(eyes), patches)
    return cache.per_image(f"Black box on {split}", name, samples, read) | _labels(samples)


def joined(first: Tensors, second: Tensors) -> Tensors:
    """What a head is fitted on, from two tables."""
    table = {}
    for field in ("features", "present", "label"):
        count = len(first[field])
        table[field] = cache.on_disk(count + len(second[field]), first[field][0])
        table[field][:count], table[field][count:] = first[field], second[field]
    return table


def _partition_key(eyes: Eyes) -> str:
    settings = eyes.recipe.partition
    return cache.key("partition", eyes.backbone, eyes.partition, settings.size, settings.seeded, settings.concepts)


def _framing(eyes: Eyes) -> tuple[object, ...]:
    experts = eyes.recipe.experts
    return experts.isolated, experts.crop, experts.size, experts.layers, experts.mirror


def _labels(samples: Sequence[Sample]) -> Tensors:
    return {"label": torch.tensor([sample.label for sample in samples])}
