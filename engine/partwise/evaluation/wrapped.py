"""Measuring a wrapped classifier: how often it is right, which parts it goes by, and whether it cheats."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import BaseModel
from torch import Tensor

from partwise.data import Dataset, Sample
from partwise.evaluation.accuracy import confusion
from partwise.evaluation.audit import IMAGES, audit, draw
from partwise.evaluation.confidence import summary
from partwise.evaluation.findings import Audit
from partwise.evaluation.measurement import Coverage, choose, read_each
from partwise.evaluation.shortcuts import Subjects
from partwise.explain.table import Row, record
from partwise.explain.wrapped import REMOVAL, WrappedModel
from partwise.runtime import progress

TOKENS = 16  # along a side of the foreground's map, as the check for shortcuts expects


class PartFigures(BaseModel):
    name: str
    decides: float  # the share of photos in which it has the largest margin
    accuracy_without: float
    accuracy_alone: float


class WrappedScores(Coverage):
    """What `partwise evaluate --json` prints for a wrapped classifier."""

    split: str
    images: int
    accuracy: float
    confusion: list[tuple[int, int, int]]  # true class, predicted class, images
    concepts: list[PartFigures]
    warnings: list[str]
    audit: Audit

    @property
    def sentences(self) -> list[str]:
        score = summary(self.confusion, f"On {self.images:,} {self.split} images, which it may have been trained on")
        first = max(self.concepts, key=lambda part: part.decides)
        habit = f"Your classifier goes by the {first.name}: that counts most in {first.decides:.0%} of the images."
        return [score, *self.warnings, *[habit] * (first.decides > 0.5), REMOVAL]

    @property
    def rows(self) -> list[dict[str, str]]:
        """A table of the parts, the one that decides most often first."""
        parts = sorted(self.concepts, key=lambda part: -part.decides)
        columns = {"Decides": "decides", "Right without it": "accuracy_without", "Right alone": "accuracy_alone"}
        return [{"Part": p.name} | {title: f"{getattr(p, key):.0%}" for title, key in columns.items()} for p in parts]


class _Photo(NamedTuple):
    verdict: int
    decider: int
    right: list[tuple[bool, bool]]  # for each part: without it, and with it alone
    foreground: Tensor
    row: Row


def evaluate(
    model: WrappedModel, dataset: Dataset, split: str, sample: int | None = None, hide: Sequence[str] = ()
) -> tuple[WrappedScores, list[Row]]:
    """With the table of `partwise explain --csv`, and each image's true class in it."""
    card, (samples, coverage) = model.card, choose(dataset, split, sample)

    def read(sample: Sample) -> _Photo:
        explanation = model.explain(sample.source, hide)
        evidence, label = explanation.evidence, sample.label
        background = F.adaptive_avg_pool2d(
            torch.tensor(evidence.assignment == evidence.background).float()[None], TOKENS
        )
        return _Photo(
            verdict=explanation.index,
            decider=explanation.story.concepts.index(explanation.story.ranked[0]),
            right=[
                (explanation.hide(c.name).index == label, c.guess == card.labels[label]) for c in explanation.concepts
            ],
            foreground=torch.cat([1 - background, background]),
            row=record(card, sample.name, explanation) | {"true class": card.classes[label]},
        )

    def judge(changed: list[Sample], rows: list[int]) -> np.ndarray:
        if hide:
            return np.array([model.explain(sample.source, hide).index for sample in changed])
        with progress.listening(lambda event: None):
            return model.classifier.ask(changed).argmax(dim=1).numpy()

    photos = dict(read_each(read, samples, f"Reading {split}", coverage))
    truths, verdicts = [sample.label for sample in photos], [photo.verdict for photo in photos.values()]
    right, deciders = np.mean([each.right for each in photos.values()], axis=0), [p.decider for p in photos.values()]
    drawn = draw(list(photos), IMAGES)
    subjects = Subjects(drawn, [photos[sample].foreground for sample in drawn], card.labels)
    scores = WrappedScores(
        **dict(coverage),
        split=split,
        images=len(photos),
        accuracy=fmean(np.equal(truths, verdicts)),
        confusion=confusion(torch.tensor(truths), torch.tensor(verdicts)),
        concepts=[
            PartFigures(
                name=name, decides=deciders.count(k) / len(photos), accuracy_without=without, accuracy_alone=alone
            )
            for k, (name, (without, alone)) in enumerate(zip(card.concepts, right, strict=True))
        ],
        warnings=list(filter(None, [model.classifier.wrong_order(truths, verdicts)])),
        audit=audit(subjects, judge, np.array([photos[sample].verdict for sample in drawn]), model.fingerprint, split),
    )
    return scores, [photo.row for photo in photos.values()]
