"""What a study has gathered, for the researcher."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from partwise.study.design import Item
from partwise.study.plan import Role, Task
from partwise.study.responses import Judgement, RecordedJudgement, RecordedResponse, Response
from partwise.study.storage.database import Database
from partwise.study.storage.schema import participants, steps
from partwise.study.storage.studies import Study, read_items


@dataclass(frozen=True)
class Participant:
    id: int
    pseudonym: str
    progress: float
    seconds: float
    withdrawn: bool
    failed_checks: int
    decision: bool | None  # whether the researcher excluded them, if they have said
    prolific: dict[str, str]

    @property
    def completed(self) -> bool:
        return self.progress == 1

    @property
    def excluded(self) -> bool:
        return self.failed_checks > 0 if self.decision is None else self.decision

    @property
    def decided_by(self) -> str:
        return "checks" if self.decision is None else "researcher"


@dataclass(frozen=True)
class Records:
    """A whole study at one moment."""

    items: list[Item]
    participants: list[Participant]
    responses: list[RecordedResponse]
    judgements: list[RecordedJudgement]


def counts(people: Sequence[Participant]) -> dict[str, int]:
    return {
        "started": len(people),
        "completed": sum(person.completed for person in people),
        "withdrawn": sum(person.withdrawn for person in people),
        "excluded": sum(person.excluded for person in people),
    }


def people(database: Database, study: Study) -> list[Participant]:
    with database.read() as connection:
        return _people(connection, study)


def records(database: Database, study: Study) -> Records:
    with database.read() as connection:
        items, everyone = read_items(connection, study), _people(connection, study)
        trials = connection.execute(_answered(study, Role.TRIAL)).all()
    by_id = {person.id: person for person in everyone}
    ratings = {(row.participant_id, row.item): row for row in trials if row.task == Task.RATE}
    responses = [
        _recorded(by_id[row.participant_id], items[row.item], row, ratings.get((row.participant_id, row.item)))
        for row in trials
        if row.task == Task.RANK
    ]
    judgements = [_judged(by_id[row.participant_id], items[row.item], row) for row in trials if row.task == Task.JUDGE]
    return Records(items, everyone, responses, judgements)


def set_excluded(database: Database, person: Participant, excluded: bool) -> None:
    """Overrules the attention checks, either way. No answer is deleted."""
    with database.write() as connection:
        present = (participants.c.id == person.id) & ~participants.c.withdrawn
        connection.execute(participants.update().where(present).values(excluded=excluded))


def _answered(study: Study, role: Role) -> sa.Select[Any]:
    return (
        steps.select()
        .join(participants)
        .where(participants.c.study_id == study.id, steps.c.role == role, steps.c.seconds.is_not(None))
        .order_by(participants.c.arrival, steps.c.position)
    )


def _people(connection: sa.Connection, study: Study) -> list[Participant]:
    checks = connection.execute(_answered(study, Role.CHECK))
    failures = Counter(row.participant_id for row in checks if row.answer != row.expected)
    seconds = sa.select(sa.func.sum(steps.c.seconds)).where(steps.c.participant_id == participants.c.id)
    query = sa.select(participants, seconds.scalar_subquery().label("seconds"))
    return [
        Participant(
            row.id,
            f"P{row.arrival:03}",
            row.position / row.length,
            round(row.seconds or 0.0, 3),  # whatever the order of the sum
            row.withdrawn,
            failures[row.id],
            row.excluded,
            row.prolific or {},
        )
        for row in connection.execute(query.where(participants.c.study_id == study.id).order_by("arrival"))
    ]


def _recorded(person: Participant, item: Item, ranking: sa.Row[Any], rating: sa.Row[Any] | None) -> RecordedResponse:
    response = Response(
        person.pseudonym,
        item.name,
        concepts=tuple(ranking.answer),
        weights=tuple(item.weights[concept] for concept in ranking.answer),
        rating=rating.answer if rating else None,
        shuffled=rating.shuffled if rating else False,
        excluded=person.excluded,
        shares=tuple(item.shares[concept] for concept in ranking.answer) if item.shares else (),
        margins=tuple(item.margins[concept] for concept in ranking.answer) if item.margins else (),
    )
    return RecordedResponse(
        response,
        item.label,
        item.rival,
        shown_order=ranking.concepts,
        shown_weights=dict(zip(rating.concepts, rating.weights, strict=True)) if rating else {},
        rank_position=ranking.position,
        rank_seconds=ranking.seconds,
        rate_seconds=rating.seconds if rating else None,
        completed=person.completed,
    )


def _judged(person: Participant, item: Item, step: sa.Row[Any]) -> RecordedJudgement:
    judgement = Judgement(person.pseudonym, item.name, item.right, bool(step.concepts), step.answer, person.excluded)
    return RecordedJudgement(judgement, item.label, item.truth, step.position, step.seconds, person.completed)
