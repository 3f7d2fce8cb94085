"""The teacher that a recipe trains, whose beliefs about each image the experts learn from."""

import dataclasses

import torch.nn.functional as F

from partwise.features.extraction import Extractor
from partwise.model.backbone import for_inference
from partwise.model.encoders import PlainEncoder
from partwise.model.experts import Experts
from partwise.model.pretrained import load_backbone
from partwise.recipes.schema import ExpertSettings, Recipe
from partwise.training.black_box import fine_tune
from partwise.training.cross_validation import probe_out_of_fold
from partwise.training.pipeline import TrainingSet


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
        tuned = fine_tune("Training the teacher", encoder, own_size, [settings], recipe.seed)
    for_inference(encoder)
    table = extractor.encode(samples, extractor.locate(samples, "train"), "Asking the teacher", encoder, framing)
    if tuned:
        logits = tuned.logits(table)
    else:
        logits = probe_out_of_fold(Experts(1, encoder.width, images.classes), ExpertSettings(layers=layers), table)
    labels, beliefs = F.one_hot(table.label, images.classes).float(), (logits / settings.temperature).softmax(dim=1)
    return dataclasses.replace(images, taught=labels.lerp(beliefs, settings.share))
