"""`partwise.wrap`: the parts, the tree and the card that make a `Model` of someone else's classifier."""

import contextlib
import hashlib
import logging
import os
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from partwise.checkpoint.card import CARD, Card
from partwise.checkpoint.folder import WEIGHTS
from partwise.classifier import Classifier, log_probabilities, patterns
from partwise.data import Dataset, Sample
from partwise.disk import cache_size
from partwise.disk.files import write_whole
from partwise.disk.folders import cache_folder, shipped_models
from partwise.errors import PartwiseError
from partwise.explain.listing import Photos
from partwise.explain.model import Model
from partwise.explain.palette import CONCEPT_COLOURS
from partwise.explain.wrapped import REST, WrappedModel
from partwise.features.extraction import Extractor
from partwise.hierarchy.tree import Tree
from partwise.induction import Hierarchy
from partwise.recipes.loader import load_recipe
from partwise.recipes.schema import About, PartitionSettings, Recipe
from partwise.training.concepts import find_concepts
from partwise.training.distillation import unlabelled_samples
from partwise.training.results import describe
from partwise.training.seeding import seeding_samples

log = logging.getLogger(__name__)

ASKED = 64  # images, at most, from whose scores the tree is grown


def wrap(classifier: Classifier, parts: Model | Photos, hierarchy: Hierarchy | None = None) -> WrappedModel:
    _ = classifier.reference  # so that a fault shows now, and not once for each photo
    lender, scores = _lender(parts), None
    if lender is None:
        samples, _ = unlabelled_samples(parts)  # type: ignore[arg-type]
        asked = random.Random(0).sample(samples, min(ASKED, len(samples)))
        scores = classifier.ask(asked)
        if fault := classifier.wrong_order(classifier.truths(asked), scores.argmax(dim=1).tolist()):
            log.warning(fault)
        lender = find_parts(samples)
    hierarchy = hierarchy or Hierarchy(_class_rows(classifier, scores), classifier.labels)
    if not isinstance(hierarchy, Hierarchy) or hierarchy.tree.classes != len(classifier.classes):
        raise PartwiseError(f"The tree must be from partwise.induce, of the same {len(classifier.classes):,} classes.")
    concepts = (*(name for name in lender.card.concepts if name != REST), REST)
    if len(concepts) > len(CONCEPT_COLOURS):
        raise PartwiseError(
            f"The background needs a colour too, so at most {len(CONCEPT_COLOURS) - 1} parts can be lent."
        )
    notice = f"The verdict is that of {classifier.name}. The parts are those of {lender.card.title}."
    about = About(subject=lender.card.recipe.about.subject, notice=notice)
    identity = (classifier.name, classifier.classes, lender.fingerprint, hierarchy.tree.merges)
    card = Card(
        title=classifier.name,
        dataset=lender.card.dataset,
        classes=classifier.classes,
        labels=classifier.labels,
        concepts=concepts,
        concept_naming=lender.card.concept_naming,
        merges=hierarchy.tree.merges,
        nodes=hierarchy.names[len(classifier.classes) :],
        learnt_from_colour=False,
        wrapped=True,
        weights_sha256=hashlib.sha256(ascii(identity).encode()).hexdigest(),
        recipe=Recipe(
            finder=lender.card.recipe.finder, about=about, partition=PartitionSettings(concepts=len(concepts))
        ),
    )
    return WrappedModel(classifier, lender, card)


def find_parts(samples: Sequence[Sample]) -> Model:
    """A model that has a partition, and untrained experts."""
    dataset = Dataset("folders", ("a", "b"), ("a", "b"), tuple(samples), (), ())
    with cache_size.in_use():
        found = find_concepts(load_recipe("quick").with_partition(spots=False), dataset)
        seeds = seeding_samples(found.network.recipe, samples)
        occurrence = Extractor(found.network).partition(seeds, "photos").occurrence
        card, weights = describe(found, Tree(((0, 1),)), dataset, f"{len(samples):,} of your photos", occurrence, None)
        folder = cache_folder() / card.weights_sha256[:2] / card.weights_sha256[:32]
        write_whole(folder / WEIGHTS, weights)
        write_whole(folder / CARD, card.model_dump_json().encode())
        return Model(folder)


def _lender(parts: Model | Photos) -> Model | None:
    """None for photos."""
    if isinstance(parts, str | os.PathLike):
        path = Path(os.path.expanduser(parts))  # noqa: PTH111  # Path's own raises on a name such as ~draft
        folder = path if (path / CARD).is_file() else shipped_models().get(str(parts).lower())
        return Model(folder) if folder else None
    return getattr(parts, "parts", parts) if isinstance(parts, Model) else None


def _class_rows(classifier: Classifier, scores: Tensor | None) -> Tensor:
    """Its last layer's. Or else, since classes with like rows rise and fall together, each one's logits."""
    if len(classifier.classes) == 2:
        return torch.eye(2)
    if classifier.last_layer is not None:
        return classifier.last_layer
    if scores is None or len(scores) < ASKED // 2:
        scores = classifier.scores(patterns(ASKED // 2))
        with contextlib.suppress(PartwiseError):  # a real photo may yet show what kind they are
            scores = log_probabilities(scores)
    centred = scores - scores.mean(dim=1, keepdim=True)
    return (centred - centred.mean(dim=0)).T
