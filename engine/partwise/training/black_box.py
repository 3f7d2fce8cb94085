"""The yardstick: one unrestricted classifier on the same backbone, crops and images."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.data import Dataset, Sample
from partwise.model.backbone import load_backbone
from partwise.model.experts import Experts
from partwise.model.eyes import Eyes, Reader
from partwise.recipes.schema import Recipe
from partwise.runtime import hardware
from partwise.training import cache, features
from partwise.training.augment import random_views
from partwise.training.cache import Tensors
from partwise.training.experts import fit_experts, standardise_on
from partwise.training.loop import Objective, optimise

ADAPTING_IMAGES = 128


class BlackBox(NamedTuple):
    right: Tensor  # for each test image
    method: str
    curves: Tensors


class PlainClassifier(Objective):
    terms = ("loss", "accuracy")
    backbone: Reader

    def __init__(self, backbone: Reader, recipe: Recipe, samples: Sequence[Sample], classes: int) -> None:
        super().__init__()
        self.backbone, self.recipe, self.samples = backbone.requires_grad_(), recipe, samples
        self.classifier = Experts(1, backbone.width * recipe.experts.layers, classes)

    def read(self, indices: Tensor, seeds: Tensor) -> Tensor:
        recipe = self.recipe
        size = recipe.experts.size if recipe.experts.isolated else recipe.partition.size
        pixels, _ = random_views([self.samples[i] for i in indices], seeds, size, recipe.black_box.augment)
        with hardware.mixed_precision():
            return self.backbone.whole(pixels, recipe.experts.layers)[:, None]

    def forward(self, indices: Tensor, seeds: Tensor, progress: float) -> Tensor:
        logits = self.classifier(self.read(indices, seeds))[:, 0]
        labels = torch.tensor([self.samples[i].label for i in indices], device=logits.device)
        return torch.stack([F.cross_entropy(logits, labels), (logits.argmax(dim=1) == labels).float().mean()])


def train_black_box(eyes: Eyes, dataset: Dataset) -> BlackBox:
    """`eyes` are trained, and not yet rounded for inference."""
    recipe, ready = eyes.recipe, eyes.ready_copy()
    if recipe.black_box.epochs:
        own, classifier, curves = _fine_tune(eyes, dataset)
        start = "the experts' trained network with its mask lifted" if eyes.tuned else "the same pretrained backbone"
        epochs = recipe.black_box.epochs
        method = f"a plain classifier on {start}, fine-tuned for {epochs:g} epoch{'s' * (epochs != 1)}"
    else:
        own, classifier, curves = None, _probe(ready, dataset), {}
        method = "a linear probe on the same backbone, crop and patches, with no isolation"
    test = features.whole_sights(ready, dataset.test, "test", own)
    guesses = torch.cat([classifier(some.float())[:, 0].argmax(dim=1) for some in test["features"].split(512)])
    return BlackBox(guesses == test["label"], method, curves)


def _probe(eyes: Eyes, dataset: Dataset) -> Experts:
    table = features.whole_sights(eyes, dataset.train, "train")
    if eyes.recipe.experts.refit:
        table = features.joined(table, features.whole_sights(eyes, dataset.val, "val"))
    classifier = Experts(1, eyes.feature_width, len(dataset.classes))
    standardise_on(classifier, table)
    torch.manual_seed(eyes.recipe.seed)
    fit_experts(classifier, table, eyes.recipe.experts)
    return classifier


def _fine_tune(eyes: Eyes, dataset: Dataset) -> tuple[Reader, Experts, Tensors]:
    recipe, samples = eyes.recipe, dataset.train
    backbone = load_backbone(recipe.backbone) if eyes.tuned is None else copy.deepcopy(eyes.tuned)
    objective = PlainClassifier(backbone, recipe, samples, len(dataset.classes))
    sizes = (recipe.experts.isolated, recipe.experts.size, recipe.partition.size, recipe.experts.layers)
    name = cache.key("plain", backbone, cache.contents(samples), recipe.black_box, sizes, recipe.seed)

    @torch.no_grad()
    def adapted() -> Tensors:
        some = torch.linspace(0, len(samples) - 1, min(ADAPTING_IMAGES, len(samples))).long()
        read = torch.cat([objective.to(hardware.device()).read(few, few) for few in some.split(16)])
        objective.classifier.adapt(read, torch.ones_like(read[..., 0]))
        return objective.classifier.state_dict()

    objective.classifier.load_state_dict(cache.remembered(cache.key(name, "start"), adapted))
    curves = optimise("Training the black box", name, objective, len(samples), recipe.black_box, recipe.seed)
    return (
        backbone.requires_grad_(False).to(hardware.device(), hardware.precision()),
        objective.classifier,
        curves,
    )
