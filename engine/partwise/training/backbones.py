"""The stages that run a backbone: concepts, tuning, features, and the black box. Under torchrun, all share them."""

from pathlib import Path
from typing import NamedTuple

from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import round_as_stored
from partwise.data import Dataset
from partwise.features.extraction import Extractor
from partwise.features.tables import SplitFeatures
from partwise.hierarchy.tree import Tree
from partwise.training.black_box import BlackBox, train_black_box
from partwise.training.concepts import find_concepts
from partwise.training.continuing import Earlier, continue_from
from partwise.training.kept_black_box import KeptBlackBox, kept_black_box
from partwise.training.lookalikes import borrowed_masks, sample_stride
from partwise.training.loop import Curves
from partwise.training.pipeline import TrainingSet
from partwise.training.teacher import with_teacher
from partwise.training.tuning import fit_starting_head, start_head, tune_experts


class Extracted(NamedTuple):
    train: SplitFeatures  # where the tuned head is kept, of a sample only
    val: SplitFeatures
    test: SplitFeatures
    black_box: BlackBox | KeptBlackBox
    tree: Tree | None  # if the head was tuned with one
    curves: dict[str, Curves]


class Learnt(NamedTuple):
    images: TrainingSet
    tree: Tree | None  # if the head was tuned with one
    curves: dict[str, Curves]


def train_backbones(network: Network, dataset: Dataset, start: Path | None, keep_black_box: bool) -> Extracted:
    """Trains all but the head's last stages, in place. `start` is an earlier model to continue from."""
    kept = kept_black_box(start, network.recipe, dataset) if keep_black_box else None
    images, tree, curves = learn_from_images(network, dataset, start)
    extractor = Extractor(network)
    splits = {"train": dataset.train[:: _stride(network, dataset)], "val": dataset.val, "test": dataset.test}
    train, val, test = (extractor.extract(samples, split) for split, samples in splits.items())
    black_box = kept or train_black_box(network, extractor, dataset, images)
    return Extracted(train, val, test, black_box, tree if network.recipe.keeps_tuned_head else None, curves)


def learn_from_images(network: Network, dataset: Dataset, start: Path | None = None) -> Learnt:
    """Finds the concepts and tunes the experts, in place, from the training split alone."""
    recipe, curves, tree = network.recipe, {}, None
    if start:
        earlier = continue_from(start, network, dataset)
    else:
        earlier = Earlier(stretches=0, tree=None, refitted=False)
        curves["Concepts"] = find_concepts(network, dataset)
        round_as_stored(network)
    only_borrowed = all(schedule.borrow_masks for schedule in recipe.tuning.schedules())
    images = _training_set(network, dataset, _stride(network, dataset) if only_borrowed else 1)
    if recipe.tuned:
        if recipe.teacher.name:
            images = with_teacher(images, Extractor(network), recipe)
        if not start:
            start_head(network, images)
        elif earlier.refitted:  # or tuning would learn the validation labels through the head
            fit_starting_head(network, images)
        curves["Tuning"], tree = tune_experts(network, images, earlier.stretches, earlier.tree)
    return Learnt(images, tree, curves)


def _stride(network: Network, dataset: Dataset) -> int:
    """A head that is kept as it was tuned needs the features of only a sample of the training images."""
    return sample_stride(dataset.train) if network.recipe.keeps_tuned_head else 1


def _training_set(network: Network, dataset: Dataset, stride: int) -> TrainingSet:
    """Partitions every `stride`th training image, and learns from a sample how clearly each concept usually shows."""
    samples, partitioner = dataset.train, network.partitioner
    partitioner.usual_peak.zero_()
    locations = Extractor(network).locate(partitioned := samples[::stride], "train")
    partitioner.usual_peak.copy_(locations.peak[:: sample_stride(partitioned)].median(dim=0).values)
    occurrence = partitioner.visible_occurrence(locations)
    if stride > 1:
        occurrence = borrowed_masks(samples, occurrence, stride)
    aspect = locations.aspect.repeat_interleave(stride)[: len(samples)]
    return TrainingSet(samples, len(dataset.classes), network.recipe.preparation, network.framing, occurrence, aspect)
