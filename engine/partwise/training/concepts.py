"""The first stage: finding the concepts, by seeding, by the paper's two losses, or by both."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.checkpoint.network import Network
from partwise.data import Dataset
from partwise.model.framing import Framing
from partwise.model.partition import occurrence_loss
from partwise.model.partitioner import Partitioner
from partwise.model.pixels import normalise
from partwise.recipes.schema import Schedule
from partwise.runtime import hardware
from partwise.training.loop import Curves, Objective, optimise
from partwise.training.pipeline import Batch, TrainingSet
from partwise.training.seeding import seed_partition

CLASSIFIER_WIDTH = 256


class Classifier(nn.Module):
    """The paper's h, which only serves to train the partition: a 1×1 convolution, then a full layer."""

    def __init__(self, concepts: int, width: int, classes: int) -> None:
        super().__init__()
        self.each = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, CLASSIFIER_WIDTH), nn.ReLU())
        self.together = nn.Linear(concepts * CLASSIFIER_WIDTH, classes)

    def forward(self, pooled: Tensor) -> Tensor:
        return self.together(self.each(pooled).flatten(1))


class PartitionLosses(Objective):
    terms = ("loss", "classification loss", "occurrence loss")

    def __init__(self, partitioner: Partitioner, classes: int) -> None:
        super().__init__()
        self.settings, self.partition = partitioner.settings, partitioner.partition
        self.backbone = partitioner.backbone.requires_grad_(not self.settings.seeded)
        self.classifier = Classifier(self.settings.concepts, self.backbone.width, classes)

    def extra_repr(self) -> str:
        return f"occurrence_weight={self.settings.occurrence_weight}, seeded={self.settings.seeded}"

    def forward(self, batch: Batch, elapsed: float) -> Tensor:
        with hardware.mixed_precision():
            tokens, _ = self.backbone(normalise(batch.pixels))
        parts = self.partition(tokens)
        l_cls = F.cross_entropy(self.classifier(parts.pooled), batch.target)
        l_r = occurrence_loss(parts.occurrence[:, :-1])
        return torch.stack([l_cls + self.settings.occurrence_weight * l_r, l_cls, l_r])


def find_concepts(network: Network, dataset: Dataset) -> Curves:
    """Trains the partition in place, and unless it is seeded, its backbone too."""
    recipe, partitioner, settings = network.recipe, network.partitioner, network.recipe.partition
    if settings.seeded:
        partitioner.partition.load_state_dict(seed_partition(network, dataset))
    if not settings.epochs:
        return {}
    torch.manual_seed(recipe.seed)  # the classifier starts the same whether the seeding was computed or remembered
    samples, classes = dataset.train, len(dataset.classes)
    # There is no partition yet, so each image is one patch, whole.
    whole, count = Framing(side=1, patch=settings.size), len(samples)
    images = TrainingSet(samples, classes, recipe.preparation, whole, torch.zeros(count, 2, 1, 1), torch.ones(count))
    schedule = Schedule(**settings.model_dump(include=set(Schedule.model_fields)))
    return optimise("Learning concepts", PartitionLosses(partitioner, classes), images, schedule, recipe.seed)
