"""The first stage: finding the concepts, by seeding, by the paper's two losses, or by both."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.data import Sample
from partwise.model.eyes import Eyes
from partwise.model.partition import occurrence_loss
from partwise.runtime import hardware
from partwise.training import cache
from partwise.training.augment import random_views
from partwise.training.cache import Tensors
from partwise.training.loop import Objective, optimise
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

    def __init__(self, eyes: Eyes, samples: Sequence[Sample], classes: int) -> None:
        super().__init__()
        self.settings, self.samples = eyes.recipe.partition, samples
        self.backbone, self.partition = eyes.backbone.requires_grad_(not self.settings.seeded), eyes.partition
        self.classifier = Classifier(self.settings.concepts, eyes.backbone.width, classes)

    def forward(self, indices: Tensor, seeds: Tensor, progress: float) -> Tensor:
        batch = [self.samples[index] for index in indices]
        pixels, _ = random_views(batch, seeds, self.settings.size, self.settings.augment)
        with hardware.mixed_precision():
            tokens, _ = self.backbone(pixels)
        occurrence, pooled = self.partition(tokens)
        labels = torch.tensor([sample.label for sample in batch], device=pixels.device)
        l_cls, l_r = F.cross_entropy(self.classifier(pooled), labels), occurrence_loss(occurrence[:, :-1])
        return torch.stack([l_cls + self.settings.occurrence_weight * l_r, l_cls, l_r])


def find_concepts(eyes: Eyes, samples: Sequence[Sample], classes: int) -> Tensors:
    """Trains `eyes.partition` in place, and unless it is seeded, `eyes.backbone` too."""
    settings, seed, data = eyes.recipe.partition, eyes.recipe.seed, cache.contents(samples)
    if settings.seeded:
        name = cache.key("seeding", eyes.backbone, data, seed, settings.concepts, settings.size, settings.background)
        seeded = cache.remembered(name, lambda: seed_partition(eyes.ready_copy(), samples).state_dict())
        eyes.partition.load_state_dict(seeded)
    if not settings.epochs:
        return {}
    torch.manual_seed(seed)  # the classifier starts the same whether the seeding was computed or remembered
    name = cache.key(
        "concepts",
        eyes.backbone,
        eyes.partition,
        data,
        seed,
        settings.model_dump(exclude={"names", "named_by"}),
    )
    return optimise("Learning concepts", name, PartitionLosses(eyes, samples, classes), len(samples), settings, seed)
