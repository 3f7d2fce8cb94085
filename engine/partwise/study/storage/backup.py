"""Every study in one SQLite file, taken at one moment from either kind of database, and put back into either."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from partwise.errors import PartwiseError
from partwise.study.storage import schema, studies
from partwise.study.storage.database import Database, inserted
from partwise.study.storage.password import IS_PASSWORD
from partwise.study.storage.snapshots import copy_rows, scratch_file, snapshot
from partwise.study.storage.studies import Study


def default_name() -> str:
    return f"studies-{datetime.now():%Y-%m-%d-%H%M%S}.sqlite"


def back_up(database: Database) -> bytes:
    """The server may be running."""
    with database.read() as source:
        return snapshot(source)


def restore(database: Database, file: Path) -> tuple[list[Study], list[Study]]:
    """Adds the backup's studies that the database lacks. Returns them, and the ones that it already had.

    Those are left as they are, so a restore neither loses newer answers nor brings back withdrawn ones.
    """
    with _opened_copy(file) as backup:
        saved = {study.token: study for study in reversed(studies.every(backup))}
        with backup.read() as source, database.write() as target:
            present = set(target.scalars(sa.select(schema.studies.c.token)))
            if target.execute(schema.settings.select().where(IS_PASSWORD)).first() is None:
                copy_rows(source, schema.settings.select().where(IS_PASSWORD), target, schema.settings)
            for study in saved.values():
                if study.token not in present:
                    _add_study(source, study, target)
    now = [study for study in reversed(studies.every(database)) if study.token in saved]
    return [study for study in now if study.token not in present], [study for study in now if study.token in present]


def _add_study(source: sa.Connection, study: Study, target: sa.Connection) -> None:
    """Under the next free numbers, since its own may be taken. Links and pseudonyms do not depend on them."""
    row = source.execute(schema.studies.select().where(schema.studies.c.id == study.id)).one()
    study_id = inserted(target, schema.studies, **row._asdict()).id
    for table in schema.FROZEN:
        copy_rows(source, table.select().where(table.c.study_id == study.id), target, table, study_id=study_id)
    for person in source.execute(schema.participants.select().where(schema.participants.c.study_id == study.id)).all():
        person_id = inserted(target, schema.participants, **person._asdict() | {"study_id": study_id}).id
        steps = schema.steps.select().where(schema.steps.c.participant_id == person.id)
        copy_rows(source, steps, target, schema.steps, participant_id=person_id)


@contextmanager
def _opened_copy(file: Path) -> Iterator[Database]:
    """An older backup is upgraded on opening, which must not change the user's file."""
    if not file.is_file():
        raise PartwiseError(f"There is no file {file}.")
    with scratch_file() as path:
        try:
            with (
                closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as original,
                closing(sqlite3.connect(path)) as copy,
            ):
                original.execute("SELECT version_num FROM alembic_version, studies")
                original.backup(copy)
        except sqlite3.Error as error:
            raise PartwiseError(f"{file} cannot be read as a backup of studies: {error}.") from None
        with closing(Database(path)) as database:
            yield database
