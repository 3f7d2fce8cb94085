"""Runs the model once over a study's images, so that the study never needs it again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import TYPE_CHECKING

from PIL import Image

from partwise.charts.pictures import cutout
from partwise.disk.cells import fold
from partwise.errors import PartwiseError
from partwise.images import Photo, encode, load_photo
from partwise.study.design import MAX_IMAGES, Design, FrozenStudy, Item, Pictures, Protocol

if TYPE_CHECKING:
    from partwise import Explanation, Model
    from partwise.data import Dataset

PHOTO_PIXELS = 560
CUTOUT_PIXELS = 280
WEIGHT_DIGITS = 6  # few enough for a spreadsheet to save unchanged


@dataclass(frozen=True)
class Source:
    """Images to try in order, until there are `count` and one for practice."""

    description: str
    candidates: Sequence[tuple[str, Callable[[], Image.Image]]]
    count: int


def sample_of(dataset: Dataset, count: int, seed: int) -> Source:
    samples = sorted(dataset.test, key=lambda sample: sample.name)
    if count >= len(samples):
        raise PartwiseError(
            f"The test split has {len(samples)} images, and the study needs {count} and one for practice."
        )
    Random(seed).shuffle(samples)
    return Source("a seeded sample of the test split", [(s.name, s.image) for s in samples], count)


def own_photos(photos: Sequence[tuple[str, Photo]]) -> Source:
    if len(photos) < 2:
        raise PartwiseError("A study needs at least two photos, because the first is for practice.")
    candidates = [(name, partial(load_photo, photo)) for name, photo in photos]
    return Source("the researcher's own photos", candidates, len(photos) - 1)


def freeze(
    model: Model, source: Source, design: Design, progress: Callable[[float], object] = lambda share: None
) -> tuple[FrozenStudy, list[str]]:
    """The study, and a sentence on each image that was left out."""
    if not 1 <= source.count <= MAX_IMAGES:
        raise PartwiseError(f"A study has from 1 to {MAX_IMAGES} images, not {source.count}.")
    items: list[Item] = []
    pictures: list[Pictures] = []
    skipped: list[str] = []
    for name, load in source.candidates:
        try:
            explanation = model.explain(load())
            weights = _weights(explanation)
        except PartwiseError as error:
            skipped.append(f"{name}: {error}")
        else:
            items.append(Item(len(items), _unused(name, items), explanation.label, weights))
            pictures.append(_pictures(explanation))
            progress(len(items) / (source.count + 1))
        if len(items) > source.count or len(skipped) > MAX_IMAGES:
            break
    if len(items) < 2:
        raise PartwiseError(f"Fewer than two images can be used. {' '.join(skipped[:3])}")
    protocol = Protocol(
        design=design.model_copy(update={"images_per_person": min(design.images_per_person, len(items) - 1)}),
        model=model.card.title,
        checkpoint_sha256=model.fingerprint,
        concepts=model.card.concepts,
        image_source=source.description,
    )
    return FrozenStudy(protocol, items, pictures), skipped


def _weights(explanation: Explanation) -> dict[str, float]:
    weights = {c.name: round(c.weight, WEIGHT_DIGITS) for c in explanation.concepts if c.present}
    if len(weights) < 2:
        raise PartwiseError("The model finds fewer than two concepts in it, so there is nothing to rank.")
    return weights


def _pictures(explanation: Explanation) -> Pictures:
    cutouts = {
        concept.name: _jpeg(cutout(explanation, index), CUTOUT_PIXELS)
        for index, concept in enumerate(explanation.concepts)
        if concept.present
    }
    return Pictures(_jpeg(explanation.photo, PHOTO_PIXELS), cutouts)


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
