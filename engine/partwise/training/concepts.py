"""The first stage: finding the concepts, by seeding, by the paper's two losses, or by both."""

from collections.abc import Sequence
from functools import reduce
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from partwise.checkpoint.card import read_card
from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import read_network, round_as_stored
from partwise.data import Dataset, Sample
from partwise.errors import PartwiseError
from partwise.features.extraction import Extractor
from partwise.features.frozen_blocks import cache_frozen_blocks
from partwise.features.tables import FeatureTable
from partwise.recipes.schema import Recipe
from partwise.runtime import hardware
from partwise.training.cross_validation import folds_of
from partwise.training.foreground import SENTENCES, choose_foreground
from partwise.training.loop import Curves
from partwise.training.marks import Answer, Mark, answered, find_marks
from partwise.training.partition import train_partition
from partwise.training.pipeline import MAX_CONCEPTS
from partwise.training.recurrence import TOO_FEW, Recurrence, are_spots, search, spot_test
from partwise.training.seeding import seed_partition, seeding_samples, start_at_seeds


class Concepts(NamedTuple):
    network: Network  # whose recipe says which foreground was chosen
    curves: Curves
    sentence: str = ""  # on that choice, if there was one
    marks: Sequence[Mark] = ()
    kept_from: str | None = None  # the hash of the weights that these concepts were taken from


def find_concepts(recipe: Recipe, dataset: Dataset, ignore_marks: Answer = ()) -> Concepts:
    """A new network, with its partition found: and unless that is seeded, its backbone trained too."""
    network, sentence, marks = Network(recipe, len(dataset.classes)), "", []
    if recipe.partition.seeded:
        extractor, settings = Extractor(network), recipe.partition
        if settings.background == "auto":
            tokens, summaries, _ = extractor.tokens(seeding_samples(recipe, dataset.train), "Seeding concepts")
            background = choose_foreground(tokens, summaries)
            # Only an object in the middle has others beside it. Any other subject may well come in several pieces.
            one_object, sentence = settings.one_object and background == "probe", SENTENCES[background]
            network.repartition(recipe.with_partition(background=background, one_object=one_object))
        seed_partition(network, extractor, dataset)
        found = search(extractor, dataset.train) if dataset.kind == "folders" or settings.spots else None
        marks = _with_marks(network, found, ignore_marks)
        if network.partitioner.partition.marks is not None:  # or a mark might keep a concept for itself
            seed_partition(network, extractor, dataset)
        if settings.spots:
            _add_spots(network, found)
    cache_frozen_blocks(network.partitioner.backbone, recipe.partition_tuning)
    if not recipe.partition.seeded and recipe.partition.start != "random":
        start_at_seeds(network, dataset)
    curves = train_partition(network, dataset) if recipe.partition.epochs or recipe.partition_tuning else {}
    round_as_stored(network)
    return Concepts(network, curves, sentence, marks)


def keep_concepts(folder: Path, recipe: Recipe, dataset: Dataset, ignore_marks: Answer = ()) -> Concepts:
    """A new network, with the seeded partition of the model in `folder`, and all that it ignores."""
    card = read_card(folder)
    network = Network(recipe.model_copy(update={"partition": card.recipe.partition}), len(dataset.classes))
    network.partitioner.partition = read_network(folder, card).partitioner.partition
    marks = _with_marks(network, search(Extractor(network), dataset.train), ignore_marks)
    sentence = f"{SENTENCES[card.recipe.partition.background]} It keeps the parts of {card.title}."
    return Concepts(network, {}, sentence, marks, card.weights_sha256)


def ignore_concepts(network: Network, numbers: Sequence[int]) -> None:
    """Those concepts, counted from 1, are never read."""
    recipe, count = network.recipe, network.recipe.partition.concepts
    if numbers and not recipe.is_frozen:
        raise PartwiseError("A part can be ignored only with a frozen backbone, as in the recipe quick.")
    if not set(numbers) < set(range(1, count + 1)):
        raise PartwiseError(f"The parts have the numbers 1 to {count}, and at least one of them must be read.")
    if set(numbers) != set(recipe.partition.ignored):
        network.repartition(recipe.with_partition(ignored=tuple(sorted(set(numbers)))))


def extract_blind(network: Network, samples: Sequence[Sample]) -> FeatureTable:
    """Spots are found with the labels' help. So each photo is read by a test for them that was fitted without it."""
    extractor, fold_of, tables = Extractor(network), folds_of(samples), []
    for fold in fold_of.unique():
        own, others = ([*compress(samples, side)] for side in (fold_of == fold, fold_of != fold))
        if found := search(extractor, others):
            extractor.partitioner.partition.spots = spot_test(found, _subjects(network, found)).to(hardware.device())
        tables.append(extractor.extract(own, "train").table)
    order = fold_of.argsort(stable=True).argsort()
    return FeatureTable(*(column[order] for column in reduce(FeatureTable.joined, tables)))


def _subjects(network: Network, found: Recurrence) -> Tensor:
    return torch.cat([network.partitioner.partition.foreground(some)[..., 0] > 0.5 for some in found.tokens.split(32)])


def _with_marks(network: Network, found: Recurrence | None, answer: Answer) -> list[Mark]:
    """The marks that recur. Those to ignore are added to the partition's."""
    partition = network.partitioner.partition
    marks = answered(find_marks(found, _subjects(network, found)) if found else [], answer, found, partition.marks)
    if tests := [mark.test for mark in marks if mark.ignored and not mark.was_hidden]:
        partition.marks = torch.stack(tests if partition.marks is None else [*partition.marks, *tests])
    return marks


def _add_spots(network: Network, found: Recurrence | None) -> None:
    recipe, settings = network.recipe, network.recipe.partition
    inside = _subjects(network, found) if found else torch.tensor(False)
    if not (found and inside.any()):
        if settings.spots is True:
            raise PartwiseError(f"partition.spots needs two classes of at least {TOO_FEW} different training images.")
        return network.repartition(recipe.with_partition(spots=False))
    test = spot_test(found, inside)
    if settings.spots == "auto":
        numbered = settings.names or len(recipe.experts.joint_ridges) > 1  # these are for the concepts as they are
        has_room = recipe.is_frozen and settings.concepts < MAX_CONCEPTS and not numbered
        is_spotted = has_room and are_spots(found, inside, test)
        network.repartition(recipe.with_partition(spots=is_spotted, concepts=settings.concepts + is_spotted))
    if network.partitioner.partition.spots is not None:
        network.partitioner.partition.spots.copy_(test)
