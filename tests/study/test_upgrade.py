"""What earlier releases stored, in tests/fixtures/v*/study, still opens."""

import csv
import io
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest
import sqlalchemy as sa

from partwise.cli import main
from partwise.errors import PartwiseError
from partwise.study.export import export, prolific_file, write_files
from partwise.study.storage import backup, password, records, schema, studies, visits
from partwise.study.storage.database import Database
from partwise.study.storage.studies import Status
from support.studies import PASSWORD, RELEASED, attentive, take_part, traces

SECOND, THIRD = (RELEASED.parents[1] / version / "study" for version in ("v2", "v3"))
SECOND_LINKS = json.loads((SECOND / "links.json").read_text())
LINKS = json.loads((RELEASED / "links.json").read_text())


def install(release, place):
    """A release's database, or on PostgreSQL the same rows in the same tables."""
    if isinstance(place, Path):
        shutil.copy(release / "studies.sqlite", place)
        return
    source = sa.create_engine(f"sqlite:///file:{release / 'studies.sqlite'}?immutable=1&uri=true")
    target = sa.create_engine(sa.make_url(place).set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
    tables = sa.MetaData()
    tables.reflect(source)
    for column in (column for table in tables.sorted_tables for column in table.c):
        column.type = column.type.as_generic()
        if column.server_default:
            column.server_default = sa.DefaultClause(sa.false())
    with source.connect() as old, target.begin() as new:
        tables.create_all(new)
        for table in tables.sorted_tables:
            if rows := [row._asdict() for row in old.execute(table.select())]:
                new.execute(table.insert(), rows)
        for name in ("studies", "participants"):
            new.execute(sa.text(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}"))
    source.dispose()


@pytest.fixture
def upgraded(place):
    install(RELEASED, place)
    with closing(Database(place)) as database:
        yield database


def exported(database, token=LINKS["study"]):
    study = studies.by_token(database, token)
    gathered = records.records(database, study)
    return export(study, gathered) | {"prolific-ids.csv": prolific_file(gathered.participants)}


def rows_of(file):
    with closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as connection:
        names = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: set(connection.execute(f"SELECT * FROM {name}")) for name in names}


def kept_copies(folder):
    return list(folder.rglob("studies-before-upgrade-*"))


def within(old, new):
    """Whether `new` has all that `old` has, in the same places."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def test_an_upgraded_database_has_the_declared_columns(upgraded):
    found = sa.MetaData()
    found.reflect(upgraded.engine)
    columns = [
        {(table.name, each.name, each.nullable, each.primary_key) for table in tables.sorted_tables for each in table.c}
        for tables in (found, schema.metadata)
    ]
    assert columns[0] == columns[1]


@pytest.mark.parametrize("release", [RELEASED, THIRD], ids=["v1", "v3"])
def test_servers_that_upgrade_together_first_keep_one_private_copy_as_it_was(release, place, tmp_path):
    install(release, place)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: Database(place).close(), range(3)))
    Database(place).close()
    (copy,) = kept_copies(tmp_path)
    assert rows_of(copy) == rows_of(release / "studies.sqlite")
    assert copy.stat().st_mode & 0o077 == 0


def test_without_room_for_the_copy_nothing_is_upgraded(tmp_path, monkeypatch):
    install(SECOND, tmp_path / "studies.sqlite")
    monkeypatch.setattr("os.fsync", Mock(side_effect=OSError(28, "No space left on device")))
    with pytest.raises(PartwiseError, match="No space left"):
        Database(tmp_path / "studies.sqlite")
    assert (rows_of(tmp_path / "studies.sqlite"), kept_copies(tmp_path)) == (rows_of(SECOND / "studies.sqlite"), [])


def test_whoever_withdraws_or_is_deleted_leaves_the_kept_copy_too(upgraded, tmp_path):
    study, (copy,) = studies.by_token(upgraded, LINKS["study"]), kept_copies(tmp_path)
    leaver, stayer = LINKS["resume"]["rating"], LINKS["resume"]["finished"]
    before = rows_of(copy)["steps"]
    assert all(copy.name in traces(tmp_path, secret) for secret in (leaver, "simulated-6"))
    visit = visits.find(upgraded, study, leaver, {})
    visits.withdraw(upgraded, visit)
    assert traces(tmp_path, leaver, "simulated-6") == []
    assert len(before - rows_of(copy)["steps"]) == visit.length
    assert copy.name in traces(tmp_path, stayer)
    studies.set_status(upgraded, study, Status.CLOSED)
    studies.delete(upgraded, study)
    assert (traces(tmp_path, stayer, "simulated-"), rows_of(copy)["steps"]) == ([], set())


def test_every_answer_is_exported_as_the_release_exported_it(upgraded):
    files = exported(upgraded)
    old = {path.name: path.read_bytes() for path in (RELEASED / "export").iterdir()}
    assert (files["answers.csv"], files["answers.json"]) == (old["answers.csv"], old["answers.json"])
    assert within(json.loads(old["protocol.json"]), json.loads(files["protocol.json"]))
    old_ids, ids = (list(csv.reader(io.StringIO(each["prolific-ids.csv"].decode()))) for each in (old, files))
    assert [row[: len(old_ids[0])] for row in ids] == old_ids
    assert password.matches(PASSWORD, password.stored_hash(upgraded))


def test_open_links_resume_and_can_be_finished_and_withdrawn(upgraded):
    study = studies.by_token(upgraded, LINKS["study"])
    found = {name: visits.find(upgraded, study, token, {}) for name, token in LINKS["resume"].items()}
    assert [found[name].position for name in ("finished", "halfway", "rating")] == [11, 4, 9]
    assert [name for name, visit in found.items() if visit.withdrawn] == ["withdrawn"]
    assert visits.find(upgraded, study, "", {"PROLIFIC_PID": "simulated-6"}) == found["rating"]
    visit = found["halfway"]
    while visit.step:
        visits.answer(upgraded, visit, visit.position, attentive(visit.step), 1)
        visit = visits.find(upgraded, study, visit.token, {})
    visits.withdraw(upgraded, visits.find_by_code(upgraded, study, found["rating"].withdrawal_code))
    assert records.counts(records.people(upgraded, study)) == {
        "started": 6,
        "completed": 4,
        "withdrawn": 2,
        "excluded": 1,
    }


def test_the_link_of_someone_who_had_withdrawn_is_forgotten(home):
    home.mkdir()
    shutil.copy(RELEASED / "studies.sqlite", home)
    assert traces(home, LINKS["resume"]["withdrawn"])
    database = Database(home / "studies.sqlite")
    assert traces(home, LINKS["resume"]["withdrawn"]) == [copy.name for copy in kept_copies(home)]
    database.close()


def test_a_released_export_gives_the_released_figures(capsys):
    assert main(["study", "report", str(RELEASED / "export" / "answers.csv"), "--json"]) == 0
    assert within(json.loads((RELEASED / "report.json").read_text()), json.loads(capsys.readouterr().out))


def test_a_released_database_serves_as_a_backup_and_is_not_changed(local, tmp_path):
    file = Path(shutil.copy(RELEASED / "studies.sqlite", tmp_path))
    backup.restore(local, file)
    assert exported(local)["answers.csv"] == (RELEASED / "export" / "answers.csv").read_bytes()
    assert file.read_bytes() == (RELEASED / "studies.sqlite").read_bytes()
    with pytest.raises(PartwiseError, match="froze no shares"):
        studies.edit(local, studies.by_token(local, LINKS["draft"]), shown="share")


@pytest.fixture
def second(tmp_path):
    with closing(Database(Path(shutil.copy(SECOND / "studies.sqlite", tmp_path)))) as database:
        yield database


@pytest.mark.parametrize("kind", ["agreement", "usefulness"])
@pytest.mark.parametrize("release", [SECOND, THIRD], ids=["v2", "v3"])
def test_a_study_of_a_later_release_opens_whole_and_goes_on(release, kind, place, tmp_path, capsys, request):
    install(release, place)
    database = Database(place)
    request.addfinalizer(database.close)
    links = json.loads((release / "links.json").read_text())[kind]
    old = {path.name: path.read_bytes() for path in (release / kind).iterdir()}
    study = studies.by_token(database, links["study"])
    files = exported(database, study.token)
    assert (files["answers.csv"], files.pop("prolific-ids.csv")) == (old["answers.csv"], old["prolific-ids.csv"])
    assert within(json.loads(old["protocol.json"]), json.loads(files["protocol.json"]))
    assert main(["study", "report", str(release / kind / "answers.csv"), "--json"]) == 0
    assert within(json.loads(old["report.json"]), json.loads(capsys.readouterr().out))
    write_files(files, shutil.copytree(release / kind, tmp_path / "its-own-export"))
    assert traces(tmp_path / "its-own-export", "simulated-1") == []
    with pytest.raises(PartwiseError, match="not from an export of this study"):
        write_files(files, shutil.copytree(RELEASED / "export", tmp_path / "another-export"))

    item, pictures = studies.stimulus(database, study, 1)
    assert (pictures.cutouts.keys(), len(pictures.examples)) == (item.shares.keys(), 3 * (kind == "usefulness"))
    assert visits.find_by_code(database, study, links["code"]).handed_over
    visit = visits.find(database, study, links["resume"]["halfway"], {})
    assert visits.answer(database, visit, 4, attentive(visit.step), 1)
    take_part(database, study)
    if kind == "usefulness":  # as before, the newcomer judges some verdicts with their parts and some without
        assert {row["explained"] for row in records.records(database, study).rows if row["participant"] == "P006"} == {
            True,
            False,
        }
    assert records.counts(records.people(database, study)) == {
        "started": 6,
        "completed": 3,
        "withdrawn": 1,
        "excluded": 1,
    }


def test_a_draft_of_the_second_release_keeps_its_password_and_shows_only_what_it_froze(second):
    assert password.matches(PASSWORD, password.stored_hash(second))
    with pytest.raises(PartwiseError, match="froze no margins"):
        studies.edit(second, studies.by_token(second, SECOND_LINKS["draft"]["study"]), shown="margin")
