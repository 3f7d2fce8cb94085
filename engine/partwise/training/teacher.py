"""The teacher that a recipe trains, whose beliefs about each image the experts learn from."""

import dataclasses
from collections.abc import Callable, Sequence

import torch.nn.functional as F
from torch import Tensor

from partwise.data import Sample
from partwise.features.extraction import Extractor
from partwise.features.tables import labels_of
from partwise.model.backend import for_inference
from partwise.model.encoders import PlainEncoder
from partwise.model.experts import Experts
from partwise.model.pretrained import load_backbone
from partwise.recipes.schema import ExpertSettings, Recipe
from partwise.training.black_box import fine_tune
from partwise.training.cross_validation import blind_logits
from partwise.training.pipeline import TrainingSet

Teacher = Callable[[Sequence[Sample]], Tensor]  # gives probabilities: (images, classes)


def taught(images: TrainingSet, teacher: Teacher, share: float) -> TrainingSet:
    """The same images, with that share of each target taken from the teacher, and the rest from the label."""
    labels = F.one_hot(labels_of(images.samples), images.classes).float()
    return dataclasses.replace(images, taught=labels.lerp(teacher(images.samples), share))


def trained_teacher(images: TrainingSet, extractor: Extractor, recipe: Recipe) -> Teacher:
    """A frozen one judges each image with a last layer that is fitted on the others that it is asked about."""
    settings, layers = recipe.teacher, recipe.experts.layers
    encoder = PlainEncoder(load_backbone(settings), layers, mirror=False, foreground_only=settings.foreground_only)
    framing = dataclasses.replace(images.framing, patch=encoder.backbone.patch).resized(settings.size)
    tuned = None
    if settings.epochs:
        own_size = dataclasses.replace(images, framing=framing)
        tuned = fine_tune("Training the teacher", encoder, own_size, [settings], recipe.seed)
    for_inference(encoder)

    def beliefs(samples: Sequence[Sample]) -> Tensor:
        table = extractor.encode(samples, extractor.locate(samples, "train"), "Asking the teacher", encoder, framing)
        if tuned:
            logits = tuned.logits(table)
        else:
            logits = blind_logits(Experts(1, encoder.width, images.classes), ExpertSettings(layers=layers), table)
        return (logits / settings.temperature).softmax(dim=1)

    return beliefs
