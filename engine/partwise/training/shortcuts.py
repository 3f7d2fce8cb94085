"""Checking a new model for shortcuts, and fitting it again so that it ignores those that it follows."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from partwise.data import Dataset, Sample
from partwise.evaluation.shortcuts import LONGEST, Copies, Finding, Judge, Subjects, find_shortcuts
from partwise.features.extraction import Extractor
from partwise.features.tables import FeatureTable, SplitFeatures
from partwise.model.experts import Experts
from partwise.runtime import progress
from partwise.training.concepts import Concepts
from partwise.training.cross_validation import Folds, fit_folds
from partwise.training.marks import Mark

DIRECTIONS = 24  # that each expert gives up, for each cue
MARKED = 40  # photos of the other classes that a mark is stuck on


class Changes(NamedTuple):
    """What swapping some cues did to the features."""

    rows: Tensor  # of the photos that were changed
    differences: Tensor  # (changed photos, concepts, width); 0 for a concept that only one of the two shows
    cues: int

    def remove(self, experts: Experts, seen: Tensor | None = None) -> None:
        """Makes standardised experts blind to the main directions of the changes, or of those to the `seen` rows."""
        differences = self.differences if seen is None else self.differences[seen[self.rows]]
        _, strengths, directions = torch.linalg.svd((differences / experts.scale).transpose(0, 1), full_matrices=False)
        count = min(DIRECTIONS * self.cues, differences.shape[-1] // 4)
        experts.nuisance = (directions * (strengths[..., None] > 1e-3))[:, :count].contiguous()


class Checked(NamedTuple):
    findings: list[Finding]
    is_right: np.ndarray  # for each photo that was checked
    split: str  # which those were
    changes: Changes | None = None  # if the model is to be mended
    logits: Tensor | None = None  # of the training and validation photos, out of fold


def check(concepts: Concepts, extractor: Extractor, dataset: Dataset, splits: Sequence[SplitFeatures]) -> Checked:
    """Each photo is judged by a head that never saw it. `splits` are the features of training, validation and test."""
    head, recipe, (train, val, test) = concepts.network.head, concepts.network.recipe, splits

    def read(samples: list[Sample]) -> FeatureTable:
        with progress.listening(lambda event: None):
            return extractor.extract(samples, "changed photos").table

    def judge(folds: Folds) -> Judge:
        return lambda samples, rows: folds.logits(read(samples), rows).argmax(dim=1).numpy()

    def are_right(folds: Folds, table: FeatureTable) -> np.ndarray:
        return (folds.logits(table).argmax(dim=1) == table.label).numpy()

    if not recipe.is_frozen:  # its features have learnt from the training photos, so it cannot be fitted without one
        subjects = Subjects(dataset.test, test.locations.occurrence[:, recipe.partition.subject_maps], dataset.labels)
        is_right = are_right(folds := Folds([head], torch.zeros_like(test.table.label)), test.table)
        return Checked(find_shortcuts(subjects, judge(folds), is_right), is_right, "test")

    samples, table = dataset.train + dataset.val, train.table.joined(val.table)
    subjects = Subjects(samples, [*train.locations.occurrence, *val.locations.occurrence], dataset.labels)

    def fitted(cues: list[Copies]) -> tuple[Folds, Changes | None]:
        """Blind to what was done to those copies."""
        if not (rows := torch.tensor([row for cue in cues for row in cue.rows])).numel():
            return fit_folds(head, recipe, samples, table), None
        before, after = table.rows(rows).found(), read([sample for cue in cues for sample in cue.samples]).found()
        differences = (after.features - before.features) * (before.present & after.present)[..., None]
        changes = Changes(rows, differences, len(cues))
        return fit_folds(head, recipe, samples, table, changes.remove), changes

    # A mark that is never read still leaves a hole, whose shape would tell the class as well as the mark did.
    holes = [_marked_copies(mark, samples) for mark in concepts.marks if mark.ignored]
    folds, changes = fitted(holes)
    findings = find_shortcuts(subjects, judge(folds), is_right := are_right(folds, table))
    if followed := [found.trial.copies for found in findings if found.misleads]:
        folds, changes = fitted(holes + followed)
        is_right = are_right(folds, table)
        findings = [f._replace(after=f.trial.outcome(judge(folds), is_right)) if f.misleads else f for f in findings]
    return Checked(findings, is_right, "cross-validated", changes, folds.logits(table))


def _marked_copies(mark: Mark, samples: Sequence[Sample]) -> Copies:
    others = [row for row, sample in enumerate(samples) if sample.label != mark.label]
    rows = random.Random(0).sample(others, min(MARKED, len(others)))
    photos = (mark.stuck_on(samples[row].image(LONGEST), number) for number, row in enumerate(rows))
    return Copies(rows, [Sample("marked photo", 0, np.asarray(photo)) for photo in photos])
