"""The unit of every statistic: what one person said about one image."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, TypeVar

from partwise.errors import PartwiseError
from partwise.study.design import PARTS, UNEXPLAINED

JUDGEMENTS = {
    1: "Fairly sure it is wrong",
    2: "Somewhat sure it is wrong",
    3: "Somewhat sure it is right",
    4: "Fairly sure it is right",
}
"""Four points, as in HIVE's agreement task, so that nobody can sit on the fence."""

Row = dict[str, Any]
"""A line of answers.csv by column, whether it comes from the database or from the file."""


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
class Judgement:
    """In a study of usefulness."""

    participant: str
    image: str
    right: bool  # whether the verdict was
    arm: str
    answer: int  # one of JUDGEMENTS
    excluded: bool = False


@dataclass(frozen=True)
class Counts:
    participants: int
    excluded: int
    images: int
    responses: int


Said = TypeVar("Said", Response, Judgement)
Answers = list[Response] | list[Judgement]


def answers_in(rows: Sequence[Row]) -> Answers:
    if rows and "judgement" in rows[0]:
        return [_judgement(row) for row in rows]
    return [_response(sorted(group, key=itemgetter("rank"))) for group in by_person_and_image(rows)]


def by_person_and_image(rows: Sequence[Row]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["participant"], row["image"]].append(row)
    return list(groups.values())


def included(answers: Sequence[Said]) -> tuple[list[Said], Counts]:
    """The answers that count, in an order that does not depend on the one given."""
    kept = sorted((each for each in answers if not each.excluded), key=lambda each: (each.participant, each.image))
    if not kept:
        raise PartwiseError("Every participant is excluded." if answers else "There are no answers yet.")
    people, left_out = ({each.participant for each in answers if each.excluded == flag} for flag in (False, True))
    return kept, Counts(len(people), len(left_out), len({each.image for each in kept}), len(kept))


def _judgement(row: Row) -> Judgement:
    arm = row.get("arm") or (PARTS if row["explained"] else UNEXPLAINED)
    return Judgement(row["participant"], row["image"], row["verdict_right"], arm, row["judgement"], row["excluded"])


def _response(ranked: Sequence[Row]) -> Response:
    concepts, weights, shares, margins = (
        tuple(row[column] for row in ranked if column in row)
        for column in ("concept", "model_weight", "model_share", "model_margin")
    )
    person, image, rating, excluded = itemgetter("participant", "image", "rating", "excluded")(ranked[0])
    shuffled = ranked[0]["condition"] == "shuffled"
    return Response(person, image, concepts, weights, rating, shuffled, excluded, shares, margins)
