"""Connections, transactions, and erasing without trace."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from partwise.disk.files import on_os_error
from partwise.disk.folders import user_folder
from partwise.study.storage import snapshots
from partwise.study.storage.location import URL_VARIABLE, StorageError, location
from partwise.study.storage.schema import REVISION, participants, revision, settings, studies, upgrade
from partwise.study.storage.tokens import new_token

UPGRADE_LOCK = 0x70617274  # any number that all servers agree on
KEPT_COPY = "studies-before-upgrade-{}.sqlite"
WAIT_SECONDS = 30
SCRUB_WAIT_SECONDS = 3  # for readers; participants wait as long
SCRUB_DUE = "scrub-due"

log = logging.getLogger(__name__)


class Database:
    def __init__(self, place: str | Path) -> None:
        self.engine = _engine(place)
        self._sqlite = self.engine.dialect.name == "sqlite"
        self._folder = Path(self.engine.url.database or "").parent if self._sqlite else user_folder()  # of kept copies
        # SQLite's writers poll for their turn with ever longer sleeps. A lock wakes the next one at once.
        self._turn: AbstractContextManager[Any] = threading.Lock() if self._sqlite else nullcontext()
        with self.read() as connection:
            current = revision(connection)
        if current != REVISION:
            self._upgrade()
        self.scrub()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Sees the database as it was at one moment."""
        with _explained(), self.engine.connect() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """Commits everything on leaving, or nothing."""
        with _explained(), self._turn, self.engine.begin() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def erase(self, whom: sa.ColumnElement[bool]) -> Iterator[sa.Connection]:
        """Like `write`, for deleting people. No trace stays in SQLite's files, or in a copy kept from an upgrade."""
        with self.write() as connection:
            query = sa.select(studies.c.token, participants.c.arrival).join(participants).where(whom)
            people = [(token, arrival) for token, arrival in connection.execute(query)]
            yield connection
            self._mark_for_scrubbing(connection)
        self.scrub()
        for copy in self._folder.glob(KEPT_COPY.format("*")):
            try:
                snapshots.forget(copy, people)
            except sa.exc.DBAPIError as error:
                log.warning("Deleted answers are still in %s: %s.", copy, error.orig)

    def scrub(self) -> bool:
        """Whether the files are free of what was erased. If not, as when the disk is full, a later call tries again.

        Old pages stay in the write-ahead log, and copies of a row may stay where a page was rearranged.
        """
        if not self._sqlite:
            return True
        with self.read() as connection:
            mark = connection.scalar(sa.select(settings.c.value).where(settings.c.name == SCRUB_DUE))
        if mark is None:
            return True
        try:
            with _explained(), self._turn, self.engine.connect() as connection:
                connection.detach()  # its short patience must not go back into the pool
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * SCRUB_WAIT_SECONDS}")
                connection.exec_driver_sql("VACUUM")
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
                    raise StorageError("Another program is reading the study database.")
                connection.execute(settings.delete().where(settings.c.name == SCRUB_DUE, settings.c.value == mark))
        except StorageError as error:
            log.warning("Deleted answers are not yet overwritten on disk. %s", error)
            return False
        return True

    def _mark_for_scrubbing(self, connection: sa.Connection) -> None:
        """In the deletion's own transaction, so that a crash cannot come between the two."""
        if self._sqlite:
            connection.execute(settings.insert().prefix_with("OR REPLACE").values(name=SCRUB_DUE, value=new_token()))

    def _upgrade(self) -> None:
        """All or nothing, and only once a copy is on disk that the earlier release can open."""
        with self.write() as connection:
            if not self._sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(UPGRADE_LOCK)))
            if (old := revision(connection)) is None:
                upgrade(connection, None)
            elif old != REVISION:  # or else another server was quicker
                copy = self._folder / KEPT_COPY.format(f"{datetime.now():%Y-%m-%d-%H%M%S}-{new_token()[:4]}")
                with self.read() as source:
                    snapshots.write_private(copy, snapshots.snapshot(source))
                try:
                    upgrade(connection, old)
                except sa.exc.DBAPIError:
                    copy.unlink()  # nothing has changed, and each new try would add a copy
                    raise
                self._mark_for_scrubbing(connection)  # an upgrade may forget things too
                log.warning("The study database is upgraded. A copy of it as it was is in %s.", copy)


def connect() -> Database:
    """The user's database, which is created on first use and then shared by the whole process."""
    return _shared(location())


_shared = lru_cache(maxsize=4)(Database)


def inserted(connection: sa.Connection, table: sa.Table, **values: object) -> sa.Row[Any]:
    """Adds a row under a new id, and reads it back. SQLite has RETURNING only from 3.35, which RHEL 9 lacks."""
    values.pop("id", None)
    key = connection.execute(table.insert().values(values)).inserted_primary_key
    assert key is not None
    return connection.execute(table.select().where(table.c.id == key.id)).one()


def _engine(place: str | Path) -> sa.Engine:
    url = _sqlite_url(place) if isinstance(place, Path) else _parse_url(place)
    if url.get_backend_name() == "sqlite":
        engine = sa.create_engine(
            url, hide_parameters=True, connect_args={"timeout": WAIT_SECONDS, "isolation_level": None}
        )
        sa.event.listen(engine, "connect", _configure_sqlite)
        return engine
    try:
        url = url.set(drivername="postgresql+psycopg")
        return sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args={"connect_timeout": 10})
    except ImportError:
        raise StorageError('PostgreSQL needs its driver: pip install "partwise[postgres]".') from None


def _sqlite_url(path: Path) -> sa.URL:
    with on_os_error(f"Cannot keep studies in {path.parent}", StorageError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    return sa.URL.create("sqlite", database=str(path))


def _parse_url(text: str) -> sa.URL:
    """The message leaves the URL out, because it may hold a password."""
    with suppress(sa.exc.ArgumentError, ValueError):
        if (url := sa.make_url(text)).get_backend_name() in ("sqlite", "postgresql", "postgres"):
            return url
    raise StorageError(f"{URL_VARIABLE} must look like postgresql://user:password@host/database.")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    """A change of journal mode reads before it writes. SQLite lets no reader wait to write, so we wait here."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")  # readers never wait for a writer
            break
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA wal_autocheckpoint = 1")  # so that a copy of the one file has the newest answers
    connection.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # withdrawn answers are overwritten


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", "too many connections are busy")).partition("\n")[0]
        raise StorageError(f"The study database failed: {cause}. What was saved before is kept.") from error
