"""A whole training run, from a recipe and a data set to a model's folder. Each stage has a file of its own."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from partwise.checkpoint.card import Card
from partwise.checkpoint.folder import reserved, write_folder
from partwise.data import Dataset, Sample
from partwise.disk import cache_size
from partwise.errors import PartwiseError
from partwise.evaluation.report import Report
from partwise.features.extraction import Extractor
from partwise.features.tables import SplitFeatures
from partwise.model.pretrained import pinned
from partwise.recipes.schema import Recipe
from partwise.runtime import distributed, hardware, progress
from partwise.runtime.progress import Phase
from partwise.training.black_box import train_black_box
from partwise.training.calibration import fit_familiarity
from partwise.training.concepts import Concepts, extract_blind, find_concepts, ignore_concepts, keep_concepts
from partwise.training.continuation import continue_from
from partwise.training.experts import standardise_on
from partwise.training.gate import fit_mixture, weights_by_gamma
from partwise.training.head import finish_head, grow_tree, tuned_mixture
from partwise.training.marks import Answer
from partwise.training.results import Results, Stages, measure
from partwise.training.shortcuts import check
from partwise.training.tuning import feature_stride, training_set, tune


def train(
    recipe: Recipe,
    dataset: Dataset,
    out: Path,
    overwrite: bool = False,
    start: Path | None = None,
    concepts_from: Path | None = None,
    ignore_marks: Answer = (),
    ignore_parts: Sequence[int] | None = None,
    on_concepts: Callable[[Concepts], None] = lambda concepts: None,
    amend: Callable[[Results], None] = lambda results: None,
) -> tuple[Card, Report] | None:
    """Under torchrun, all processes share stages 1 to 4, and all but the main one then return None.

    start: a tuned model to continue from. concepts_from: a model whose concepts stay, with all that it ignores.
    ignore_marks, ignore_parts: the numbers, from 1, of what is never to be read.
    on_concepts: is shown them as soon as they are found. amend: may add to the results before they are saved.
    """
    hardware.keep_freed_memory(1024)
    with cache_size.in_use(), contextlib.ExitStack() as destination:
        with distributed.process_group():
            if distributed.is_main():
                out = destination.enter_context(reserved(out, overwrite))
            recipe, earlier = _pinned(recipe), None

            # 1. The foreground, the concepts, and any marks that recur.
            progress.begin(Phase.CONCEPTS)
            torch.manual_seed(recipe.seed)
            if ignore_marks and (start or not recipe.partition.seeded):
                raise PartwiseError("No mark can be ignored: only a run that seeds its partition looks for any.")
            if start:
                concepts, earlier = continue_from(start, recipe, dataset)
            elif concepts_from:
                concepts = keep_concepts(concepts_from, recipe, dataset, ignore_marks)
            else:
                concepts = find_concepts(recipe, dataset, ignore_marks)
            if ignore_parts is not None:
                ignore_concepts(concepts.network, ignore_parts)
            on_concepts(concepts)
            network, recipe = concepts.network, concepts.network.recipe

            # 2. Tuning the experts' backbone, if the recipe asks for it.
            progress.begin(Phase.FEATURES)
            tuned = tune(network, training_set(network, dataset), earlier)

            # 3. What each expert is given, for every image.
            extractor = Extractor(network)
            train = _extract_training(concepts, extractor, dataset.train[:: feature_stride(recipe, dataset)])
            val, test = extractor.extract(dataset.val, "val"), extractor.extract(dataset.test, "test")

            # 4. The black box to compare with.
            black_box = train_black_box(network, extractor, dataset, tuned.images)
            if not distributed.is_main():
                return None

        # 5. The check for shortcuts. A frozen model is checked out of fold, so its own experts are fitted only once.
        progress.begin(Phase.SHORTCUTS)
        checked = check(concepts, extractor, dataset, (train, val, test)) if recipe.is_frozen else None
        if checked and checked.changes:
            standardise_on(network.head.experts, train.table)
            checked.changes.remove(network.head.experts)

        # 6. The experts and the gate.
        progress.begin(Phase.HEAD)
        torch.manual_seed(recipe.seed)
        mixture = (tuned_mixture if recipe.keeps_tuned_head else fit_mixture)(network.head, recipe, train.table)
        by_gamma = weights_by_gamma(network.head, train.table, mixture.logits, test.table, recipe.gate)

        # 7. The hierarchy, calibration, and the warning for unfamiliar photos.
        tree = tuned.tree or grow_tree(network.head)
        network.head, tree, supervision = finish_head(network.head, mixture, tree, recipe, train.table, val.table)
        fit_familiarity(network.familiarity, train, val)

        # 8. Measuring, and saving. Any other model is checked now, on the test photos.
        progress.begin(Phase.SAVING)
        checked = checked or check(concepts, extractor, dataset, (train, val, test))
        curves = {"Concepts": concepts.curves, "Tuning": tuned.curves, "Black box": black_box.curves} | mixture.curves
        stages = Stages(concepts, train, val, test, black_box, tree, supervision, by_gamma, checked, curves)
        amend(results := measure(stages, dataset, out.name))
        write_folder(out, results.files(), overwrite)
    return results.card, results.report


def _extract_training(concepts: Concepts, extractor: Extractor, samples: Sequence[Sample]) -> SplitFeatures:
    if concepts.network.recipe.partition.spots is True and not concepts.kept_from:
        return SplitFeatures(extractor.locate(samples, "train"), extract_blind(concepts.network, samples))
    return extractor.extract(samples, "train")


def _pinned(recipe: Recipe) -> Recipe:
    """The card must name the very weights that were used."""
    teacher = pinned(recipe.teacher) if recipe.teacher.name else recipe.teacher
    return recipe.model_copy(update={"backbone": pinned(recipe.backbone), "teacher": teacher})
