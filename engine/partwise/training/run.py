"""A whole training run, from a recipe and a data set to a model's folder."""

import contextlib
import hashlib
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch

from partwise.charts.sheet import sheet
from partwise.checkpoint.card import CARD, Card
from partwise.checkpoint.folder import IMAGE_TABLE, REPORT, SHEET, SPLIT_TABLE, WEIGHTS, reserved, write_folder
from partwise.checkpoint.network import Network
from partwise.checkpoint.splits import split_file
from partwise.checkpoint.weights import stored_weights
from partwise.data import Dataset
from partwise.disk import cache_size
from partwise.evaluation import parts
from partwise.evaluation.confidence import accuracy_warnings
from partwise.evaluation.health import partition_warnings
from partwise.evaluation.report import CrossValidation, Report, image_key
from partwise.evaluation.scores import score
from partwise.evaluation.table import table_file
from partwise.evaluation.tabulating import tabulate
from partwise.hierarchy.names import name_forks
from partwise.model.pretrained import pinned
from partwise.recipes.schema import Recipe
from partwise.runtime import distributed, hardware
from partwise.training import cross_validation, sheets
from partwise.training.backbones import Extracted, train_backbones
from partwise.training.calibration import fit_familiarity, left_out_warning_rate
from partwise.training.gate import weights_by_gamma
from partwise.training.head import finish_head, fit_mixture, grow_tree, tuned_mixture
from partwise.training.naming import name_concepts
from partwise.training.seeding import NO_OBJECTS, shows_objects

SHEET_IMAGES = 40


def train(
    recipe: Recipe,
    dataset: Dataset,
    out: Path,
    overwrite: bool = False,
    start: Path | None = None,
    extras: Mapping[str, bytes] | None = None,
    keep_black_box: bool = False,
) -> tuple[Card, Report] | None:
    """`start` is an earlier model to continue from, whose black box may be kept. `extras` are more files to save.

    Under torchrun, all but the main process return None.
    """
    hardware.keep_freed_memory(1024)
    with cache_size.in_use(), contextlib.ExitStack() as destination:
        with distributed.process_group():
            if distributed.is_main():
                out = destination.enter_context(reserved(out, overwrite))
            torch.manual_seed(recipe.seed)
            network = Network(_pinned(recipe), len(dataset.classes))
            extracted = train_backbones(network, dataset, start, keep_black_box)
            if not distributed.is_main():
                return None
        card, report, files = _finish(network, dataset, extracted, out.name)
        write_folder(out, {**files, **(extras or {})}, overwrite)
    return card, report


def _finish(
    network: Network, dataset: Dataset, extracted: Extracted, folder_name: str
) -> tuple[Card, Report, dict[str, bytes]]:
    """Fits the small layers, measures the model, and gives the contents of its folder."""
    recipe, (train, val, test, black_box, tree, curves) = network.recipe, extracted
    torch.manual_seed(recipe.seed)
    mixture = (tuned_mixture if recipe.keeps_tuned_head else fit_mixture)(network.head, recipe, train.table)
    by_gamma = weights_by_gamma(network.head, train.table, mixture.logits, test.table, recipe.gate)
    tree = tree or grow_tree(network.head)
    network.head, tree, supervision = finish_head(network.head, mixture, tree, recipe, train.table, val.table)
    fit_familiarity(network.familiarity, train, val)

    landmarks = None
    if dataset.annotations is not None:
        landmarks = parts.landmarks(network.framing, dataset.annotations, dataset.val, val.locations.occurrence)
    concepts, naming = name_concepts(recipe, dataset, train.locations.occurrence, landmarks)
    weights = safetensors.torch.save(stored_weights(network))
    card = Card(
        title=recipe.about.title or folder_name,
        dataset=dataset.kind,
        classes=dataset.classes,
        labels=dataset.labels,
        concepts=concepts,
        concept_naming=naming,
        merges=tree.merges,
        nodes=name_forks(tree, dataset.labels),
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        recipe=recipe,
    )

    guesses = network.head.judge(test.table.features, test.table.present).logits.argmax(dim=1)
    curves |= {"Black box": black_box.curves} | mixture.curves
    occurrence_losses = curves.get("Concepts", {}).get("occurrence loss", [])
    scores = score(network, tree, dataset, "test", test, landmarks)
    crossed = _cross_validated(network, dataset, extracted)
    warnings = partition_warnings(val.locations.occurrence, card.concepts, occurrence_losses)
    if not shows_objects(val.locations.occurrence):
        warnings = [NO_OBJECTS]
    if dataset.kind == "folders":
        warnings += accuracy_warnings(card.labels, scores.confusion, crossed.confusion if crossed else None)
    report = Report(
        **dict(scores),
        cross_validation=crossed,
        black_box=black_box.compared_with(guesses == test.table.label),
        validation_accuracy=next(trial.rules["exact"] for trial in supervision if trial.chosen),
        weights_by_gamma=by_gamma,
        supervision=supervision,
        left_out_warning_rate=left_out_warning_rate(train, val, test, len(card.classes)),
        training_curves={stage: terms for stage, terms in curves.items() if terms},
        warnings=warnings,
        skipped=list(dataset.skipped),
        predictions={image_key(s.name): guess for s, guess in zip(dataset.test, guesses.tolist(), strict=True)},
    )

    shown = sheets.painted(network, dataset.test, test.locations, sheets.draw(dataset.test, SHEET_IMAGES, recipe.seed))
    files = {
        WEIGHTS: weights,
        CARD: card.model_dump_json(indent=1).encode(),
        IMAGE_TABLE: table_file(tabulate(network, dataset.test, test), card),
        REPORT: report.model_dump_json().encode(),
        SHEET: sheet(shown, card.concepts),
    }
    if dataset.kind == "folders":
        files[SPLIT_TABLE] = split_file(dataset)
    return card, report, files


def _cross_validated(network: Network, dataset: Dataset, extracted: Extracted) -> CrossValidation | None:
    """Not for tuned experts, whose features have seen the labels."""
    samples = dataset.train + dataset.val + dataset.test
    if network.recipe.tuned or not cross_validation.is_due(
        extracted.test.table.label, len(dataset.classes), len(samples)
    ):
        return None
    table = extracted.train.table.joined(extracted.val.table).joined(extracted.test.table)
    return cross_validation.cross_validate(network.head, network.recipe, samples, table)


def _pinned(recipe: Recipe) -> Recipe:
    """The card must name the very weights that were used."""
    teacher = pinned(recipe.teacher) if recipe.teacher.name else recipe.teacher
    return recipe.model_copy(update={"backbone": pinned(recipe.backbone), "teacher": teacher})
