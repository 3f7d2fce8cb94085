"""What a study has gathered, for the researcher."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from partwise.study.design import UNEXPLAINED, Design, Item
from partwise.study.plan import Role, Task, arm_of
from partwise.study.responses import Answers, Row, answers_in
from partwise.study.storage.database import Database
from partwise.study.storage.schema import participants, steps
from partwise.study.storage.studies import Study, read_items


@dataclass(frozen=True)
class Participant:
    id: int
    pseudonym: str
    arm: str | None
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


@dataclass(frozen=True)
class Records:
    """A whole study at one moment."""

    items: list[Item]
    participants: list[Participant]
    rows: list[Row]

    @property
    def answers(self) -> Answers:
        return answers_in(self.rows)

    @property
    def exclusions(self) -> list[Row]:
        """With those who failed a check, and count all the same."""
        return [
            {
                "participant": person.pseudonym,
                "failed_checks": person.failed_checks,
                "excluded": person.excluded,
                "decided_by": "checks" if person.decision is None else "researcher",
            }
            for person in self.participants
            if person.excluded or person.failed_checks
        ]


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
    design, rows = study.protocol.design, []
    for step in trials:
        person, item = by_id[step.participant_id], items[step.item]
        if step.task == Task.RANK:
            rows += list(_ranking_rows(design, person, item, step, ratings.get((person.id, step.item))))
        elif step.task == Task.JUDGE:
            rows.append(_judgement_row(design, person, item, step))
    return Records(items, everyone, rows)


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
            arm_of(study.protocol.design, row.arrival),
            row.position / row.length,
            round(row.seconds or 0.0, 3),  # whatever the order of the sum
            row.withdrawn,
            failures[row.id],
            row.excluded,
            row.prolific or {},
        )
        for row in connection.execute(query.where(participants.c.study_id == study.id).order_by("arrival"))
    ]


def _ranking_rows(
    design: Design, person: Participant, item: Item, ranking: sa.Row[Any], rating: sa.Row[Any] | None
) -> Iterator[Row]:
    for rank, concept in enumerate(ranking.answer, start=1):
        yield {
            "participant": person.pseudonym,
            "image": item.name,
            "concept": concept,
            "rank": rank,
            "model_weight": item.weights[concept],
            "rating": rating and rating.answer,
            "condition": rating and ("shuffled" if rating.shuffled else "real"),
            "excluded": person.excluded,
            "completed": person.completed,
            "label": item.label,
            "shown_position": ranking.concepts.index(concept) + 1,
            "shown_weight": rating and rating.weights[rating.concepts.index(concept)],
            "screen": ranking.position + 1,
            "rank_seconds": ranking.seconds,
            "rate_seconds": rating and rating.seconds,
            **({"model_share": item.shares[concept], "shown": design.shown} if item.shares else {}),
            **({"model_margin": item.margins[concept], "rival": item.rival} if item.margins else {}),
        }


def _judgement_row(design: Design, person: Participant, item: Item, step: sa.Row[Any]) -> Row:
    return {
        "participant": person.pseudonym,
        "image": item.name,
        "verdict_right": item.right,
        "explained": step.arm != UNEXPLAINED,
        "judgement": step.answer,
        "excluded": person.excluded,
        "completed": person.completed,
        "label": item.label,
        "truth": item.truth,
        "screen": step.position + 1,
        "seconds": step.seconds,
        **({"arm": step.arm} if design.arms else {}),
    }
