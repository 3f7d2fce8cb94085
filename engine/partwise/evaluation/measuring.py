"""Measuring a trained model on a data set."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

from partwise.checkpoint.card import Card
from partwise.checkpoint.network import Network
from partwise.checkpoint.splits import open_as_trained, remembered_training
from partwise.checkpoint.weights import read_network
from partwise.data import SPLITS, DataError, Dataset
from partwise.data.fer import SIDE as FER_SIDE
from partwise.data.files import describe
from partwise.evaluation import parts
from partwise.evaluation.audit import audit, draw
from partwise.evaluation.findings import Audit
from partwise.evaluation.reading import Read, read_as_explained
from partwise.evaluation.report import Scores
from partwise.evaluation.scores import score
from partwise.evaluation.table import ImageTable
from partwise.evaluation.tabulating import tabulate
from partwise.explain.model import Model
from partwise.features.extraction import Extractor
from partwise.hierarchy.tree import Tree
from partwise.runtime import hardware


class Evaluation(Scores):
    """What `partwise evaluate --json` prints."""

    reading: str  # where the classes were found, as sentences; empty for CUB and FER-2013
    other_splits: dict[str, int]  # how many images lie in each of them, and were not scored
    unsampled: int  # of this split's images, passed over by --sample
    skipped: list[str]  # "name: cause" for each file or class that was left out
    audit: Audit | None


class Measured(NamedTuple):
    scores: Evaluation
    table: ImageTable


def evaluate(
    folder: Path,
    card: Card,
    data: Path,
    split: str,
    sample: int | None = None,
    audited: bool = False,
    classes_from: str | None = None,
) -> Measured:
    """`sample` is how many images to draw from the split, if not all. Keypoints are then not measured."""
    hardware.keep_freed_memory(256)
    dataset = open_as_trained(data, folder, card, classes_from)
    others = {name: len(dataset.split(name)) for name in SPLITS if name != split and dataset.split(name)}
    if not (available := dataset.split(split)):
        held = " and ".join(f"{count:,} {name}" for name, count in others.items())
        advice = f" It has {held} images: add new ones, or choose those with --split." if held else ""
        advice = advice or "".join(f" {cause}" for cause in dataset.skipped[:1])
        raise DataError(f"{data} has no {split} images for this model.{advice}")
    chosen, network, known = draw(available, sample or len(available)), read_network(folder, card), None
    as_published = _is_as_published(dataset, card, split)
    model = Model(folder, integers=False) if audited or not as_published else None
    if model and not as_published:
        read = read_as_explained(model, chosen, f"Reading {split}")
    else:
        extractor = Extractor(network)
        read = Read(chosen, extractor.extract(chosen, split), {})
        known = None if chosen != available else _landmarks(network, extractor, dataset)
    splits = {"train": dataset.train + remembered_training(folder), split: read.samples}  # to count near copies
    scored = dataclasses.replace(dataset, **splits)  # type: ignore[arg-type]
    scores = Evaluation(
        **dict(score(network, Tree(card.merges), scored, split, read.extracted, known)),
        reading=dataset.reading,
        other_splits=others,
        unsampled=len(available) - len(chosen),
        skipped=[*dataset.skipped, *describe(read.failures)],
        audit=audit(model, read.samples, split) if model and audited else None,
    )
    return Measured(scores, tabulate(network, read.samples, read.extracted))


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
