"""The last stage: measuring the trained model, and the contents of its folder."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import safetensors.torch
from torch import Tensor

from partwise.charts.sheet import captioned_rows, sheet
from partwise.checkpoint import folder
from partwise.checkpoint.card import CARD, Card
from partwise.checkpoint.splits import split_file
from partwise.checkpoint.weights import stored_weights
from partwise.data import Dataset, Sample
from partwise.data.copies import copy_groups
from partwise.evaluation import parts
from partwise.evaluation.accuracy import compare, confusion
from partwise.evaluation.audit import concluded
from partwise.evaluation.confidence import accuracy_warnings
from partwise.evaluation.findings import Audit
from partwise.evaluation.health import partition_warnings
from partwise.evaluation.image_table import table_file
from partwise.evaluation.measurement import grey_photos, tabulate, warnings
from partwise.evaluation.report import CrossValidation, Report, Scores, Supervision, image_key
from partwise.evaluation.scores import score
from partwise.evaluation.shortcuts import worth_telling
from partwise.explain.colour import is_monochrome
from partwise.features.tables import SplitFeatures, labels_of
from partwise.hierarchy.names import name_forks
from partwise.hierarchy.tree import Tree
from partwise.training import cross_validation, sheets
from partwise.training.black_box import BlackBox
from partwise.training.calibration import left_out_warning_rate
from partwise.training.concept_names import name_concepts
from partwise.training.concepts import Concepts
from partwise.training.foreground import shows_subjects
from partwise.training.labelling import find_suspects
from partwise.training.loop import Curves
from partwise.training.marks import mark_sheet
from partwise.training.shortcuts import Checked

SHEET_IMAGES = 40
COLOUR_SAMPLE = 40  # training images, of which nine in ten must show colour for a grey photo to be odd
NO_SUBJECTS = (
    'Most images show no subject against a background. Try partition.background = "auto", which finds what suits them.'
)


class Stages(NamedTuple):
    """What the earlier stages leave. The trained network is `concepts.network`."""

    concepts: Concepts
    train: SplitFeatures
    val: SplitFeatures
    test: SplitFeatures
    black_box: BlackBox
    tree: Tree
    supervision: list[Supervision]
    weights_by_gamma: dict[str, list[float]]
    checked: Checked
    curves: dict[str, Curves]


class Results(NamedTuple):
    card: Card
    report: Report
    other_files: dict[str, bytes]

    def files(self) -> dict[str, bytes]:
        described = {CARD: self.card.model_dump_json(indent=1), folder.REPORT: self.report.model_dump_json()}
        return {name: text.encode() for name, text in described.items()} | self.other_files


def measure(stages: Stages, dataset: Dataset, folder_name: str) -> Results:
    network, recipe, landmarks = stages.concepts.network, stages.concepts.network.recipe, None
    if dataset.annotations is not None:
        landmarks = parts.landmarks(network.framing, dataset.annotations, dataset.val, stages.val.locations.occurrence)
    title, occurrence = recipe.about.title or folder_name, stages.train.locations.occurrence
    card, weights = describe(stages.concepts, stages.tree, dataset, title, occurrence, landmarks)
    warned = warnings(network, card, stages.test, grey_photos(network, dataset.test, stages.test))
    files = {
        folder.WEIGHTS: weights,
        folder.SPLIT_TABLE: split_file(dataset),
        folder.IMAGE_TABLE: table_file(tabulate(network, dataset.test, stages.test, warned), card),
        folder.SHEET: sheet(sheets.painted(network, dataset.test, stages.test.locations, SHEET_IMAGES), card.concepts),
    }
    findings, is_right, split, *_ = stages.checked
    if told := worth_telling(findings):
        rows = {text: row for found in told for text, row in found.pictures.items()}
        files[folder.SHORTCUT_SHEET] = captioned_rows(rows)
    if marks := stages.concepts.marks:
        files[folder.MARK_SHEET] = mark_sheet(marks, card.labels)
    asked = [mark.shortcut(number, card.labels) for number, mark in enumerate(marks, start=1)]
    audit = concluded(findings, told, asked, is_right, card.weights_sha256, split)
    files[folder.AUDIT] = audit.model_dump_json(indent=1).encode()
    scores = score(network, stages.tree, dataset, "test", stages.test, warned, landmarks)
    return Results(card, _report(stages, dataset, card, scores, audit), files)


def describe(
    concepts: Concepts, tree: Tree, dataset: Dataset, title: str, occurrence: Tensor, landmarks: parts.Landmarks | None
) -> tuple[Card, bytes]:
    """The card, and the file of the weights. The concepts are named by their `occurrence` in training images."""
    recipe, weights = concepts.network.recipe, safetensors.torch.save(stored_weights(concepts.network))
    names, naming = name_concepts(recipe, dataset, occurrence, landmarks)
    card = Card(
        title=title,
        dataset=dataset.kind,
        classes=dataset.classes,
        labels=dataset.labels,
        concepts=names,
        concept_naming=naming,
        concepts_from=concepts.kept_from,
        learnt_from_colour=not recipe.preparation.grey and _is_in_colour(dataset),
        merges=tree.merges,
        nodes=name_forks(tree, dataset.labels),
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        recipe=recipe,
    )
    return card, weights


def _report(stages: Stages, dataset: Dataset, card: Card, scores: Scores, audit: Audit) -> Report:
    network, test, box = stages.concepts.network, stages.test.table, stages.black_box
    guesses = network.head.judge(test.features, test.present).logits.argmax(dim=1)
    samples = dataset.train + dataset.val + dataset.test
    is_few = cross_validation.is_due(test.label, len(dataset.classes), len(samples))
    crossed = _cross_validated(stages, samples) if is_few and network.recipe.is_frozen else None
    faults, suspects = _partition_warnings(stages, card), []
    if dataset.kind == "folders":
        faults += accuracy_warnings(card.labels, scores.confusion, crossed.confusion if crossed else None)
        if stages.checked.logits is not None:
            suspects = find_suspects(dataset.train + dataset.val, stages.checked.logits)

    return Report(
        **dict(scores),
        cross_validation=crossed,
        black_box=compare(guesses == test.label, box.answers == test.label, box.method, box.equal_training),
        weights_by_gamma=stages.weights_by_gamma,
        supervision=stages.supervision,
        left_out_warning_rate=left_out_warning_rate(stages.train, stages.val, stages.test, len(card.classes)),
        training_curves={stage: terms for stage, terms in stages.curves.items() if terms},
        warnings=faults,
        skipped=list(dataset.skipped),
        predictions={image_key(sample.name): int(guess) for sample, guess in zip(dataset.test, guesses, strict=True)},
        foreground=stages.concepts.sentence,
        shortcuts=audit.shortcuts,
        misled_by=audit.misled_by,
        suspects=suspects,
    )


def _partition_warnings(stages: Stages, card: Card) -> list[str]:
    occurrence = stages.val.locations.occurrence
    least = card.recipe.partition.least_foreground
    if not (stages.concepts.sentence or shows_subjects(occurrence, least)):
        return [NO_SUBJECTS]
    maps = occurrence[:, card.recipe.partition.subject_maps]
    return partition_warnings(
        maps, card.concepts[: maps.shape[1] - 1], stages.concepts.curves.get("occurrence loss", [])
    )


def _cross_validated(stages: Stages, samples: Sequence[Sample]) -> CrossValidation:
    """The images of all three splits, each judged by experts that never saw it."""
    network, mend = stages.concepts.network, stages.checked.changes.remove if stages.checked.changes else None
    table = stages.train.table.joined(stages.val.table).joined(stages.test.table)
    logits = cross_validation.fit_folds(network.head, network.recipe, samples, table, mend).logits(table)
    rows = np.unique(copy_groups(samples))  # copies, and photos that belong together, count once
    counts = confusion(labels_of(samples)[rows], logits[rows].argmax(dim=1))
    return CrossValidation(folds=cross_validation.FOLDS, confusion=counts)


def _is_in_colour(dataset: Dataset) -> bool:
    some = dataset.train[:: len(dataset.train) // COLOUR_SAMPLE + 1]
    return bool(np.mean([is_monochrome(sample.image(64)) for sample in some]) < 0.1)
