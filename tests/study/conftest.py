from collections.abc import Iterator
from pathlib import Path

import pytest

from partwise.study.storage.database import Database, connect
from support.study_servers import postgres_schema


@pytest.fixture(autouse=True)
def home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PARTWISE_DATABASE_URL", raising=False)
    return tmp_path / "home"


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[str | Path]:
    """Where to make an empty database of each kind."""
    if request.param == "sqlite":
        yield tmp_path / "studies.sqlite"
        return
    with postgres_schema() as url:
        yield url


@pytest.fixture
def database(place: str | Path) -> Iterator[Database]:
    opened = Database(place)
    yield opened
    opened.close()


@pytest.fixture
def local(home: Path) -> Database:
    """The database that commands and pages find by themselves."""
    return connect()
