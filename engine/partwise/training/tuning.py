"""Training the backbone that isolated experts read with, together with the experts and the gate."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import round_as_stored
from partwise.data import Dataset, Sample
from partwise.features import cache
from partwise.features.extraction import Extractor
from partwise.hierarchy import losses
from partwise.hierarchy.tree import Tree
from partwise.model.experts import expert_loss
from partwise.model.gate import drop_concepts, gate_loss
from partwise.recipes.schema import Recipe, TuningSettings
from partwise.runtime import hardware
from partwise.training.continuation import Earlier
from partwise.training.experts import standardise_on_views
from partwise.training.head import fit_mixture, grow_tree
from partwise.training.lookalikes import as_scheduled, borrowed_masks, sample_stride
from partwise.training.loop import Curves, Objective, chained, optimise
from partwise.training.pipeline import Batch, TrainingSet, Views
from partwise.training.teacher import taught


class Tuned(NamedTuple):
    images: TrainingSet  # with the teacher's targets
    tree: Tree | None  # that the head was tuned with, if that head is kept
    curves: Curves


class MixtureLoss(Objective):
    """Eq. 4 on the mixture; each expert's own loss, so that it is a sound judge alone; and NBDT's tree loss."""

    terms = ("loss", "accuracy")

    def __init__(self, network: Network, schedule: TuningSettings, tree: Tree | None) -> None:
        super().__init__()
        self.backbone = network.encoder.backbone.unfreeze(schedule.frozen_blocks)
        self.encoder, self.head, self.schedule, self.tree = network.encoder, network.head, schedule, tree
        self.gate, self.tree_loss = network.recipe.gate, losses.TREE_LOSSES[network.recipe.hierarchy.loss]

    def extra_repr(self) -> str:
        return repr((self.gate.gamma, self.gate.dropout, self.gate.mixing, self.tree, self.tree_loss.__name__))

    def forward(self, batch: Batch, elapsed: float) -> Tensor:
        drop_path = batch.drop_path(self.schedule.drop_path, len(self.backbone.blocks))
        with hardware.mixed_precision():
            features, present = self.encoder.read(batch.pixels, batch.assignment, drop_path)
        concepts = present.shape[1]
        kept = drop_concepts(present, batch.concept_noise[:, :concepts], self.gate.dropout)
        logits = self.head.experts(features)
        verdict = self.head(features, kept, logits)
        loss = gate_loss(verdict.logits, verdict.weights, batch.target, kept, self.gate.gamma)
        loss = loss + self.schedule.expert_weight * expert_loss(logits, batch.target, present) / concepts
        if self.tree and self.schedule.tree_weight:
            _, omega = losses.schedule(elapsed, self.schedule.tree_weight)
            loss = loss + omega * self.tree_loss(self.tree, verdict.logits, batch.label)
        return torch.stack([loss, batch.accuracy(verdict.logits)])


def tune(network: Network, images: TrainingSet, earlier: Earlier | None = None) -> Tuned:
    """In place, from the training split alone. `earlier` is the model that the run continues from."""
    recipe = network.recipe
    if not recipe.tuned:
        return Tuned(images, None, {})
    if recipe.teacher.name:
        images = taught(images, Extractor(network), recipe)
    if earlier is None:
        _start_head(network, images)
    elif earlier.refitted:  # or tuning would learn the validation labels through the head
        _fit_starting_head(network, images)
    done, tree = (earlier.stretches, earlier.tree) if earlier else (0, None)
    curves, tree = _tune_experts(network, images, done, tree)
    return Tuned(images, tree if recipe.keeps_tuned_head else None, curves)


def training_set(network: Network, dataset: Dataset) -> TrainingSet:
    """Partitions the training images, and learns from a sample how clearly each concept usually shows."""
    samples, partitioner, recipe = dataset.train, network.partitioner, network.recipe
    only_borrowed = all(schedule.borrow_masks for schedule in recipe.tuning.schedules())
    stride = _stride(recipe, dataset) if only_borrowed else 1
    partitioner.usual_peak.zero_()
    locations = Extractor(network).locate(partitioned := samples[::stride], "train")
    partitioner.usual_peak.copy_(locations.peak[:: sample_stride(partitioned)].median(dim=0).values)
    occurrence = partitioner.visible_occurrence(locations)
    if stride > 1:
        occurrence = borrowed_masks(samples, occurrence, stride)
    aspect = locations.aspect.repeat_interleave(stride)[: len(samples)]
    return TrainingSet(samples, len(dataset.classes), recipe.preparation, network.framing, occurrence, aspect)


def feature_samples(recipe: Recipe, dataset: Dataset) -> list[tuple[Sequence[Sample], str]]:
    """The images whose features the later stages need, with each split's name."""
    return [(dataset.train[:: _stride(recipe, dataset)], "train"), (dataset.val, "val"), (dataset.test, "test")]


def _stride(recipe: Recipe, dataset: Dataset) -> int:
    """A head that is kept as it was tuned needs the features of only a sample of the training images."""
    return sample_stride(dataset.train) if recipe.keeps_tuned_head else 1


def _tune_experts(network: Network, images: TrainingSet, done: int, tree: Tree | None) -> tuple[Curves, Tree | None]:
    """Trains the encoder and the head in place, through all but the first `done` stretches.

    Returns their curves, and the tree that they were supervised with, if any. `tree` is that of the stretches done.
    """
    recipe, curves = network.recipe, []
    schedules = recipe.tuning.schedules()
    for number, schedule in list(enumerate(schedules))[done:]:
        if schedule.tree_weight:
            tree = tree or grow_tree(network.head)
        stage = "Tuning the experts" + f", stage {number + 1}" * (len(schedules) > 1)
        loss = MixtureLoss(network, schedule, tree)
        curves.append(optimise(stage, loss, as_scheduled(images, schedule), schedule, recipe.seed + number))
        round_as_stored(network)  # so a run that continues from a saved model starts where an unbroken one does
    return chained(curves), tree


def _start_head(network: Network, images: TrainingSet) -> None:
    """Makes a new head ready for tuning."""
    recipe, head = network.recipe, network.head
    if recipe.tuning.start == "fitted":
        _fit_starting_head(network, images)
    else:
        first = recipe.tuning.schedules()[0]
        standardise_on_views(head.experts, network.encoder, Views(as_scheduled(images, first), first))
        head.log_temperature.data.fill_(-0.5 * math.log(recipe.partition.concepts))  # a mean is flatter than its terms


def _fit_starting_head(network: Network, images: TrainingSet) -> None:
    """Fits experts and gate afresh, on the features that the encoder now gives."""
    recipe, head = network.recipe, network.head
    train = Extractor(network).extract(images.samples, "train").table
    # Tuning gives each expert a loss of its own, so each starts as a judge by itself.
    alone = recipe.experts.model_copy(update={"joint_ridges": (), "own_share": 0, "refit": False})

    def fitted() -> cache.Tensors:
        torch.manual_seed(recipe.seed)
        fit_mixture(head, recipe.model_copy(update={"experts": alone}), train)
        return head.state_dict()

    settings = (network.encoder.extra_repr(), alone, recipe.gate, recipe.seed)
    name = cache.key("fitted start", network.encoder, images.key(), settings)
    head.load_state_dict(cache.remembered(name, fitted))
