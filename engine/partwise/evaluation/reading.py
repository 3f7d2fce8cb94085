"""Labelled photos, read by `Model.explain` itself: with faces found, and small subjects zoomed in on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from torch import Tensor

from partwise.data import DataError, Sample
from partwise.explain.evidence import Evidence
from partwise.explain.model import Model
from partwise.features.cache import on_disk
from partwise.features.tables import FeatureTable, SplitFeatures, labels_of
from partwise.images import PhotoError
from partwise.model.partitioner import Locations
from partwise.runtime import hardware, progress

Item = TypeVar("Item")
Result = TypeVar("Result")
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # such as `map`


class Read(NamedTuple):
    samples: tuple[Sample, ...]  # those that could be read
    extracted: SplitFeatures
    failures: dict[str, str]  # the cause for each of the others, by name


def counted(
    stage: str, work: Callable[[Item], Result], items: Sequence[Item], mapping: Mapper = hardware.on_every_core
) -> Iterator[Result]:
    """`map`, with progress events."""
    progress.report(stage, 0, len(items))
    for done, result in enumerate(mapping(work, items), start=1):
        yield result
        progress.report(stage, done, len(items))


def read_as_explained(model: Model, samples: Sequence[Sample], stage: str) -> Read:
    def attempt(sample: Sample) -> Evidence | str:
        try:
            return model.explain(sample.source).evidence
        except PhotoError as error:
            return str(error)

    kept: list[Sample] = []
    columns: list[Tensor] = []
    failures = {}
    for sample, result in zip(samples, counted(stage, attempt, samples), strict=True):
        if isinstance(result, str):
            failures[sample.name] = result
            continue
        row = [result.features[0].float(), result.present, *(field[0] for field in result.locations)]
        columns = columns or [on_disk(len(samples), value) for value in row]
        for column, value in zip(columns, row, strict=True):
            column[len(kept)] = value
        kept.append(sample)
    if not kept:
        raise DataError(f"None of the {len(samples):,} images could be read. {samples[0].name}: {result}")
    features, present, *locations = (column[: len(kept)] for column in columns)
    table = FeatureTable(features, present, labels_of(kept))
    return Read(tuple(kept), SplitFeatures(Locations(*locations), table), failures)
