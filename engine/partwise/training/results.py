"""The last stage: measuring the trained model, and the contents of its folder."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import safetensors.torch
from torch import Tensor

from partwise.charts.sheet import sheet
from partwise.checkpoint.card import CARD, Card
from partwise.checkpoint.folder import IMAGE_TABLE, REPORT, SHEET, SHORTCUT_SHEET, SPLIT_TABLE, WEIGHTS
from partwise.checkpoint.splits import split_file
from partwise.checkpoint.weights import stored_weights
from partwise.data import Dataset
from partwise.evaluation import parts
from partwise.evaluation.confidence import accuracy_warnings
from partwise.evaluation.health import partition_warnings
from partwise.evaluation.image_table import table_file
from partwise.evaluation.measurement import tabulate
from partwise.evaluation.report import CrossValidation, Report, Supervision, image_key
from partwise.evaluation.scores import score
from partwise.explain.colour import is_monochrome
from partwise.features.tables import SplitFeatures
from partwise.hierarchy.names import name_forks
from partwise.hierarchy.tree import Tree
from partwise.training import cross_validation, sheets
from partwise.training.black_box import BlackBox, KeptBlackBox
from partwise.training.calibration import left_out_warning_rate
from partwise.training.concept_names import name_concepts
from partwise.training.concepts import Concepts
from partwise.training.foreground import shows_subjects
from partwise.training.loop import Curves
from partwise.training.shortcuts import Finding, shortcut_sheet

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
    black_box: BlackBox | KeptBlackBox
    tree: Tree
    supervision: list[Supervision]
    weights_by_gamma: dict[str, list[float]]
    shortcuts: list[Finding]
    curves: dict[str, Curves]


@dataclass
class Results:
    stages: Stages
    card: Card
    report: Report
    other_files: dict[str, bytes]

    def files(self) -> dict[str, bytes]:
        described = {CARD: self.card.model_dump_json(indent=1), REPORT: self.report.model_dump_json()}
        return {name: text.encode() for name, text in described.items()} | self.other_files


def measure(stages: Stages, dataset: Dataset, folder_name: str) -> Results:
    network, recipe, landmarks = stages.concepts.network, stages.concepts.network.recipe, None
    if dataset.annotations is not None:
        landmarks = parts.landmarks(network.framing, dataset.annotations, dataset.val, stages.val.locations.occurrence)
    names, naming = name_concepts(recipe, dataset, stages.train.locations.occurrence, landmarks)
    weights = safetensors.torch.save(stored_weights(network))
    card = Card(
        title=recipe.about.title or folder_name,
        dataset=dataset.kind,
        classes=dataset.classes,
        labels=dataset.labels,
        concepts=names,
        concept_naming=naming,
        concepts_from=stages.concepts.kept_from,
        learnt_from_colour=not recipe.preparation.grey and _is_in_colour(dataset),
        merges=stages.tree.merges,
        nodes=name_forks(stages.tree, dataset.labels),
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        recipe=recipe,
    )
    drawn = sheets.draw(dataset.test, SHEET_IMAGES, recipe.seed)
    files = {
        WEIGHTS: weights,
        IMAGE_TABLE: table_file(tabulate(network, dataset.test, stages.test), card),
        SHEET: sheet(sheets.painted(network, dataset.test, stages.test.locations, drawn), card.concepts),
    }
    if dataset.kind == "folders":
        files[SPLIT_TABLE] = split_file(dataset)
    if stages.shortcuts:
        files[SHORTCUT_SHEET] = shortcut_sheet(stages.shortcuts)
    return Results(stages, card, _report(stages, dataset, card, landmarks), files)


def _report(stages: Stages, dataset: Dataset, card: Card, landmarks: parts.Landmarks | None) -> Report:
    network, test = stages.concepts.network, stages.test.table
    guesses = network.head.judge(test.features, test.present).logits.argmax(dim=1)
    scores = score(network, stages.tree, dataset, "test", stages.test, landmarks)
    crossed = _cross_validated(stages, dataset)
    warnings = _partition_warnings(stages, card)
    if dataset.kind == "folders":
        warnings += accuracy_warnings(card.labels, scores.confusion, crossed.confusion if crossed else None)

    def by_image(answers: Tensor | None) -> dict[str, int]:
        keys = [image_key(sample.name) for sample in dataset.test]
        return {} if answers is None else dict(zip(keys, answers.tolist(), strict=True))

    return Report(
        **dict(scores),
        cross_validation=crossed,
        black_box=stages.black_box.compared_with(guesses, test.label),
        validation_accuracy=next(trial.rules["exact"] for trial in stages.supervision if trial.chosen),
        weights_by_gamma=stages.weights_by_gamma,
        supervision=stages.supervision,
        left_out_warning_rate=left_out_warning_rate(stages.train, stages.val, stages.test, len(card.classes)),
        training_curves={stage: terms for stage, terms in stages.curves.items() if terms},
        warnings=warnings,
        skipped=list(dataset.skipped),
        predictions=by_image(guesses),
        black_box_predictions=by_image(stages.black_box.answers),
        foreground=stages.concepts.sentence,
        shortcuts=[finding.shortcut for finding in stages.shortcuts],
        misled_by=[finding.shortcut.kind for finding in stages.shortcuts if finding.misleads],
    )


def _partition_warnings(stages: Stages, card: Card) -> list[str]:
    occurrence = stages.val.locations.occurrence
    least = card.recipe.partition.least_foreground
    if not (stages.concepts.sentence or shows_subjects(occurrence, least)):
        return [NO_SUBJECTS]
    return partition_warnings(occurrence, card.concepts, stages.concepts.curves.get("occurrence loss", []))


def _cross_validated(stages: Stages, dataset: Dataset) -> CrossValidation | None:
    """Not for tuned experts, whose features have seen the labels."""
    network, samples = stages.concepts.network, dataset.train + dataset.val + dataset.test
    if network.recipe.tuned or not cross_validation.is_due(stages.test.table.label, len(dataset.classes), len(samples)):
        return None
    table = stages.train.table.joined(stages.val.table).joined(stages.test.table)
    return cross_validation.cross_validate(network.head, network.recipe, samples, table)


def _is_in_colour(dataset: Dataset) -> bool:
    some = dataset.train[:: len(dataset.train) // COLOUR_SAMPLE + 1]
    return bool(np.mean([is_monochrome(sample.image(64)) for sample in some]) < 0.1)
