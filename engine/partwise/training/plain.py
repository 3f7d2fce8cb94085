"""Plain classifiers, which read a crop with no isolation: the black box, and the teacher."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.features.tables import FeatureTable
from partwise.model.encoders import PlainEncoder
from partwise.model.experts import Experts
from partwise.recipes.schema import ExpertSettings, FineTuning
from partwise.runtime import hardware
from partwise.training.experts import fit_experts, standardise_on, standardise_on_views
from partwise.training.loop import Curves, Objective, chained, optimise
from partwise.training.pipeline import Batch, TrainingSet, Views


class Classifier(NamedTuple):
    last_layer: Experts  # with one expert
    curves: Curves

    @torch.no_grad()
    def logits(self, table: FeatureTable) -> Tensor:
        return torch.cat([self.last_layer(some.float())[:, 0] for some in table.features.split(512)])


class PlainLoss(Objective):
    terms = ("loss", "accuracy")

    def __init__(self, encoder: PlainEncoder, last_layer: Experts, schedule: FineTuning) -> None:
        super().__init__()
        self.backbone = encoder.backbone.unfreeze(schedule.frozen_blocks)
        self.encoder, self.last_layer, self.drop_path = encoder, last_layer, schedule.drop_path

    def forward(self, batch: Batch, elapsed: float) -> Tensor:
        drop_path = batch.drop_path(self.drop_path, len(self.backbone.blocks))
        with hardware.mixed_precision():
            features = self.encoder.read(batch.pixels, batch.owner, drop_path).features
        logits = self.last_layer(features)[:, 0]
        return torch.stack([F.cross_entropy(logits, batch.target), batch.accuracy(logits)])


def probe(table: FeatureTable, classes: int, settings: ExpertSettings, seed: int) -> Classifier:
    """A last layer on frozen features, fitted as frozen experts are."""
    last_layer = Experts(1, table.features.shape[-1], classes)
    standardise_on(last_layer, table)
    torch.manual_seed(seed)
    fit_experts(last_layer, table, settings)
    return Classifier(last_layer, {})


def fine_tune(
    stage: str, encoder: PlainEncoder, images: TrainingSet, schedules: Sequence[FineTuning], seed: int
) -> Classifier:
    """Trains the encoder in place, by each schedule in turn."""
    last_layer = Experts(1, encoder.width, images.classes)
    standardise_on_views(last_layer, encoder, Views(images, schedules[0]))
    curves = [
        optimise(stage, PlainLoss(encoder, last_layer, schedule), images, schedule, seed + number)
        for number, schedule in enumerate(schedules)
    ]
    return Classifier(last_layer, chained(curves))
