"""Measuring a trained model on a data set."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import BaseModel
from torch import Tensor

from partwise.checkpoint.card import Card
from partwise.checkpoint.network import Network
from partwise.checkpoint.splits import open_as_trained, remembered_training
from partwise.checkpoint.weights import read_network
from partwise.data import SPLITS, DataError, Dataset, Sample
from partwise.data.fer import SIDE as FER_SIDE
from partwise.data.files import describe
from partwise.evaluation import image_table, parts
from partwise.evaluation.audit import IMAGES, audit, draw
from partwise.evaluation.findings import Audit
from partwise.evaluation.image_table import ImageTable
from partwise.evaluation.report import Scores
from partwise.evaluation.scores import score
from partwise.evaluation.shortcuts import Subjects
from partwise.explain.colour import is_monochrome
from partwise.explain.evidence import Evidence
from partwise.explain.explanation import Explanation, concept_indices
from partwise.explain.model import Model
from partwise.features.cache import on_disk
from partwise.features.extraction import Extractor
from partwise.features.tables import FeatureTable, SplitFeatures, labels_of
from partwise.hierarchy.tree import Tree
from partwise.images import Box, PhotoError
from partwise.model.partitioner import Locations
from partwise.model.pixels import as_images
from partwise.runtime import hardware, progress

Result = TypeVar("Result")


class Coverage(BaseModel):
    """Which of a data set's images were measured."""

    reading: str  # where the classes were found, as sentences; empty for CUB and FER-2013
    other_splits: dict[str, int]  # how many images lie in each of them, and were not scored
    unsampled: int  # of this split's images, passed over by --sample
    skipped: list[str]  # "name: cause" for each file or class that was left out


class Evaluation(Coverage, Scores):
    """What `partwise evaluate --json` prints."""

    audit: Audit | None


def choose(dataset: Dataset, split: str, sample: int | None) -> tuple[tuple[Sample, ...], Coverage]:
    """`sample` is how many images to draw from the split, if not all."""
    others = {name: len(dataset.split(name)) for name in SPLITS if name != split and dataset.split(name)}
    if not (available := dataset.split(split)):
        held = " and ".join(f"{count:,} {name}" for name, count in others.items())
        advice = f" It has {held} images: add new ones, or choose those with --split." if held else ""
        advice = advice or "".join(f" {cause}" for cause in dataset.skipped[:1])
        raise DataError(f"The data has no {split} images for this model.{advice}")
    chosen = draw(available, sample or len(available))
    unsampled, skipped = len(available) - len(chosen), list(dataset.skipped)
    return chosen, Coverage(reading=dataset.reading, other_splits=others, unsampled=unsampled, skipped=skipped)


def evaluate(
    folder: Path,
    card: Card,
    data: Path,
    split: str,
    sample: int | None = None,
    audited: bool = False,
    classes_from: str | None = None,
    hide: Sequence[str] = (),
) -> tuple[Evaluation, ImageTable]:
    """Keypoints are not measured on a `sample`."""
    hardware.keep_freed_memory(256)
    hidden = sorted(concept_indices(card, hide))
    dataset = open_as_trained(data, folder, card, classes_from)
    (chosen, coverage), network, known = choose(dataset, split, sample), read_network(folder, card), None
    as_published = _is_as_published(dataset, card, split)
    model = Model(folder, integers=False) if audited or not as_published else None
    if model and not as_published:
        read = read_as_explained(model, chosen, f"Reading {split}", coverage)
    else:
        extractor = Extractor(network)
        read = Read(chosen, extracted := extractor.extract(chosen, split), grey_photos(network, chosen, extracted))
        known = None if coverage.unsampled else _landmarks(network, extractor, dataset)
    read.extracted.table.present[:, hidden] = False
    warned = warnings(network, card, read.extracted, read.grey)
    splits = {"train": dataset.train + remembered_training(folder), split: read.samples}  # to count near copies
    scored = dataclasses.replace(dataset, **splits)  # type: ignore[arg-type]
    scores = Evaluation(
        **dict(score(network, Tree(card.merges), scored, split, read.extracted, warned, known)),
        **dict(coverage),
        audit=_audit(model, read.samples, split, hidden) if model and audited else None,
    )
    return scores, tabulate(network, read.samples, read.extracted, warned)


def _is_as_published(dataset: Dataset, card: Card, split: str) -> bool:
    """CUB's photos are too small to zoom into, and FER-2013's are faces already: both can be batched and cached."""
    if card.recipe.finder == "faces" or dataset.kind == "fer":
        return dataset.kind == "fer" and all(each.image().size == (FER_SIDE,) * 2 for each in dataset.split(split))
    return dataset.kind == "cub"


def _landmarks(network: Network, extractor: Extractor, dataset: Dataset) -> parts.Landmarks | None:
    if dataset.annotations is None or not dataset.val:
        return None
    occurrence = extractor.locate(dataset.val, "val").occurrence
    return parts.landmarks(network.framing, dataset.annotations, dataset.val, occurrence)


class Read(NamedTuple):
    samples: tuple[Sample, ...]  # those that could be read
    extracted: SplitFeatures
    grey: Tensor  # which of the samples have no colour


def read_each(
    read: Callable[[Sample], Result], samples: Sequence[Sample], stage: str, coverage: Coverage
) -> Iterator[tuple[Sample, Result]]:
    """Those that can be read. The others are added to what `coverage` has skipped."""

    def attempt(sample: Sample) -> Result | str:
        try:
            return read(sample)
        except PhotoError as error:
            return str(error)

    results, failures = progress.counted(stage, hardware.on_every_core(attempt, samples), len(samples)), []
    for sample, result in zip(samples, results, strict=True):
        if isinstance(result, str):
            failures.append((sample.name, result))
        else:
            yield sample, result
    if len(failures) == len(samples):
        raise DataError(f"None of the {len(samples):,} images could be read. {': '.join(min(failures))}")
    coverage.skipped += describe(dict(failures))


def read_as_explained(model: Model, samples: Sequence[Sample], stage: str, coverage: Coverage) -> Read:
    """By `Model.explain` itself: with faces found, and small subjects zoomed in on."""
    kept: list[Sample] = []
    columns: list[Tensor] = []
    for sample, result in read_each(lambda each: model.explain(each.source).evidence, samples, stage, coverage):
        located = (field[0] for field in result.locations)
        row = [torch.tensor(result.monochrome), result.features[0].float(), result.present, *located]
        columns = columns or [on_disk(len(samples), value) for value in row]
        for column, value in zip(columns, row, strict=True):
            column[len(kept)] = value
        kept.append(sample)
    grey, features, present, *locations = (column[: len(kept)] for column in columns)
    table = FeatureTable(features, present, labels_of(kept))
    return Read(tuple(kept), SplitFeatures(Locations(*locations), table), grey)


def grey_photos(network: Network, samples: Sequence[Sample], extracted: SplitFeatures) -> Tensor:
    """As `Model.explain` tells them: neither the photo nor the experts' crop of it has any colour."""

    def is_grey(row: int) -> bool:
        if not is_monochrome(samples[row].image(128)):
            return False
        crop = network.framing.crop(samples[row].image(), extracted.locations.occurrence[row])
        return is_monochrome(as_images(crop.pixels[None])[0])

    if network.recipe.preparation.grey:
        return torch.ones(len(samples), dtype=torch.bool)
    return torch.tensor(list(hardware.on_every_core(is_grey, range(len(samples)))))


def warnings(network: Network, card: Card, extracted: SplitFeatures, grey: Tensor) -> Tensor:
    """Which images draw the unfamiliar warning."""
    return network.familiarity.warns(extracted.locations.summary, extracted.table.present) | grey & card.expects_colour


def _audit(model: Model, samples: Sequence[Sample], split: str, hidden: Sequence[int]) -> Audit:
    """A face, or a subject that was zoomed in on, is not searched for again: the changes are made to its region."""

    def verdict(evidence: Evidence) -> int:
        return Explanation(model, evidence, frozenset(hidden)).index

    def found(sample: Sample) -> tuple[Sample, Tensor, int]:
        evidence = model.explain(sample.source).evidence
        if evidence.region != (0, 0, *evidence.photo.size):
            sample = Sample(sample.name, sample.label, np.asarray(evidence.photo.crop(evidence.region)))
        return sample, evidence.locations.occurrence[0, model.card.recipe.partition.subject_maps], verdict(evidence)

    def read(sample: Sample) -> int:
        whole = Box(0, 0, *(image := sample.image()).size)
        return verdict(model.look(image, whole) if model.reads_faces else model.look_in(image, whole))

    def judge(changed: list[Sample], rows: list[int]) -> np.ndarray:
        return np.array(list(hardware.on_every_core(read, changed)))

    drawn = draw(samples, IMAGES)
    regions, maps, verdicts = zip(
        *progress.counted("Auditing", hardware.on_every_core(found, drawn), len(drawn)), strict=True
    )
    return audit(Subjects(regions, maps, model.card.labels), judge, np.array(verdicts), model.fingerprint, split)


@torch.no_grad()
def tabulate(network: Network, samples: Sequence[Sample], extracted: SplitFeatures, warned: Tensor) -> ImageTable:
    """The per-image table, from a split's features."""
    features, present, true = extracted.table
    judged = network.head.judge(features, present)
    weights, terms, logits = judged.weights, judged.terms, judged.logits
    rows, probabilities, verdict = torch.arange(len(true)), logits.softmax(dim=1), logits.argmax(dim=1)
    rival = logits.scatter(1, true[:, None], -torch.inf).argmax(dim=1)
    scores = logits if network.head.mixing.additive else probabilities
    columns = {
        "true": true.int(),
        "verdict": verdict.int(),
        "rival": rival.int(),
        "probability": probabilities[rows, verdict],
        "true_probability": probabilities[rows, true],
        "rival_probability": probabilities[rows, rival],
        "margin": scores[rows, rival] - scores[rows, true],
        "unfamiliar": warned,
        "weight": weights,
        "share": F.normalize(terms[rows, :, verdict], p=1, dim=1) + 0.0,  # never -0.0
        "blame": terms[rows, :, rival] - terms[rows, :, true] + 0.0,
    }
    return ImageTable(
        names=tuple(sample.name for sample in samples),
        digest=np.stack([image_table.digest(sample) for sample in samples]),
        perceptual_hash=np.stack([image_table.perceptual_hash(sample) for sample in samples]),
        **{name: column.numpy() for name, column in columns.items()},
    )
