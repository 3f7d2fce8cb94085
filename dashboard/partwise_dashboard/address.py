"""Types for the view's fields: how each is written in an address, and checked against the model when it is read.

They are pydantic types, and their context is the model's `Vocabulary`.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

from partwise.checkpoint.card import Card, read_card
from partwise.checkpoint.names import named_card

Address = dict[str, list[str]]


@dataclass(frozen=True)
class Vocabulary:
    """Addresses call a concept what training called it, so that renaming it breaks no link."""

    folder: Path

    @cached_property
    def card(self) -> Card:
        return read_card(self.folder)

    def concept(self, name: str) -> int:
        trained = self.card.concepts
        return trained.index(name) if name in trained else named_card(self.folder).concepts.index(name)


class Subject(NamedTuple):
    """A photo's key, and which of its faces."""

    photo: str
    face: int = 0


def _vocabulary(info: ValidationInfo | SerializationInfo) -> Vocabulary:
    assert isinstance(info.context, Vocabulary)
    return info.context


def _read_concept(name: str, info: ValidationInfo) -> int:
    return _vocabulary(info).concept(name)


def _write_concept(concept: int, info: SerializationInfo) -> str:
    return _vocabulary(info).card.concepts[concept]


def _read_class(name: str, info: ValidationInfo) -> int:
    return _vocabulary(info).card.classes.index(name)


def _write_class(label: int, info: SerializationInfo) -> str:
    return _vocabulary(info).card.classes[label]


def _read_node(text: str, info: ValidationInfo) -> int:
    return range(2 * len(_vocabulary(info).card.merges) + 1).index(int(text))


def _read_nodes(text: str, info: ValidationInfo) -> frozenset[int]:
    runs = [[_read_node(end, info) for end in run.split("-")] for run in text.split(".") if run]
    return frozenset(node for run in runs for node in range(run[0], run[-1] + 1))


def _write_nodes(nodes: frozenset[int]) -> str:
    runs = groupby(enumerate(sorted(nodes)), lambda pair: pair[1] - pair[0])
    members = ([node for _, node in run] for _, run in runs)
    return ".".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in members)


def _read_subject(text: str) -> Subject:
    photo, _, face = text.partition("~")
    return Subject(photo, range(1, 10_000).index(int(face or 1)))


def _write_subject(subject: Subject) -> str:
    return f"{subject.photo}~{subject.face + 1}" if subject.face else subject.photo


Concept = Annotated[int, PlainValidator(_read_concept), PlainSerializer(_write_concept)]
Class = Annotated[int, PlainValidator(_read_class), PlainSerializer(_write_class)]
Node = Annotated[int, PlainValidator(_read_node), PlainSerializer(int)]
Nodes = Annotated[frozenset[int], PlainValidator(_read_nodes), PlainSerializer(_write_nodes)]  # 200-210.398
Pick = Annotated[Subject, PlainValidator(_read_subject), PlainSerializer(_write_subject)]  # two-portraits~2
Ordinal = Annotated[int, Field(ge=1), AfterValidator(lambda n: n - 1), PlainSerializer(lambda n: n + 1)]  # 0 is "1"
