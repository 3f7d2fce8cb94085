"""Choosing how the subject is told from its background: the tightest way that costs no accuracy."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from partwise.checkpoint.network import Network
from partwise.data import Dataset, Sample
from partwise.data.copies import distinct
from partwise.data.splits import by_class
from partwise.features.extraction import Extractor
from partwise.model.framing import BACKGROUND, owners
from partwise.recipes.schema import Recipe
from partwise.training.cross_validation import blind_logits
from partwise.training.seeding import seed_partition

WAYS = {  # the tightest first
    "probe": "the object near the middle of each photo, and leaves out the background",
    "salient": "whatever each photo is mostly about, up to its edges, and leaves out the rest",
    "none": "all of each photo, so its parts are regions, and not parts of an object",
}
PHOTOS, CLASSES = 200, 10  # at most, that the ways are tried on
GOOD_ENOUGH = 0.95  # above this, a wider way could hardly be clearly better, and is not tried
SMALLEST = 0.08  # of an image: a way whose median foreground is smaller has found no subject
RAGGED = 0.3  # and neither has one in which so many of the foreground's neighbours are background
TRACE = 0.05  # of an image: where nine photos in ten have no larger object, they are scenery or textures


class Trial(NamedTuple):
    way: str
    network: Network  # with its partition seeded
    right: Tensor  # for each photo, by experts that never saw it


class Foreground(NamedTuple):
    network: Network
    sentence: str = ""  # on what was chosen, and why
    tightest: Network | None = None  # of those that find a subject; it knows the background even if that is read


def with_way(recipe: Recipe, way: str) -> Recipe:
    """Only an object in the middle has others beside it. Any other subject may well come in several pieces."""
    changes = {"background": way, "one_object": recipe.partition.one_object and way == "probe"}
    return recipe.model_copy(update={"partition": recipe.partition.model_copy(update=changes)})


def choose_foreground(recipe: Recipe, dataset: Dataset) -> Foreground:
    """By cross-validation on training photos. The ways share one partition pass, and the winner's features are kept."""
    trials: list[Trial] = []
    for trial in _trials(recipe, dataset):
        trials.append(trial)
        if trial.right.float().mean() >= GOOD_ENOUGH:
            break
    best = max(trials, key=lambda trial: int(trial.right.sum()))
    chosen = next(trial for trial in trials if is_within_noise(trial.right, best.right))
    return Foreground(chosen.network, _sentence(chosen, trials), trials[0].network)


def is_within_noise(right: Tensor, better: Tensor) -> bool:
    """Whether it trails by at most one standard error of the paired difference, or by one photo in fifty."""
    lead, differences = int(better.sum() - right.sum()), int((right != better).sum())
    return lead <= max(differences**0.5, len(right) / 50)


def shows_subjects(occurrence: Tensor, raised_to: float = 0) -> bool:
    """Whether most images have a foreground that is neither tiny nor speckled.

    `raised_to` is the area that the maps were given where they had less.
    """
    inside = owners(occurrence) != BACKGROUND
    area = inside.sum(dim=(1, 2))
    outline = sum(inside.int().diff(dim=axis).abs().sum(dim=(1, 2)) for axis in (1, 2))
    is_large = area.median() >= max(SMALLEST, raised_to + 0.01) * inside[0].numel()
    return bool(is_large and (outline / (4 * area.clamp(min=1))).median() < RAGGED)


def trial_samples(samples: Sequence[Sample], seed: int) -> list[Sample]:
    """Enough photos of each of a few classes to cross-validate on. A copy would give its twin away."""
    if len(originals := distinct(samples)) <= PHOTOS:
        return originals
    chance, classes = random.Random(seed), list(by_class(originals).values())
    drawn = chance.sample(classes, min(CLASSES, len(classes)))
    return [sample for own in drawn for sample in chance.sample(own, min(PHOTOS // len(drawn), len(own)))]


def shows_scenery(occurrence: Tensor) -> bool:
    """From the maps of the probe for an object in the middle. Even among close-ups it finds one now and then."""
    area = (owners(occurrence) != BACKGROUND).float().mean(dim=(1, 2))
    return bool(area.quantile(0.9) < TRACE)


def _trials(recipe: Recipe, dataset: Dataset) -> Iterator[Trial]:
    samples, is_scenery = trial_samples(dataset.train, recipe.seed), False
    for way in WAYS:
        if way == "salient" and is_scenery:  # its salient piece would be no subject
            continue
        torch.manual_seed(recipe.seed)
        extractor = Extractor(network := Network(with_way(recipe, way), len(dataset.classes)))
        seed_partition(network, extractor, dataset)
        extractor.tokens(samples, "Seeding concepts")
        occurrence = extractor.partition(samples, "train").occurrence
        is_scenery = shows_scenery(occurrence)
        if way == "none" or shows_subjects(occurrence):
            table = extractor.extract(samples, "train").table
            right = blind_logits(network.head.experts, recipe.experts, table).argmax(dim=1) == table.label
            yield Trial(way, network, right & table.present.any(dim=1))


def _sentence(chosen: Trial, trials: Sequence[Trial]) -> str:
    def score(trial: Trial) -> str:
        return f"{trial.right.float().mean():.0%}"

    opening, tighter = f"The model reads {WAYS[chosen.way]}.", trials[: [t.way for t in trials].index(chosen.way)]
    measured = f"In cross-validation on {len(chosen.right)} training photos, that gets {score(chosen)} right"
    if tighter:
        return f"{opening} {measured}, and reading less gets {score(max(tighter, key=lambda t: int(t.right.sum())))}."
    if chosen.way == "none":
        return f"{opening} No subject stands out from a background in them."
    return f"{opening} {measured}, so it has no need to read more."
