"""All that a participant can do: enrol, answer, come back, hand over, and withdraw."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from partwise.errors import PartwiseError
from partwise.study.plan import Load, Role, Step, Task, make_plan
from partwise.study.storage.database import Database, inserted
from partwise.study.storage.schema import WITHDRAWN, participants, steps, studies
from partwise.study.storage.studies import Status, Study, locked, read_items
from partwise.study.storage.tokens import digest, is_token, new_code, typed_code

PROLIFIC_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
ABANDONED_SECONDS = 3600
LONGEST_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Visit:
    """Where one participant stands."""

    token: str  # the secret that lets them resume
    position: int
    length: int
    withdrawn: bool
    handed_over: bool
    step: Step | None  # None once they have finished, withdrawn or handed over
    withdrawal_code: str | None
    from_prolific: bool


def prolific_ids(parameters: Mapping[str, str]) -> dict[str, str]:
    """From a link's query. A placeholder that Prolific did not fill in would make everyone one person."""
    values = {name: parameters.get(name, "").strip() for name in PROLIFIC_PARAMETERS}
    ids = {name: text[:200] for name, text in values.items() if text and text.isprintable() and "{{" not in text}
    return ids if "PROLIFIC_PID" in ids else {}


def find(database: Database, study: Study, token: str, prolific: Mapping[str, str]) -> Visit | None:
    with database.read() as connection:
        return _find(connection, study, token, prolific)


def find_by_code(database: Database, study: Study, typed: str) -> Visit | None:
    with database.read() as connection:
        return _first(connection, study, participants.c.withdrawal_code == typed_code(typed))


def enrol(database: Database, study: Study, token: str, prolific: Mapping[str, str]) -> Visit:
    """The same token or Prolific ID enrols once, however often it is sent."""
    with database.write() as connection:
        # Locking the study's row makes people arrive one at a time, on any number of servers.
        study = locked(connection, study)
        if visit := _find(connection, study, token, prolific):
            return visit
        _require_open(study.status)
        this_study = studies.c.id == study.id
        arrival = connection.execute(sa.select(studies.c.arrivals + 1).where(this_study)).scalar_one()
        connection.execute(studies.update().where(this_study).values(arrivals=arrival))
        plan = make_plan(study.protocol.design, read_items(connection, study), arrival, _load(connection, study))
        person = inserted(
            connection,
            participants,
            study_id=study.id,
            arrival=arrival,
            token=token,
            position=0,
            length=len(plan),
            withdrawn=False,
            prolific=dict(prolific) or None,
            prolific_digest=_digest(study, prolific) if prolific else None,
            active_at=time.time(),
            withdrawal_code=new_code(),
        )
        rows = [{"participant_id": person.id, "position": index, **asdict(step)} for index, step in enumerate(plan)]
        connection.execute(steps.insert(), rows)
        return _visit(connection, person)


def answer(database: Database, visit: Visit, position: object, value: object, seconds: object) -> bool:
    """Commits an answer to the participant's current step. An answer to any other step changes nothing.

    That makes a double click, a second tab and a repeat after a lost connection all harmless.
    Returns whether this answer was stored.
    """
    this_person = participants.c.token == visit.token
    with database.write() as connection:
        person = connection.execute(participants.select().where(this_person).with_for_update()).first()
        if person is None or (step := _current_step(connection, person)) is None or position != person.position:
            return False
        _require_open(connection.scalar(sa.select(studies.c.status).where(studies.c.id == person.study_id)))
        step.validate(value)
        connection.execute(steps.update().where(_is_current(person)).values(answer=value, seconds=_time(seconds)))
        connection.execute(
            participants.update().where(this_person).values(position=person.position + 1, active_at=time.time())
        )
    return True


def hand_over(database: Database, visit: Visit) -> None:
    """Keeps the answers, and ends the session for good: no address in the browser's history leads into it again."""
    with database.write() as connection:
        this_person = (participants.c.token == visit.token) & ~participants.c.handed_over
        token = visit.token if visit.withdrawn else digest(visit.token)
        connection.execute(participants.update().where(this_person).values(handed_over=True, token=token, active_at=0))


def withdraw(database: Database, visit: Visit) -> None:
    """Deletes the answers, the Prolific IDs, the link and the code. What stays is that somebody withdrew."""
    this_person = (participants.c.withdrawal_code == visit.withdrawal_code) & ~participants.c.withdrawn
    with database.erase(this_person) as connection:
        person = connection.execute(participants.select().where(this_person).with_for_update()).first()
        if person is None:
            return
        token = person.token if person.handed_over else digest(person.token)
        connection.execute(participants.update().where(participants.c.id == person.id).values(token=token, **WITHDRAWN))
        connection.execute(steps.delete().where(steps.c.participant_id == person.id))


def _require_open(status: str | None) -> None:
    if status != Status.OPEN:
        raise PartwiseError("This study is not open.")


def _time(seconds: object) -> float:
    if not isinstance(seconds, int | float) or not seconds >= 0:
        raise PartwiseError("That answer came without its time. Please reload the page.")
    return round(min(seconds, LONGEST_SECONDS), 3)


def _digest(study: Study, prolific: Mapping[str, str]) -> str:
    return digest(f"{study.token}/{prolific['PROLIFIC_PID']}")


def _find(connection: sa.Connection, study: Study, token: str, prolific: Mapping[str, str]) -> Visit | None:
    if prolific:
        return _first(connection, study, participants.c.prolific_digest == _digest(study, prolific))
    return _first(connection, study, participants.c.token.in_((token, digest(token)))) if is_token(token) else None


def _first(connection: sa.Connection, study: Study, known: sa.ColumnElement[bool]) -> Visit | None:
    person = connection.execute(participants.select().where(participants.c.study_id == study.id, known)).first()
    return _visit(connection, person) if person else None


def _visit(connection: sa.Connection, person: sa.Row[Any]) -> Visit:
    return Visit(
        person.token,
        person.position,
        person.length,
        person.withdrawn,
        person.handed_over,
        _current_step(connection, person),
        person.withdrawal_code,
        from_prolific=person.prolific_digest is not None,
    )


def _is_current(person: sa.Row[Any]) -> sa.ColumnElement[bool]:
    return (steps.c.participant_id == person.id) & (steps.c.position == person.position)


def _current_step(connection: sa.Connection, person: sa.Row[Any]) -> Step | None:
    row = connection.execute(steps.select().where(_is_current(person))).first()
    if row is None or person.handed_over:
        return None
    task, role = Task(row.task), Role(row.role)
    return Step(task, role, row.item, row.concepts, row.weights, row.shuffled, row.expected, row.arm)


def _load(connection: sa.Connection, study: Study) -> Load:
    """Rankings or judgements, given or still expected. Images of people who left go back in the pool."""
    expected = participants.c.active_at > time.time() - ABANDONED_SECONDS
    query = (
        sa.select(steps.c.item, steps.c.arm, sa.func.count())
        .join(participants)
        .where(participants.c.study_id == study.id, steps.c.task != Task.RATE, steps.c.role == Role.TRIAL)
        .where(steps.c.seconds.is_not(None) | expected)
        .group_by(steps.c.item, steps.c.arm)
    )
    return {(item, arm): count for item, arm, count in connection.execute(query)}
