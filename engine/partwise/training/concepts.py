"""The first stage: finding the concepts, by seeding, by the paper's two losses, or by both."""

from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.checkpoint.card import read_card
from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import read_weights, round_as_stored
from partwise.data import Dataset
from partwise.features.extraction import Extractor
from partwise.model.framing import Framing
from partwise.model.partition import occurrence_loss
from partwise.model.partitioner import Partitioner
from partwise.model.pixels import normalise
from partwise.recipes.schema import Recipe, Schedule
from partwise.runtime import hardware
from partwise.training.foreground import WAYS, choose_foreground
from partwise.training.loop import Curves, Objective, optimise
from partwise.training.pipeline import Batch, TrainingSet
from partwise.training.seeding import seed_partition

CLASSIFIER_WIDTH = 256


class Concepts(NamedTuple):
    network: Network  # whose recipe says which foreground was chosen
    curves: Curves
    sentence: str = ""  # on that choice, if there was one
    tightest: Network | None = None  # the choice's tightest foreground, which tells what is background
    kept_from: str | None = None  # the hash of the weights that these concepts were taken from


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
        classification = F.cross_entropy(self.classifier(parts.pooled), batch.target)
        occurrence = occurrence_loss(parts.occurrence[:, :-1])
        return torch.stack([classification + self.settings.occurrence_weight * occurrence, classification, occurrence])


def find_concepts(recipe: Recipe, dataset: Dataset) -> Concepts:
    """A new network, with its partition found: and unless that is seeded, its backbone trained too."""
    if recipe.partition.background == "auto":
        network, sentence, tightest = choose_foreground(recipe, dataset)
    else:
        network, sentence, tightest = Network(recipe, len(dataset.classes)), "", None
        if recipe.partition.seeded:
            seed_partition(network, Extractor(network), dataset)
    curves = _train_partition(network, dataset) if recipe.partition.epochs else {}
    round_as_stored(network)
    return Concepts(network, curves, sentence, tightest)


def keep_concepts(folder: Path, recipe: Recipe, dataset: Dataset) -> Concepts:
    """A new network, with the seeded partition of the model in `folder`."""
    card, prefix = read_card(folder), "partitioner.partition."
    network = Network(recipe.model_copy(update={"partition": card.recipe.partition}), len(dataset.classes))
    weights = {name: value for name, value in read_weights(folder, card).items() if name.startswith(prefix)}
    network.load_state_dict(weights, strict=False)
    sentence = f"The model reads {WAYS[card.recipe.partition.background]}. It keeps the parts of {card.title}."
    return Concepts(network, {}, sentence, kept_from=card.weights_sha256)


def _train_partition(network: Network, dataset: Dataset) -> Curves:
    recipe, partitioner, settings = network.recipe, network.partitioner, network.recipe.partition
    torch.manual_seed(recipe.seed)  # the classifier starts the same whether the seeding was computed or remembered
    samples, classes = dataset.train, len(dataset.classes)
    # There is no partition yet, so each image is one patch, whole.
    whole, count = Framing(side=1, patch=settings.size), len(samples)
    images = TrainingSet(samples, classes, recipe.preparation, whole, torch.zeros(count, 2, 1, 1), torch.ones(count))
    schedule = Schedule(**settings.model_dump(include=set(Schedule.model_fields)))
    return optimise("Learning concepts", PartitionLosses(partitioner, classes), images, schedule, recipe.seed)
