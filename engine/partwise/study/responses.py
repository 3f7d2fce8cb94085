"""The unit of every statistic: what one person said about one image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from partwise.errors import PartwiseError

JUDGEMENTS = {
    1: "Fairly sure it is wrong",
    2: "Somewhat sure it is wrong",
    3: "Somewhat sure it is right",
    4: "Fairly sure it is right",
}
"""Four points, as in HIVE's agreement task, so that nobody can sit on the fence."""


@dataclass(frozen=True)
class Response:
    """In a study of agreement."""

    participant: str
    image: str
    concepts: tuple[str, ...]  # as the person ranked them, the most important first
    weights: tuple[float, ...]  # the gate's, one for each concept
    rating: float | None = None  # None until the person has rated this image
    shuffled: bool = False  # whether the rated explanation was the blind control
    excluded: bool = False
    shares: tuple[float, ...] = ()  # of the evidence, one for each concept, if the study froze them
    margins: tuple[float, ...] = ()  # against the runner-up, likewise


@dataclass(frozen=True)
class RecordedResponse:
    """A response, and what the export says about it besides."""

    response: Response
    label: str
    rival: str | None
    shown_order: list[str]  # while ranking
    shown_weights: dict[str, float]  # while rating
    rank_position: int  # among the person's screens
    rank_seconds: float
    rate_seconds: float | None
    completed: bool


@dataclass(frozen=True)
class Judgement:
    """In a study of usefulness."""

    participant: str
    image: str
    right: bool  # whether the verdict was
    explained: bool
    answer: int  # one of JUDGEMENTS
    excluded: bool = False

    @property
    def accepted(self) -> bool:
        return self.answer >= 3


@dataclass(frozen=True)
class RecordedJudgement:
    judgement: Judgement
    label: str
    truth: str | None
    position: int  # among the person's screens
    seconds: float
    completed: bool


Said = TypeVar("Said", Response, Judgement)


def included(answers: Sequence[Said]) -> list[Said]:
    """The answers that count, in an order that does not depend on the one given."""
    kept = sorted((each for each in answers if not each.excluded), key=lambda each: (each.participant, each.image))
    if not kept:
        raise PartwiseError("Every participant is excluded." if answers else "There are no answers yet.")
    return kept
