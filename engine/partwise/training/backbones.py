"""The stages that run a backbone: concepts, tuning, features, and the black box. Under torchrun, all share them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import round_as_stored
from partwise.data import Dataset, Sample
from partwise.features import cache
from partwise.features.extraction import Extractor
from partwise.features.tables import SplitFeatures
from partwise.hierarchy.tree import Tree
from partwise.training.black_box import BlackBox, train_black_box
from partwise.training.concepts import find_concepts
from partwise.training.continuing import Earlier, continue_from
from partwise.training.lookalikes import borrowed_masks, sample_stride
from partwise.training.loop import Curves
from partwise.training.pipeline import TrainingSet
from partwise.training.teacher import with_teacher
from partwise.training.tuning import start_head, tune_experts


class Extracted(NamedTuple):
    train: SplitFeatures  # after tuning, of a sample only
    val: SplitFeatures
    test: SplitFeatures
    black_box: BlackBox
    tree: Tree | None  # if tuning was supervised with one
    curves: dict[str, Curves]


def train_backbones(network: Network, dataset: Dataset, start: Path | None) -> Extracted:
    """Trains all but the head's last stages, in place. `start` is an earlier model to continue from."""
    recipe, curves, tree = network.recipe, {}, None
    if start:
        earlier = continue_from(start, network, dataset)
    else:
        earlier = Earlier(stretches=0, tree=None)
        curves["Concepts"] = find_concepts(network, dataset)
        round_as_stored(network)
    stride = sample_stride(dataset.train) if recipe.tuned else 1
    _learn_usual_peak(network, dataset.train[::stride])
    only_borrowed = all(schedule.borrow_masks for schedule in recipe.tuning.schedules())
    images = _training_set(network, dataset, stride if only_borrowed else 1)
    if recipe.tuned:
        if recipe.teacher.name:
            images = with_teacher(images, Extractor(network), recipe)
        if not start:
            start_head(network, images)
        curves["Tuning"], tree = tune_experts(network, images, earlier.stretches, earlier.tree)
    extractor = Extractor(network)
    splits = {"train": dataset.train[::stride], "val": dataset.val, "test": dataset.test}
    train, val, test = (extractor.extract(samples, split) for split, samples in splits.items())
    return Extracted(train, val, test, train_black_box(network, extractor, dataset, images), tree, curves)


def _learn_usual_peak(network: Network, samples: Sequence[Sample]) -> None:
    """How clearly each concept usually shows."""
    partitioner = network.partitioner
    usual = {"peak": Extractor(network).locate(samples, "train").peak.median(dim=0).values}
    if partitioner.settings.reuse:  # concepts that are kept keep this too, or every cached feature would be outdated
        usual = cache.remembered(cache.key("usual peak", partitioner.partition), usual.copy)
    partitioner.usual_peak.copy_(usual["peak"])


def _training_set(network: Network, dataset: Dataset, stride: int) -> TrainingSet:
    """Only every `stride`th image is partitioned."""
    samples = dataset.train
    locations = Extractor(network).locate(samples[::stride], "train")
    occurrence = borrowed_masks(samples, locations.occurrence, stride) if stride > 1 else locations.occurrence
    aspect = locations.aspect.repeat_interleave(stride)[: len(samples)]
    return TrainingSet(samples, len(dataset.classes), network.recipe.preparation, network.framing, occurrence, aspect)
