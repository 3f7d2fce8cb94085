"""Teachers, whose beliefs about each image the experts learn from: one that a recipe trains, or a user's function."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.utils.data import BatchSampler

from partwise.data import Sample
from partwise.errors import PartwiseError
from partwise.features import cache
from partwise.features.extraction import Extractor
from partwise.features.tables import labels_of
from partwise.model.backend import for_inference
from partwise.model.encoders import PlainEncoder
from partwise.model.experts import Experts
from partwise.model.pretrained import load_backbone
from partwise.recipes.schema import ExpertSettings, Recipe
from partwise.training.black_box import fine_tune
from partwise.training.cross_validation import blind_logits
from partwise.training.fingerprint import fingerprint
from partwise.training.pipeline import TrainingSet

Teacher = Callable[[Sequence[Sample]], Tensor]  # gives probabilities: (images, classes)
Predict = Callable[[list[Image.Image]], Any]  # the same, as anything that NumPy or torch can read

ASKED_AT_ONCE = 16
SUM_TOLERANCE = 0.02  # half precision, and answers rounded to two places, stay within this of 1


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


class _Answers(NamedTuple):
    probabilities: Tensor


def function_teacher(predict: Predict, classes: int, some: Sequence[Sample]) -> Teacher:
    """Its answers are cached. One that cannot be known by its contents alone is asked again about `some`."""
    known_as = fingerprint(predict)
    sampled = None if known_as.is_whole else _ask(predict, some, classes).round(decimals=3)

    def alias(digest: str) -> str:
        return cache.key("teacher", digest, classes, sampled)

    earlier = cache.read(alias(known_as.digest))
    name = bytes(earlier["name"].tolist()).decode() if earlier else alias(known_as.digest)

    def answers(samples: Sequence[Sample]) -> Tensor:
        def compute(indices: list[int]) -> Iterator[tuple[list[int], _Answers]]:
            for batch in BatchSampler(indices, ASKED_AT_ONCE, drop_last=False):
                yield batch, _Answers(_ask(predict, [samples[index] for index in batch], classes))
            # Being asked may change a function, as when it loads its model or counts its calls. It is still the same.
            cache.write(alias(fingerprint(predict).digest), {"name": torch.tensor(list(name.encode()))})

        return cache.per_image("Asking the teacher", name, samples, _Answers, compute).probabilities

    return answers


def _ask(predict: Predict, samples: Sequence[Sample], classes: int) -> Tensor:
    images = [sample.image() for sample in samples]
    try:
        with torch.no_grad():
            given = predict(images)
    except Exception as error:
        raise PartwiseError(
            f"The teacher raised {type(error).__name__}: {error}. It was given a list of {len(images)} PIL images, "
            f"starting with {samples[0].name}."
        ) from error
    wanted = (
        f"an array of probabilities, ({len(images)}, {classes}), with a row for each image and a column for each class"
    )
    try:
        numbers = (
            given.detach().float().cpu() if isinstance(given, Tensor) else torch.tensor(np.array(given, np.float32))
        )
    except (TypeError, ValueError, RuntimeError) as error:
        raise PartwiseError(f"The teacher returned a {type(given).__name__} that is not {wanted}.") from error
    if numbers.shape != (len(images), classes):
        raise PartwiseError(f"The teacher returned the shape {tuple(numbers.shape)}. It must return {wanted}.")
    for sample, row in zip(samples, numbers, strict=True):
        if not row.isfinite().all():
            raise PartwiseError(f"The teacher returned NaN or infinity for {sample.name}.")
        if row.min() < 0 or abs(row.sum() - 1) > SUM_TOLERANCE:
            raise PartwiseError(
                f"The teacher seems to return logits, not probabilities: its numbers for {sample.name} run from "
                f"{row.min():.3g} to {row.max():.3g}, and add up to {row.sum():.3g}. Apply a softmax to each row."
            )
    return numbers
