"""Connections, transactions, and bringing the schema up to date."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from partwise.study.storage.location import URL_VARIABLE, StorageError, location
from partwise.study.storage.schema import REVISION, settings
from partwise.study.storage.tokens import new_token

MIGRATIONS = Path(__file__).parent / "migrations"
MIGRATION_LOCK = 0x70617274  # any number that all servers agree on
WAIT_SECONDS = 30
SCRUB_WAIT_SECONDS = 3  # for readers; participants wait as long
SCRUB_DUE = "scrub-due"

log = logging.getLogger(__name__)

_migrating = threading.Lock()  # Alembic keeps its context in a global


class Database:
    def __init__(self, place: str | Path) -> None:
        self.engine = _engine(place)
        self._sqlite = self.engine.dialect.name == "sqlite"
        # SQLite's writers poll for their turn with ever longer sleeps. A lock wakes the next one at once.
        self._turn: AbstractContextManager[Any] = threading.Lock() if self._sqlite else nullcontext()
        with self.read() as connection:
            current = _revision(connection)
        if current != REVISION:
            self._migrate()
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
    def erase(self) -> Iterator[sa.Connection]:
        """Like `write`, for deletions that must leave no trace in SQLite's files."""
        with self.write() as connection:
            yield connection
            self._mark_for_scrubbing(connection)
        self.scrub()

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

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with _migrating, self.write() as connection:
            if not self._sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
            if (current := _revision(connection)) not in (None, *known):
                raise StorageError(
                    f"The study database has schema {current}, from a newer Partwise; this one knows up to "
                    f"{REVISION}. Upgrade Partwise to use it."
                )
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            if current is not None:  # an upgrade may forget things too
                self._mark_for_scrubbing(connection)


def connect() -> Database:
    """The user's database, which is created on first use and then shared by the whole process."""
    return _shared(location())


_shared = lru_cache(maxsize=4)(Database)


def inserted(connection: sa.Connection, table: sa.Table, **values: object) -> sa.Row[Any]:
    """Adds a row, and reads it back by its new id. SQLite has RETURNING only from 3.35, which RHEL 9 lacks."""
    key = connection.execute(table.insert().values(values)).inserted_primary_key
    assert key is not None
    return connection.execute(table.select().where(table.c.id == key.id)).one()


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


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
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise StorageError(f"Cannot keep studies in {path.parent}: {error.strerror}.") from None
    return sa.URL.create("sqlite", database=str(path))


def _parse_url(text: str) -> sa.URL:
    """The message leaves the URL out, because it may hold a password."""
    problem = StorageError(f"{URL_VARIABLE} must look like postgresql://user:password@host/database.")
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise problem from None
    if url.get_backend_name() not in ("sqlite", "postgresql", "postgres"):
        raise problem
    return url


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")  # readers never wait for a writer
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
