"""Training the partition as the paper does, in its section 2.1: on a classifier's loss, plus Eq. 2."""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.checkpoint.network import Network
from partwise.data import Dataset
from partwise.model.partition import occurrence_loss
from partwise.model.partitioner import Partitioner
from partwise.model.pixels import normalise
from partwise.recipes.schema import FineTuning, Schedule
from partwise.runtime import hardware
from partwise.training.loop import Curves, Objective, chained, optimise
from partwise.training.pipeline import Batch, whole_images

CLASSIFIER_WIDTH = 256


def partition_classifier(concepts: int, width: int, classes: int) -> nn.Module:
    """The paper's h, which only serves to train the partition: a 1×1 convolution, then a full layer."""
    each = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, CLASSIFIER_WIDTH), nn.ReLU(), nn.Flatten())
    return nn.Sequential(OrderedDict(each=each, together=nn.Linear(concepts * CLASSIFIER_WIDTH, classes)))


class PartitionLosses(Objective):
    terms = ("loss", "classification loss", "occurrence loss")

    def __init__(self, partitioner: Partitioner, classifier: nn.Module, schedule: FineTuning) -> None:
        super().__init__()
        self.settings, self.partition = partitioner.settings, partitioner.partition
        self.backbone = partitioner.backbone.unfreeze(schedule.frozen_blocks)
        self.classifier, self.drop_path = classifier, schedule.drop_path

    def extra_repr(self) -> str:
        return f"occurrence_weight={self.settings.occurrence_weight}, seeded={self.settings.seeded}"

    def forward(self, batch: Batch, elapsed: float) -> Tensor:
        drop_path = batch.drop_path(self.drop_path, len(self.backbone.blocks))
        with hardware.mixed_precision():
            tokens, _ = self.backbone(normalise(batch.pixels), drop_path)
        parts = self.partition(tokens)
        classification = F.cross_entropy(self.classifier(parts.pooled), batch.target)
        occurrence = occurrence_loss(parts.occurrence[:, :-1])
        return torch.stack([classification + self.settings.occurrence_weight * occurrence, classification, occurrence])


def train_partition(network: Network, dataset: Dataset) -> Curves:
    recipe, partitioner, settings = network.recipe, network.partitioner, network.recipe.partition
    torch.manual_seed(recipe.seed)  # the classifier starts the same whether the seeding was computed or remembered
    classifier = partition_classifier(settings.concepts, partitioner.backbone.width, len(dataset.classes))
    frozen = len(partitioner.backbone.blocks) * settings.seeded
    own = FineTuning(**settings.model_dump(include=set(Schedule.model_fields)), frozen_blocks=frozen)
    images, curves = whole_images(network, dataset), []
    for number, schedule in enumerate(recipe.partition_tuning or [own]):
        losses = PartitionLosses(partitioner, classifier, schedule)
        curves.append(optimise("Learning concepts", losses, images, schedule, recipe.seed + number))
    return chained(curves)
