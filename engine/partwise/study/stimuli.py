"""Runs the model once over a study's images, so that the study never needs it again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from random import Random
from typing import TYPE_CHECKING

from PIL import Image

from partwise.disk.tables import fold
from partwise.errors import PartwiseError
from partwise.study.arms import ARMS, PHOTO_PIXELS, jpeg
from partwise.study.design import DIGITS, MAX_IMAGES, Design, FrozenStudy, Item, Kind, Pictures, Protocol

if TYPE_CHECKING:
    from partwise.data import Dataset
    from partwise.explain.explanation import Explanation
    from partwise.explain.model import Model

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


Explained = Iterator[tuple[Candidate, "Explanation"]]
Stimuli = list[tuple[Item, Pictures]]


def sample_of(dataset: Dataset, count: int, seed: int) -> Source:
    """dataset: in the split that the model was trained with, and with the model's own labels."""
    if count >= len(dataset.test):
        raise PartwiseError(
            f"The test split has {len(dataset.test)} photos, and the study needs {count} and one for practice."
        )

    def shuffled(split: str) -> list[Candidate]:
        samples = sorted(dataset.split(split), key=lambda sample: sample.name)
        Random(seed).shuffle(samples)
        return [Candidate(sample.name, sample.image, dataset.labels[sample.label]) for sample in samples]

    examples: dict[str, list[Candidate]] = {}
    for candidate in shuffled("train"):
        examples.setdefault(str(candidate.truth), []).append(candidate)
    return Source("a seeded sample of the test split", shuffled("test"), count, examples)


def own_photos(photos: Sequence[Candidate]) -> Source:
    if len(photos) < 2:
        raise PartwiseError("A study needs at least two photos, because the first is for practice.")
    return Source("the researcher's own photos", photos, len(photos) - 1)


def freeze(
    model: Model, source: Source, design: Design, progress: Callable[[float], object] = lambda share: None
) -> tuple[FrozenStudy, list[str]]:
    """The study, and a sentence on each way in which it falls short of what was asked."""
    if not 1 <= source.count <= MAX_IMAGES:
        raise PartwiseError(f"A study has from 1 to {MAX_IMAGES} photos, not {source.count}.")
    notes: list[str] = []
    judged, frozen = design.kind == Kind.USEFULNESS, []
    explained = _explained(model, source, notes)
    for candidate, explanation in _half_wrong(explained, source) if judged else islice(explained, source.count + 1):
        frozen.append((_item(candidate, explanation, judged), _pictures(model, explanation, design, source)))
        progress(len(frozen) / (source.count + 1))
    frozen = _balanced(frozen, design.seed, source.count, notes) if judged else frozen
    if len(frozen) < 2:
        raise PartwiseError(f"Fewer than two photos can be used. {' '.join(notes[:3])}")
    items: list[Item] = []
    for item, _ in frozen:
        items.append(replace(item, number=len(items), name=_unused(item.name, items)))
    design, lowered = design.fitted_to(len(items) - 1)
    protocol = Protocol(
        design=design,
        model=model.card.title,
        checkpoint_sha256=model.fingerprint,
        concepts=model.card.concepts,
        image_source=source.description,
    )
    return FrozenStudy(protocol, items, [pictures for _, pictures in frozen]), notes + lowered


def _explained(model: Model, source: Source, skipped: list[str]) -> Explained:
    for candidate in source.candidates:
        try:
            explanation = model.explain(candidate.load())
            if sum(concept.present for concept in explanation.concepts) < 2:
                raise PartwiseError("The model finds fewer than two parts in it, so there is nothing to compare.")
        except PartwiseError as error:
            skipped.append(f"Left out {candidate.name}: {error}")
            if len(skipped) > MAX_IMAGES:
                return
        else:
            yield candidate, explanation


def _half_wrong(explained: Explained, source: Source) -> Explained:
    """As many right verdicts as wrong ones, which are the model's own mistakes, and one more to practise on."""
    if any(candidate.truth is None for candidate in source.candidates):
        raise PartwiseError("A study of usefulness must know which verdicts are wrong, so it needs labelled photos.")
    if source.count % 2:
        raise PartwiseError("The number of photos must be even, since half of the verdicts are wrong.")
    wanted = {True: source.count // 2 + 1, False: source.count // 2}
    for candidate, explanation in explained:
        if wanted[right := explanation.label == candidate.truth]:
            wanted[right] -= 1
            yield candidate, explanation
        if not any(wanted.values()):
            break


def _balanced(found: Stimuli, seed: int, count: int, notes: list[str]) -> Stimuli:
    """After the practice, in a random order, so that a photo's number tells nothing."""
    right, wrong = ([each for each in found if each[0].right == sort] for sort in (True, False))
    half = min(len(right) - 1, len(wrong))
    cause = f"The model is {'wrong' if half == len(wrong) else 'right'} on too few test photos"
    if half < 1:
        raise PartwiseError(f"{cause} for a study with as many wrong verdicts as right ones.")
    if 2 * half < count:
        notes.append(f"{cause}, so the study has {2 * half} photos, not {count}.")
    return [right[0], *Random(seed).sample(right[1 : half + 1] + wrong[:half], 2 * half)]


def _item(candidate: Candidate, explanation: Explanation, judged: bool) -> Item:
    present, story = [concept for concept in explanation.concepts if concept.present], explanation.story
    if any(concept.weight is None for concept in present):
        raise PartwiseError("A study needs a model that Partwise trained. A wrapped one gives its parts no weights.")
    weights, shares, margins = (
        {concept.name: round(getattr(concept, figure), DIGITS) for concept in present}
        for figure in ("weight", "share", "margin")
    )
    item = Item(0, candidate.name, story.label, weights, shares, margins=margins, rival=story.rival)
    guesses = {concept.name: concept.guess for concept in present}
    return replace(item, guesses=guesses, truth=candidate.truth) if judged else item


def _pictures(model: Model, explanation: Explanation, design: Design, source: Source) -> Pictures:
    from partwise.charts.pictures import cutout  # brings torch, which managing a study does not need

    cutouts = {
        concept.name: jpeg(cutout(explanation.evidence, index), CUTOUT_PIXELS)
        for index, concept in enumerate(explanation.concepts)
        if concept.present
    }
    examples = source.examples.get(explanation.story.label, ()) if design.arms else ()
    panels = {name: ARMS[name].freeze(model, explanation) for name in design.arms or ()}
    return Pictures(jpeg(explanation.photo, PHOTO_PIXELS), cutouts, list(islice(_readable(examples), EXAMPLES)), panels)


def _readable(examples: Sequence[Candidate]) -> Iterator[bytes]:
    for example in examples:
        with suppress(PartwiseError):  # any other photo of the class will do
            yield jpeg(example.load(), CUTOUT_PIXELS)


def _unused(name: str, items: Sequence[Item]) -> str:
    """The export tells images apart by name alone, in any letter case."""
    name = "".join(letter if letter.isprintable() else " " for letter in name).strip() or "image"
    taken = {fold(item.name) for item in items}
    names = (f"{name} ({copy})" if copy > 1 else name for copy in range(1, len(items) + 2))
    return next(each for each in names if fold(each) not in taken)
