"""Plain classifiers, with no isolation: the black box that the model is measured against, and tuning's teacher."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.checkpoint.network import Network, untuned_backbone
from partwise.data import Dataset, Sample
from partwise.features.extraction import Extractor
from partwise.features.frozen_blocks import cache_frozen_blocks
from partwise.features.tables import FeatureTable, labels_of
from partwise.model.backbone import for_inference
from partwise.model.encoders import IsolatedEncoder, PlainEncoder, SummaryEncoder
from partwise.model.experts import Experts
from partwise.model.pretrained import load_backbone
from partwise.recipes.schema import ExpertSettings, FineTuning, Recipe
from partwise.runtime import hardware, progress
from partwise.training.cross_validation import FOLDS
from partwise.training.experts import best_scales, fit_experts, out_of_fold_logits, standardise_on, standardise_on_views
from partwise.training.loop import Curves, Objective, chained, optimise
from partwise.training.pipeline import Batch, TrainingSet, Views, whole_images


class BlackBox(NamedTuple):
    answers: Tensor  # its class for each test image
    method: str
    equal_training: bool  # whether it was trained as long, and from the same start, as the model beside it
    curves: Curves


class PlainLoss(Objective):
    terms = ("loss", "accuracy")

    def __init__(self, encoder: IsolatedEncoder, last_layer: Experts, schedule: FineTuning) -> None:
        super().__init__()
        self.backbone = encoder.backbone.unfreeze(schedule.frozen_blocks)
        self.encoder, self.last_layer, self.drop_path = encoder, last_layer, schedule.drop_path

    def forward(self, batch: Batch, elapsed: float) -> Tensor:
        drop_path = batch.drop_path(self.drop_path, len(self.backbone.blocks))
        with hardware.mixed_precision():
            features = self.encoder.read(batch.pixels, batch.assignment, drop_path).features
        logits = self.last_layer(features)[:, 0]
        return torch.stack([F.cross_entropy(logits, batch.target), batch.accuracy(logits)])


def train_black_box(network: Network, extractor: Extractor, dataset: Dataset, images: TrainingSet) -> BlackBox:
    """On the same backbone, crops and `images` as `network`, which is trained, and not yet rounded for inference."""
    recipe, settings = network.recipe, network.recipe.black_box
    like_experts = settings.like_experts and bool(recipe.tuning.schedules())
    is_probe = not (like_experts or settings.epochs)
    if is_probe and not settings.crop:
        return _probe_summaries(network, extractor, dataset)
    from_experts = not (like_experts or settings.pretrained) if recipe.tuned else is_probe
    backbone = copy.deepcopy(network.encoder.backbone) if from_experts else untuned_backbone(recipe)
    encoder: IsolatedEncoder = PlainEncoder(backbone, recipe.experts.layers, recipe.experts.mirror, is_probe)
    if not recipe.experts.isolated:
        encoder, images = SummaryEncoder(backbone), whole_images(network, dataset)
        cache_frozen_blocks(backbone, recipe.partition_tuning * like_experts)

    def read(samples: Sequence[Sample], split: str) -> FeatureTable:
        locations = extractor.locate(samples, split)
        return extractor.encode(samples, locations, f"Black box on {split}", encoder, network.framing)

    def solved() -> Experts:
        table = read(dataset.train, "train")
        table = table.joined(read(dataset.val, "val")) if recipe.experts.refit else table
        return probe(table, len(dataset.classes), recipe.experts, recipe.seed)

    curves: Curves = {}
    if is_probe:
        for_inference(encoder)
        last_layer, read_with = solved(), "backbone" if from_experts else "backbone before tuning"
        method = f"a linear probe on the same {read_with}, crop and patches, with no isolation"
    else:
        schedules = recipe.tuning.schedules() if like_experts else [settings]
        images = images if like_experts else dataclasses.replace(images, taught=None)
        last_layer, curves = fine_tune("Training the black box", encoder, images, schedules, recipe.seed)
        for_inference(encoder)
        if like_experts and recipe.experts.refit:  # the experts learn from the validation images, so it does too
            last_layer = solved()
        start = "the experts' trained network with its mask lifted" if from_experts else "the same pretrained backbone"
        epochs = sum(schedule.epochs for schedule in schedules)
        method = f"a plain classifier on {start}, fine-tuned for {epochs:g} epoch{'s' * (epochs != 1)}"
    answers = plain_logits(last_layer, read(dataset.test, "test")).argmax(dim=1)
    return BlackBox(answers, method, like_experts or not recipe.tuning.schedules(), curves)


def _probe_summaries(network: Network, extractor: Extractor, dataset: Dataset) -> BlackBox:
    def read(samples: Sequence[Sample], split: str) -> FeatureTable:
        summary = extractor.locate(samples, split).summary[:, None]
        return FeatureTable(summary, torch.ones(len(samples), 1, dtype=torch.bool), labels_of(samples))

    settings = network.recipe.experts.model_copy(update={"layers": 1, "joint_ridges": ()})
    table = read(dataset.train + dataset.val * settings.refit, "train")
    last_layer, test = probe(table, len(dataset.classes), settings, network.recipe.seed), read(dataset.test, "test")
    method = "a linear probe on the same backbone's summary of the whole image, with no crop"
    return BlackBox(plain_logits(last_layer, test).argmax(dim=1), method, not network.recipe.tuning.schedules(), {})


def probe(table: FeatureTable, classes: int, settings: ExpertSettings, seed: int) -> Experts:
    """A last layer on frozen features, fitted as frozen experts are."""
    last_layer = Experts(1, table.features.shape[-1], classes)
    standardise_on(last_layer, table)
    torch.manual_seed(seed)
    fit_experts(last_layer, table, settings)
    return last_layer


def fine_tune(
    stage: str, encoder: IsolatedEncoder, images: TrainingSet, schedules: Sequence[FineTuning], seed: int
) -> tuple[Experts, Curves]:
    """Trains the encoder in place, by each schedule in turn, and gives the last layer that learnt with it."""
    last_layer = Experts(1, encoder.width, images.classes)
    standardise_on_views(last_layer, encoder, Views(images, schedules[0]))
    curves = [
        optimise(stage, PlainLoss(encoder, last_layer, schedule), images, schedule, seed + number)
        for number, schedule in enumerate(schedules)
    ]
    return last_layer, chained(curves)


@torch.no_grad()
def plain_logits(last_layer: Experts, table: FeatureTable) -> Tensor:
    return torch.cat([last_layer(some.float())[:, 0] for some in table.features.split(512)])


def taught(images: TrainingSet, extractor: Extractor, recipe: Recipe) -> TrainingSet:
    """The same images, with the teacher's share of each target, and the rest from the label.

    A frozen teacher judges each image with a last layer that is fitted on the others.
    """
    settings, layers, samples = recipe.teacher, recipe.experts.layers, images.samples
    encoder = PlainEncoder(load_backbone(settings), layers, mirror=False, foreground_only=settings.foreground_only)
    framing = dataclasses.replace(images.framing, patch=encoder.backbone.patch).resized(settings.size)
    tuned = None
    if settings.epochs:
        own_size = dataclasses.replace(images, framing=framing)
        tuned, _ = fine_tune("Training the teacher", encoder, own_size, [settings], recipe.seed)
    for_inference(encoder)
    table = extractor.encode(samples, extractor.locate(samples, "train"), "Asking the teacher", encoder, framing)
    if tuned:
        logits = plain_logits(tuned, table)
    else:
        standardise_on(last_layer := Experts(1, encoder.width, images.classes), table)
        with progress.listening(lambda event: None):
            logits = out_of_fold_logits(last_layer, table, ExpertSettings(layers=layers), FOLDS)
        logits = (logits * best_scales(logits, table.label, table.present))[:, 0]
    labels, beliefs = F.one_hot(table.label, images.classes).float(), (logits / settings.temperature).softmax(dim=1)
    return dataclasses.replace(images, taught=labels.lerp(beliefs, settings.share))
