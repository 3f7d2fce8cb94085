"""Distillation: an unrestricted classifier's beliefs about each training image, computed once, soften its label."""

import dataclasses

import torch.nn.functional as F

from partwise.features.extraction import Extractor
from partwise.model.encoders import PlainEncoder
from partwise.model.inference import for_inference
from partwise.model.pretrained import load_backbone
from partwise.recipes.schema import ExpertSettings, Recipe
from partwise.training.experts import best_scales, out_of_fold_logits
from partwise.training.pipeline import TrainingSet
from partwise.training.plain import fine_tune, probe

FOLDS = 5


def with_teacher(images: TrainingSet, extractor: Extractor, recipe: Recipe) -> TrainingSet:
    """The same images, with taught targets. A frozen teacher judges each image with a last layer that never saw it."""
    settings, layers = recipe.teacher, recipe.experts.layers
    encoder = PlainEncoder(load_backbone(settings), layers, mirror=False, foreground_only=settings.foreground_only)
    framing = dataclasses.replace(images.framing, patch=encoder.backbone.patch).resized(settings.size)
    tuned = None
    if settings.epochs:
        own_size = dataclasses.replace(images, framing=framing)
        tuned = fine_tune("Training the teacher", encoder, own_size, [settings], recipe.seed)
    locations = extractor.locate(images.samples, "train")
    table = extractor.encode(images.samples, locations, "Asking the teacher", for_inference(encoder), framing)
    if tuned:
        logits = tuned.logits(table)
    else:
        solver = ExpertSettings(layers=layers)
        blind = out_of_fold_logits(probe(table, images.classes, solver, recipe.seed).last_layer, table, solver, FOLDS)
        logits = (blind * best_scales(blind, table.label, table.present))[:, 0]
    beliefs = (logits / settings.temperature).softmax(dim=1)
    taught = F.one_hot(table.label, images.classes).float().lerp(beliefs, settings.share)
    return dataclasses.replace(images, taught=taught)
