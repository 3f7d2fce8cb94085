"""Measuring a trained model on a data set, and looking at its partitions."""

import dataclasses
import random
from collections.abc import Sequence
from pathlib import Path

from partwise.charts import pictures
from partwise.checkpoint.card import Card, read_versioned
from partwise.checkpoint.weights import Network, read_network
from partwise.data import SPLITS, DataError, Dataset, Sample, open_dataset
from partwise.evaluation import parts
from partwise.evaluation.report import Scores
from partwise.evaluation.scores import score
from partwise.explain.evidence import gather
from partwise.hierarchy.tree import Tree
from partwise.images import encode
from partwise.runtime import hardware
from partwise.training import features

SPLIT_TABLE = "splits.json"
SHEET_IMAGES = 40


def evaluate(folder: Path, card: Card, data: Path, split: str) -> Scores:
    hardware.keep_freed_memory(256)
    dataset = as_trained(open_dataset(data, card.dataset, card.recipe.seed), folder, card)
    if not dataset.split(split):
        raise DataError(f"{data} has no {split} images for this model.")
    network = read_network(folder, card)
    eyes, known = network.eyes.ready(), None
    if dataset.annotations is not None:
        occurrence = features.locations(eyes, dataset.val, "val")["occurrence"]
        known = parts.landmarks(eyes, dataset.annotations, dataset.val, occurrence)
    return score(network, Tree(card.merges), dataset, split, features.sights(eyes, dataset.split(split), split), known)


def as_trained(dataset: Dataset, folder: Path, card: Card) -> Dataset:
    """The data set in the model's terms: classes matched by name, and every image in the split that it had."""
    known = {name.casefold(): index for names in (card.labels, card.classes) for index, name in enumerate(names)}
    labels = []
    for name, label in zip(dataset.classes, dataset.labels, strict=True):
        if (index := known.get(name.casefold(), known.get(label.casefold()))) is None:
            raise DataError(f"The data set has the class {name!r}, which this model does not know.")
        labels.append(index)
    saved = read_versioned(folder / SPLIT_TABLE, 1) if (folder / SPLIT_TABLE).is_file() else {}
    was_in = {name: split for split in SPLITS for name in saved.get(split, ())}
    splits: dict[str, list[Sample]] = {split: [] for split in SPLITS}
    for split in SPLITS:
        for sample in dataset.split(split):
            splits[was_in.get(sample.name, split)].append(dataclasses.replace(sample, label=labels[sample.label]))
    train, val, test = map(tuple, splits.values())
    return dataclasses.replace(dataset, train=train, val=val, test=test)


def partition_sheet(network: Network, card: Card, samples: Sequence[Sample]) -> bytes:
    """A JPEG of the partitions of images that nobody picked."""
    chosen = random.Random(card.recipe.seed).sample(samples, min(SHEET_IMAGES, len(samples)))
    painted = [pictures.paint(gather(network, sample.image()), 360) for sample in chosen]
    return encode(pictures.sheet(painted, card.concepts))
