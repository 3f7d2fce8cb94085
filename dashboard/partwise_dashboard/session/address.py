"""Types for the view's fields: how each is written in an address, and checked against the model when it is read.

They are pydantic types, and their context is the model's `Vocabulary`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator

from partwise.checkpoint.card import Card, read_card
from partwise.checkpoint.names import named_card
from partwise.hierarchy.tree import Tree

Address = dict[str, list[str]]
Shares = tuple[float, float, float, float]  # left, top, right and bottom, of the photo
Strokes = tuple[tuple[int, int], ...]  # repainted patches in order, each with its new concept or -1

MAX_PATCHES = 10_000
PAINTS = "xabcdefgh"  # erased, and then each concept


@dataclass(frozen=True)
class Vocabulary:
    """Addresses call a concept what training called it, so that renaming it breaks no link."""

    folder: Path

    @cached_property
    def card(self) -> Card:
        return read_card(self.folder)

    def read_concept(self, name: str) -> int:
        trained = self.card.concepts
        return trained.index(name) if name in trained else named_card(self.folder).concepts.index(name)

    def read_class(self, name: str) -> int:
        return self.card.classes.index(name)

    def read_node(self, text: str) -> int:
        """With its checksum, a link that was made for another tree opens no wrong node."""
        number, _, checksum = text.partition("-")
        node = range(2 * len(self.card.merges) + 1).index(int(number))
        if checksum and text != self.write_node(node):
            raise ValueError("a node of another tree")
        return node

    def write_node(self, node: int) -> str:
        return f"{node}-{Tree(self.card.merges).checksum(node, self.card.classes)}"

    def read_strokes(self, text: str) -> Strokes:
        paints = PAINTS[: len(self.card.concepts) + 1]
        strokes: dict[int, int] = {}
        for stroke in text.split("_", len(paints)):
            strokes |= dict.fromkeys(_read_runs(stroke[1:], MAX_PATCHES), list(paints).index(stroke[:1]) - 1)
        return tuple(sorted(strokes.items()))


class Subject(NamedTuple):
    """A photo's key, and which of its faces."""

    photo: str
    face: int = 0


class Correction(NamedTuple):
    """What a visitor changed by hand in one subject."""

    box: Shares | None = None
    paint: Strokes = ()


def _read_runs(text: str, count: int) -> frozenset[int]:
    runs = [[range(count).index(int(end)) for end in run.split("-")] for run in text.split(".") if run]
    return frozenset(number for run in runs for number in range(run[0], run[-1] + 1))


def _write_runs(numbers: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    members = ([number for _, number in run] for _, run in runs)
    return ".".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in members)


def rounded_box(edges: Iterable[float | str]) -> Shares:
    left, top, right, bottom = (round(float(edge), 4) for edge in edges)
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise ValueError("not a box")
    return left, top, right, bottom


def _write_box(box: Shares) -> str:
    """As in 0.1,0.2,0.6,0.9."""
    return ",".join(f"{edge:g}" for edge in box)


def _write_strokes(strokes: Strokes) -> str:
    concepts = sorted({concept for _, concept in strokes})
    return "_".join(PAINTS[own + 1] + _write_runs(patch for patch, k in strokes if k == own) for own in concepts)


def _read_subject(text: str) -> Subject:
    photo, _, face = text.partition("~")
    return Subject(photo, range(1, 10_000).index(int(face or 1)))


def _write_subject(subject: Subject) -> str:
    return f"{subject.photo}~{subject.face + 1}" if subject.face else subject.photo


def _read(read: Callable[[Vocabulary, str], object]) -> PlainValidator:
    return PlainValidator(lambda text, info: read(info.context, text))


def _write(write: Callable[[Vocabulary, int], str]) -> PlainSerializer:
    return PlainSerializer(lambda number, info: write(info.context, number))


Concept = Annotated[int, _read(Vocabulary.read_concept), _write(lambda words, k: words.card.concepts[k])]
Class = Annotated[int, _read(Vocabulary.read_class), _write(lambda words, label: words.card.classes[label])]
Node = Annotated[int, _read(Vocabulary.read_node), _write(Vocabulary.write_node)]  # 312-9f3a
Pick = Annotated[Subject, PlainValidator(_read_subject), PlainSerializer(_write_subject)]  # two-portraits~2
Frame = Annotated[Shares, PlainValidator(lambda text: rounded_box(text.split(","))), PlainSerializer(_write_box)]
Paint = Annotated[Strokes, _read(Vocabulary.read_strokes), PlainSerializer(_write_strokes)]  # x7_a30-34.52
Ordinal = Annotated[int, Field(ge=1), AfterValidator(lambda n: n - 1), PlainSerializer(lambda n: n + 1)]  # 0 is "1"
