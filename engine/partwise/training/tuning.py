"""Training the backbone that isolated experts read with, together with the experts and the gate.

Aligned images can borrow their training masks from lookalikes, which is far cheaper than the partition pass.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.checkpoint.card import Card
from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import round_as_stored
from partwise.data import Dataset, Sample
from partwise.features import cache
from partwise.features.extraction import Extractor
from partwise.hierarchy.rules import TREE_LOSSES, loss_weights
from partwise.hierarchy.tree import Tree
from partwise.model.experts import expert_loss
from partwise.model.gate import drop_concepts, gate_loss
from partwise.model.pixels import crop
from partwise.recipes.schema import Recipe, TuningSettings
from partwise.runtime import hardware
from partwise.training.black_box import taught
from partwise.training.experts import standardise_on_views
from partwise.training.gate import fit_mixture
from partwise.training.head import grow_tree
from partwise.training.loop import Curves, Objective, chained, optimise
from partwise.training.pipeline import Batch, TrainingSet, Views

LENDERS = 2_000  # training images that lend their masks, and that are read again after tuning
THUMBNAIL_SIDE = 16
NEIGHBOURS = 6
SLICE = 1024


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
        self.gate, self.tree_loss = network.recipe.gate, TREE_LOSSES[network.recipe.hierarchy.loss]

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
            _, omega = loss_weights(elapsed, self.schedule.tree_weight)
            loss = loss + omega * self.tree_loss(self.tree, verdict.logits, batch.label)
        return torch.stack([loss, batch.accuracy(verdict.logits)])


def tune(network: Network, images: TrainingSet, earlier: Card | None = None) -> Tuned:
    """In place, from the training split alone. `earlier` is the model that the run continues from."""
    recipe, head, schedules = network.recipe, network.head, network.recipe.tuning.schedules()
    if not recipe.tuned:
        return Tuned(images, None, {})
    if recipe.teacher.name:
        images = taught(images, Extractor(network), recipe)
    done, tree = earlier.recipe.tuning.schedules() if earlier else [], None
    if earlier is None and recipe.tuning.start != "fitted":
        standardise_on_views(head.experts, network.encoder, Views(as_scheduled(images, schedules[0]), schedules[0]))
        head.log_temperature.data.fill_(-0.5 * math.log(recipe.partition.concepts))  # a mean is flatter than its terms
    elif earlier is None or earlier.recipe.experts.refit:  # a refitted head and tree would leak the validation labels
        _fit_starting_head(network, images)
    elif any(schedule.tree_weight for schedule in done):
        tree = Tree(earlier.merges)
    curves = []
    for number, schedule in enumerate(schedules[len(done) :], start=len(done)):
        if schedule.tree_weight:
            tree = tree or grow_tree(head)
        stage = "Tuning the experts" + f", stage {number + 1}" * (len(schedules) > 1)
        loss = MixtureLoss(network, schedule, tree)
        curves.append(optimise(stage, loss, as_scheduled(images, schedule), schedule, recipe.seed + number))
        round_as_stored(network)  # so a run that continues from a saved model starts where an unbroken one does
    return Tuned(images, tree if recipe.keeps_tuned_head else None, chained(curves))


def training_set(network: Network, dataset: Dataset) -> TrainingSet:
    """Partitions the training images, and learns from a sample how clearly each concept usually shows."""
    samples, partitioner, recipe = dataset.train, network.partitioner, network.recipe
    only_borrowed = all(schedule.borrow_masks for schedule in recipe.tuning.schedules())
    stride = feature_stride(recipe, dataset) if only_borrowed else 1
    partitioner.usual_peak.zero_()
    locations = Extractor(network).locate(partitioned := samples[::stride], "train")
    partitioner.usual_peak.copy_(locations.peak[:: sample_stride(partitioned)].median(dim=0).values)
    occurrence = partitioner.visible(locations).occurrence
    if stride > 1:
        occurrence = borrowed_masks(samples, occurrence, stride)
    aspect = locations.aspect.repeat_interleave(stride)[: len(samples)]
    return TrainingSet(samples, len(dataset.classes), recipe.preparation, network.framing, occurrence, aspect)


def feature_stride(recipe: Recipe, dataset: Dataset) -> int:
    """A head that is kept as it was tuned needs the features of only a sample of the training images."""
    return sample_stride(dataset.train) if recipe.keeps_tuned_head else 1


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


def sample_stride(samples: Sequence[Sample]) -> int:
    return math.ceil(len(samples) / LENDERS)


def as_scheduled(images: TrainingSet, schedule: TuningSettings) -> TrainingSet:
    """A stage that borrows masks does so even if a later one needs them all, so adding a stage changes no earlier."""
    if not schedule.borrow_masks or (stride := sample_stride(images.samples)) == 1:
        return images
    return dataclasses.replace(images, occurrence=borrowed_masks(images.samples, images.occurrence[::stride], stride))


def thumbnails(samples: Sequence[Sample]) -> Tensor:
    """(samples, THUMBNAIL_SIDE, THUMBNAIL_SIDE): grey, with the slow changes of light taken out."""
    grey = torch.stack([crop(sample.image(), THUMBNAIL_SIDE, THUMBNAIL_SIDE).mean(dim=0) for sample in samples])
    return grey - F.avg_pool2d(grey, 7, stride=1, padding=3, count_include_pad=False)


def borrowed_masks(samples: Sequence[Sample], known: Tensor, stride: int) -> Tensor:
    """Every sample's occurrence map, given those of every `stride`th. Mirror images count as lookalikes too."""
    lenders = thumbnails(samples[::stride])
    looks = F.normalize(torch.cat([lenders, lenders.flip(-1)]).flatten(1))
    offered, masks = torch.cat([known, known.flip(-1)]), known.new_empty(len(samples), *known.shape[1:])
    for start in range(0, len(samples), SLICE):
        likeness = thumbnails(samples[start : start + SLICE]).flatten(1) @ looks.T
        masks[start : start + SLICE] = offered[likeness.topk(min(NEIGHBOURS, len(looks))).indices].mean(dim=1)
    masks[::stride] = known
    return masks
