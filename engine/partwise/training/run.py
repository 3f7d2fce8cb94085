"""A whole training run, from a recipe and a data set to a model's folder."""

import hashlib
import json
from pathlib import Path

import safetensors.torch
import torch

from partwise.checkpoint.card import CARD, Card
from partwise.checkpoint.folder import check_destination, write_folder
from partwise.checkpoint.weights import WEIGHTS, Network
from partwise.data import SPLITS, Dataset
from partwise.evaluation import parts
from partwise.evaluation.accuracy import compare
from partwise.evaluation.health import partition_warnings
from partwise.evaluation.report import REPORT, Report, image_key
from partwise.evaluation.scores import score
from partwise.hierarchy.names import name_forks
from partwise.model.backbone import pinned
from partwise.recipes.schema import Recipe
from partwise.runtime import hardware
from partwise.training import features, team
from partwise.training.black_box import BlackBox, train_black_box
from partwise.training.cache import Tensors
from partwise.training.calibration import left_out_warning_rate
from partwise.training.concepts import find_concepts
from partwise.training.head import Fitted, fit_head
from partwise.training.measuring import SPLIT_TABLE, partition_sheet
from partwise.training.naming import name_concepts
from partwise.training.tuning import sample_stride, tune_experts

SHEET = "partitions.jpg"


def train(recipe: Recipe, dataset: Dataset, out: Path, overwrite: bool = False) -> tuple[Card, Report] | None:
    """Under torchrun, all share the backbone's work; then the leader finishes, and the others return None."""
    check_destination(out, overwrite)
    hardware.keep_freed_memory(1024)
    recipe = recipe.model_copy(update={"backbone": pinned(recipe.backbone)})
    torch.manual_seed(recipe.seed)
    network = Network(recipe, len(dataset.classes))
    with team.assembled():
        curves, seen = _train_eyes(network, dataset)
        black_box = train_black_box(network.eyes, dataset)
        if not team.leads():
            return None

    torch.manual_seed(recipe.seed)
    fitted = fit_head(network.head, recipe, seen)
    network.head = fitted.head
    network.familiarity.fit(seen["train"]["summary"], seen["train"]["label"], seen["val"]["summary"])
    known = None
    if dataset.annotations is not None:
        known = parts.landmarks(network.eyes, dataset.annotations, dataset.val, seen["val"]["occurrence"])
    concepts, naming = name_concepts(recipe, dataset, seen["train"]["occurrence"], known)
    weights = safetensors.torch.save(network.trained_weights())
    card = Card(
        title=recipe.about.title or out.resolve().name,
        dataset=dataset.kind,
        classes=dataset.classes,
        labels=dataset.labels,
        concepts=concepts,
        concept_naming=naming,
        merges=fitted.tree.merges,
        nodes=name_forks(fitted.tree, dataset.labels),
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        recipe=recipe,
    )
    network.eyes.ready()
    report = _report(network, card, dataset, seen, known, fitted, black_box, curves)
    files = {
        WEIGHTS: weights,
        CARD: card.model_dump_json(indent=1).encode(),
        REPORT: report.model_dump_json().encode(),
        SHEET: partition_sheet(network, card, dataset.test),
    }
    if dataset.kind == "folders":
        files[SPLIT_TABLE] = json.dumps({"version": 1} | dataset.split_table(), indent=1).encode()
    write_folder(out, files)
    return card, report


def _train_eyes(network: Network, dataset: Dataset) -> tuple[dict[str, Tensors], dict[str, Tensors]]:
    """Returns the stages' curves, and each split's features."""
    tuned = network.eyes.recipe.tuning.epochs > 0
    curves = {"Concepts": find_concepts(network.eyes, dataset.train, len(dataset.classes))}
    if tuned:
        curves["Tuning"] = tune_experts(network.eyes, network.head, dataset.train)
    network.load_state_dict(network.trained_weights(), strict=False)  # measure the rounded weights that are saved
    splits = {split: dataset.split(split) for split in SPLITS}
    if tuned:
        splits["train"] = dataset.train[:: sample_stride(dataset.train)]
    eyes = network.eyes.ready_copy()
    return curves, {split: features.sights(eyes, samples, split) for split, samples in splits.items()}


def _report(
    network: Network,
    card: Card,
    dataset: Dataset,
    seen: dict[str, Tensors],
    known: parts.Landmarks | None,
    fitted: Fitted,
    black_box: BlackBox,
    curves: dict[str, Tensors],
) -> Report:
    test = seen["test"]
    guesses = network.head.judge(test["features"], test["present"]).logits.argmax(dim=1)
    charted = {
        stage: {term: values.tolist() for term, values in terms.items()}
        for stage, terms in (curves | {"Black box": black_box.curves}).items()
        if terms
    }
    occurrence_losses = charted.get("Concepts", {}).get("occurrence loss", [])
    return Report(
        **dict(score(network, fitted.tree, dataset, "test", test, known)),
        black_box=compare(guesses == test["label"], black_box.right, black_box.method),
        validation_accuracy=next(trial.rules["exact"] for trial in fitted.supervision if trial.chosen),
        weights_by_gamma=fitted.weights_by_gamma,
        supervision=fitted.supervision,
        left_out_warning_rate=left_out_warning_rate(seen["train"], seen["val"], test, len(card.classes)),
        training_curves=charted | fitted.curves,
        warnings=partition_warnings(seen["val"]["occurrence"], card.concepts, occurrence_losses),
        skipped=list(dataset.skipped),
        predictions={image_key(s.name): guess for s, guess in zip(dataset.test, guesses.tolist(), strict=True)},
    )
