"""Saving, finding, changing and deleting studies."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from partwise.errors import PartwiseError
from partwise.study.design import CHANGEABLE, DEFAULT_ARMS, PRACTICE, FrozenStudy, Item, Panel, Pictures, Protocol
from partwise.study.storage import schema
from partwise.study.storage.database import Database, StorageError, inserted
from partwise.study.storage.password import stored_hash
from partwise.study.storage.schema import studies
from partwise.study.storage.tokens import is_token, new_token

PHOTO = ""  # in place of a concept's name


class Status(StrEnum):
    DRAFT = "draft"
    OPEN = "open"
    CLOSED = "closed"


@dataclass(frozen=True)
class Study:
    id: int
    token: str  # the secret in the participants' link
    status: Status
    protocol: Protocol
    created_at: float


def save(database: Database, frozen: FrozenStudy) -> Study:
    """As a draft, which nobody can take part in yet."""
    with database.write() as connection:
        study = _new_draft(connection, frozen.protocol)
        for item, pictures in zip(frozen.items, frozen.pictures, strict=True):
            connection.execute(schema.items.insert().values(study_id=study.id, **asdict(item)))
            _put(connection, schema.pictures, study, item.number, {PHOTO: pictures.photo, **pictures.cutouts})
            _put(connection, schema.examples, study, item.number, dict(enumerate(pictures.examples)))
            _put(connection, schema.panels, study, item.number, pictures.panels)
    return study


def _put(connection: sa.Connection, table: sa.Table, study: Study, item: int, values: Mapping[Any, object]) -> None:
    if values:
        connection.execute(table.insert().values([(study.id, item, *entry) for entry in values.items()]))


def copy(database: Database, study: Study) -> Study:
    """A draft with the same images and wording, a link of its own, and no participants."""
    with database.write() as connection:
        draft = _new_draft(connection, locked(connection, study).protocol)
        for table in schema.FROZEN:
            columns = [sa.literal(draft.id) if column is table.c.study_id else column for column in table.c]
            rows = sa.select(*columns).where(table.c.study_id == study.id)
            connection.execute(table.insert().from_select(table.c.keys(), rows))
    return draft


def edit(database: Database, study: Study, panels: Mapping[str, Sequence[Panel]] = {}, **choices: Any) -> Study:
    """Changes a draft's design. Once a study has opened, only what is `CHANGEABLE` can change.

    panels: by arm, a new one for each item.
    """
    with database.write() as connection:
        study = locked(connection, study)
        items = read_items(connection, study)
        old = study.protocol.design
        new = old.changed(**choices)
        if study.status != Status.DRAFT and (panels or new != old.changed(**new.model_dump(include={*CHANGEABLE}))):
            raise PartwiseError("This study has been opened, so it cannot change. Copy it, and edit the copy.")
        if study.status == Status.DRAFT and (too_high := new.fitted_to(len(items) - 1)[1]):
            raise PartwiseError(" ".join(too_high))
        if (new.kind, new.seed) != (old.kind, old.seed):
            raise PartwiseError("The kind and the seed chose this study's photos. Make a new study to change them.")
        if new.shown not in items[PRACTICE].bars:
            raise PartwiseError(f"This study froze no {new.shown}s. Make a new study to show them.")
        own = schema.panels.c.study_id == study.id
        for arm, contents in panels.items():
            connection.execute(schema.panels.delete().where(own, schema.panels.c.arm == arm))
            for item, content in enumerate(contents):
                _put(connection, schema.panels, study, item, {arm: content})
        frozen = {*DEFAULT_ARMS, *connection.scalars(sa.select(schema.panels.c.arm).where(own))}
        if missing := sorted({*(new.arms or ())} - frozen):
            raise PartwiseError(f"This study did not freeze the arm “{missing[0]}”. Make a new study to have it.")
        protocol = study.protocol.model_copy(update={"design": new})
        connection.execute(
            studies.update().where(studies.c.id == study.id).values(protocol=protocol.model_dump(mode="json"))
        )
    return replace(study, protocol=protocol)


def delete(database: Database, study: Study) -> None:
    """With all its answers."""
    with database.erase(studies.c.token == study.token) as connection:
        if locked(connection, study).status == Status.OPEN:
            raise PartwiseError("Close the study before you delete it.")
        people = sa.select(schema.participants.c.id).where(schema.participants.c.study_id == study.id)
        connection.execute(schema.steps.delete().where(schema.steps.c.participant_id.in_(people)))
        for table in (schema.participants, *schema.FROZEN):
            connection.execute(table.delete().where(table.c.study_id == study.id))
        connection.execute(studies.delete().where(studies.c.id == study.id))


def locked(connection: sa.Connection, study: Study) -> Study:
    """The study as it is now, which nobody else can change until this transaction ends.

    It is found by its token, because the number of a deleted study may be given out again.
    """
    row = connection.execute(studies.select().where(studies.c.token == study.token).with_for_update()).first()
    if row is None:
        raise PartwiseError("This study has been deleted.")
    return _study(row)


def _new_draft(connection: sa.Connection, protocol: Protocol) -> Study:
    values = {"status": Status.DRAFT, "protocol": protocol.model_dump(mode="json"), "arrivals": 0}
    return _study(inserted(connection, studies, token=new_token(), created_at=time.time(), **values))


def every(database: Database) -> list[Study]:
    """Newest first."""
    with database.read() as connection:
        return [_study(row) for row in connection.execute(studies.select().order_by(studies.c.id.desc()))]


def by_token(database: Database, token: str) -> Study | None:
    if not is_token(token):
        return None
    with database.read() as connection:
        row = connection.execute(studies.select().where(studies.c.token == token)).first()
    return _study(row) if row else None


def set_status(database: Database, study: Study, status: Status) -> None:
    if status == Status.OPEN and stored_hash(database) is None:
        raise PartwiseError("Set the researcher's password before you open a study.")
    with database.write() as connection:
        connection.execute(studies.update().where(studies.c.token == study.token).values(status=status))


def items(database: Database, study: Study) -> list[Item]:
    with database.read() as connection:
        return read_items(connection, study)


def read_items(connection: sa.Connection, study: Study) -> list[Item]:
    query = schema.items.select().where(schema.items.c.study_id == study.id).order_by(schema.items.c.number)
    return [_item(row) for row in connection.execute(query)]


def stimulus(database: Database, study: Study, number: int) -> tuple[Item, Pictures]:
    def rows(table: sa.Table) -> Sequence[sa.Row[Any]]:
        this_item = sa.and_(table.c.study_id == study.id, table.c.get("item", schema.items.c.number) == number)
        return connection.execute(table.select().where(this_item).order_by(*table.primary_key)).all()

    with database.read() as connection:
        (item,), pictures, examples, panels = map(rows, schema.FROZEN)
    jpegs, by_arm = {row.concept: row.jpeg for row in pictures}, {row.arm: row.content for row in panels}
    return _item(item), Pictures(jpegs.pop(PHOTO), jpegs, [row.jpeg for row in examples], by_arm)


def _item(row: sa.Row[Any]) -> Item:
    return Item(**{name: value for name, value in row._asdict().items() if name != "study_id"})


def _study(row: sa.Row[Any]) -> Study:
    try:
        protocol = Protocol.model_validate(row.protocol)
    except ValidationError:
        raise StorageError(f"Study {row.id} was made by a newer Partwise. Upgrade to use it.") from None
    return Study(row.id, row.token, Status(row.status), protocol, row.created_at)
