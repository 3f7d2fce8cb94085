"""Runs the model once over a study's images, so that the study never needs it again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from random import Random
from typing import TYPE_CHECKING

from PIL import Image

from partwise.disk.cells import fold
from partwise.errors import PartwiseError
from partwise.images import Photo, encode, load_photo
from partwise.study.design import DIGITS, MAX_IMAGES, Design, FrozenStudy, Item, Kind, Pictures, Protocol

if TYPE_CHECKING:
    from partwise.data import Dataset
    from partwise.explain.explanation import Explanation
    from partwise.explain.model import Model

PHOTO_PIXELS = 560
CUTOUT_PIXELS = 280
EXAMPLES = 3


@dataclass(frozen=True)
class Candidate:
    name: str
    load: Callable[[], Image.Image]
    truth: str | None = None


@dataclass(frozen=True)
class Source:
    """Images to try in order, until there are `count` and one for practice."""

    description: str
    candidates: Sequence[Candidate]
    count: int
    examples: Mapping[str, Sequence[Candidate]] = field(default_factory=dict)  # training images, by label


def sample_of(dataset: Dataset, count: int, seed: int) -> Source:
    """dataset: in the split that the model was trained with, and with the model's own labels."""
    if count >= len(dataset.test):
        raise PartwiseError(
            f"The test split has {len(dataset.test)} images, and the study needs {count} and one for practice."
        )

    def shuffled(split: str) -> list[Candidate]:
        samples = sorted(dataset.split(split), key=lambda sample: sample.name)
        Random(seed).shuffle(samples)
        return [Candidate(sample.name, sample.image, dataset.labels[sample.label]) for sample in samples]

    examples: dict[str, list[Candidate]] = {}
    for candidate in shuffled("train"):
        examples.setdefault(str(candidate.truth), []).append(candidate)
    return Source("a seeded sample of the test split", shuffled("test"), count, examples)


def own_photos(photos: Sequence[tuple[str, Photo]]) -> Source:
    if len(photos) < 2:
        raise PartwiseError("A study needs at least two photos, because the first is for practice.")
    candidates = [Candidate(name, partial(load_photo, photo)) for name, photo in photos]
    return Source("the researcher's own photos", candidates, len(photos) - 1)


def freeze(
    model: Model, source: Source, design: Design, progress: Callable[[float], object] = lambda share: None
) -> tuple[FrozenStudy, list[str]]:
    """The study, and a sentence on each thing that was left out."""
    if not 1 <= source.count <= MAX_IMAGES:
        raise PartwiseError(f"A study has from 1 to {MAX_IMAGES} images, not {source.count}.")
    skipped: list[str] = []
    choose = _half_wrong if design.kind == Kind.USEFULNESS else _first
    chosen = choose(_explained(model, source, skipped), source, skipped, progress)
    if len(chosen) < 2:
        raise PartwiseError(f"Fewer than two images can be used. {' '.join(skipped[:3])}")
    items: list[Item] = []
    for item, _ in chosen:
        items.append(replace(item, number=len(items), name=_unused(item.name, items)))
    protocol = Protocol(
        design=design.fitted_to(len(items) - 1),
        model=model.card.title,
        checkpoint_sha256=model.fingerprint,
        concepts=model.card.concepts,
        image_source=source.description,
    )
    return FrozenStudy(protocol, items, [pictures for _, pictures in chosen]), skipped


def _explained(model: Model, source: Source, skipped: list[str]) -> Iterator[tuple[Candidate, Explanation]]:
    for candidate in source.candidates:
        try:
            explanation = model.explain(candidate.load())
            if sum(concept.present for concept in explanation.concepts) < 2:
                raise PartwiseError("The model finds fewer than two concepts in it, so there is nothing to compare.")
        except PartwiseError as error:
            skipped.append(f"{candidate.name}: {error}")
            if len(skipped) > MAX_IMAGES:
                return
        else:
            yield candidate, explanation


def _first(
    explained: Iterator[tuple[Candidate, Explanation]],
    source: Source,
    skipped: list[str],
    progress: Callable[[float], object],
) -> list[tuple[Item, Pictures]]:
    chosen = []
    for candidate, explanation in islice(explained, source.count + 1):
        chosen.append((_item(candidate, explanation), _pictures(explanation)))
        progress(len(chosen) / (source.count + 1))
    return chosen


def _half_wrong(
    explained: Iterator[tuple[Candidate, Explanation]],
    source: Source,
    skipped: list[str],
    progress: Callable[[float], object],
) -> list[tuple[Item, Pictures]]:
    """A right verdict for practice, then as many right as wrong ones. The wrong ones are the model's own mistakes."""
    if any(candidate.truth is None for candidate in source.candidates):
        raise PartwiseError(
            "A study of usefulness must know which verdicts are wrong, so it needs a labelled data set."
        )
    if source.count % 2:
        raise PartwiseError("The number of images must be even, since half of the verdicts are wrong.")
    wanted = Counter({True: source.count // 2 + 1, False: source.count // 2})
    found: dict[bool, list[tuple[Item, Pictures]]] = {True: [], False: []}
    for candidate, explanation in explained:
        guesses = {concept.name: concept.guess for concept in explanation.concepts if concept.present}
        item = replace(_item(candidate, explanation), guesses=guesses, truth=candidate.truth)
        if wanted[item.right]:
            examples = list(islice(_readable(source.examples.get(item.label, ())), EXAMPLES))
            found[item.right].append((item, replace(_pictures(explanation), examples=examples)))
            wanted[item.right] -= 1
        progress(1 - wanted.total() / (source.count + 1))
        if not wanted.total():
            break
    half = min(len(found[True]) - 1, len(found[False]))
    scarce = "wrong" if half == len(found[False]) else "right"
    if half < 1:
        raise PartwiseError(f"The model is {scarce} on too few test images for a study with half of them {scarce}.")
    if missing := source.count - 2 * half:
        skipped.append(f"{missing} of the {source.count} images: the model is {scarce} on too few test images.")
    return found[True][: half + 1] + found[False][:half]


def _item(candidate: Candidate, explanation: Explanation) -> Item:
    present = [concept for concept in explanation.concepts if concept.present]
    weights = {concept.name: round(concept.weight, DIGITS) for concept in present}
    shares = {concept.name: round(concept.share, DIGITS) for concept in present}
    margins = {concept.name: round(concept.margin, DIGITS) for concept in present}
    story = explanation.story
    return Item(0, candidate.name, story.label, weights, shares, margins=margins, rival=story.rival)


def _pictures(explanation: Explanation) -> Pictures:
    from partwise.charts.pictures import cutout  # brings torch, which managing a study does not need

    cutouts = {
        concept.name: _jpeg(cutout(explanation, index), CUTOUT_PIXELS)
        for index, concept in enumerate(explanation.concepts)
        if concept.present
    }
    return Pictures(_jpeg(explanation.photo, PHOTO_PIXELS), cutouts)


def _readable(examples: Sequence[Candidate]) -> Iterator[bytes]:
    for example in examples:
        try:
            yield _jpeg(example.load(), CUTOUT_PIXELS)
        except PartwiseError:
            continue  # any other photo of the class will do


def _jpeg(image: Image.Image, longest: int) -> bytes:
    small = image.copy()
    small.thumbnail((longest, longest))
    return encode(small)


def _unused(name: str, items: Sequence[Item]) -> str:
    """The export tells images apart by name alone, in any letter case."""
    name = "".join(letter if letter.isprintable() else " " for letter in name).strip() or "image"
    taken = {fold(item.name) for item in items}
    names = (f"{name} ({copy})" if copy > 1 else name for copy in range(1, len(items) + 2))
    return next(each for each in names if fold(each) not in taken)
