"""A whole study database, of either kind and of any release, as one SQLite file."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from partwise.disk.files import on_os_error
from partwise.study.storage import schema
from partwise.study.storage.location import StorageError

BATCH = 200  # rows, which may be pictures


def snapshot(source: sa.Connection) -> bytes:
    """In the source's own schema, with the password but with nobody signed in."""
    tables = _tables(source)
    with scratch_file() as path:
        with _opened(path) as target:
            tables.create_all(target)
            for table in tables.sorted_tables:
                if table.name != schema.sign_ins.name:
                    copy_rows(source, table.select(), target, table)
        return path.read_bytes()


def forget(file: Path, people: Sequence[tuple[str, int]]) -> None:
    """Withdraws these people, each given by their study's token and their arrival, in a snapshot too."""
    with _opened(file) as connection:
        connection.exec_driver_sql("PRAGMA secure_delete = ON")
        tables = _tables(connection).tables
        studies, participants, steps = tables["studies"], tables["participants"], tables["steps"]
        erased = {name: value for name, value in schema.WITHDRAWN.items() if name in participants.c}
        for token, arrival in people:
            theirs = (studies.c.token == token) & (participants.c.arrival == arrival)
            person = connection.scalar(sa.select(participants.c.id).join(studies).where(theirs))
            connection.execute(steps.delete().where(steps.c.participant_id == person))
            connection.execute(
                participants.update().where(participants.c.id == person).values(token=f"withdrawn-{person}", **erased)
            )
        connection.connection.commit()
        connection.exec_driver_sql("VACUUM")


def write_private(file: Path, contents: bytes) -> None:
    """For its owner's eyes only, and never in place of another file, which might be the database itself."""
    with on_os_error(f"Cannot write {file}", StorageError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(file, "xb", opener=partial(os.open, mode=0o600)) as stream:
            try:
                stream.write(contents)
                stream.flush()
                os.fsync(stream.fileno())
            except OSError:
                file.unlink()
                raise


def copy_rows(
    source: sa.Connection, query: sa.Select[Any], target: sa.Connection, table: sa.Table, **changes: object
) -> None:
    for rows in source.execute(query.execution_options(yield_per=BATCH)).partitions():
        target.execute(table.insert(), [row._asdict() | changes for row in rows])


@contextmanager
def scratch_file() -> Iterator[Path]:
    problem = f"Cannot work in {tempfile.gettempdir()}"
    with on_os_error(problem, StorageError), tempfile.TemporaryDirectory(prefix="partwise-") as folder:
        yield Path(folder) / "studies.sqlite"


def _tables(connection: sa.Connection) -> sa.MetaData:
    """Those of our tables and columns that this database has, with types and defaults that suit SQLite too."""

    def portable(_: object, table: sa.Table, column: dict[str, Any]) -> None:
        ours = schema.metadata.tables[table.name].c.get(column["name"])
        if ours is not None:
            column.update(type=ours.type, default=column["default"] if ours.server_default else None)

    tables = sa.MetaData()
    sa.event.listen(tables, "column_reflect", portable)
    tables.reflect(connection, only=lambda name, _: name in schema.metadata.tables)
    return tables


@contextmanager
def _opened(file: Path) -> Iterator[sa.Connection]:
    with sa.create_engine(sa.URL.create("sqlite", database=str(file)), poolclass=sa.NullPool).begin() as connection:
        yield connection
