"""What earlier releases stored, in tests/fixtures/v*/study, still opens."""

import csv
import io
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from partwise.cli import main
from partwise.errors import PartwiseError
from partwise.study.export import export, write_files
from partwise.study.storage import backup, password, records, studies, visits
from partwise.study.storage.database import MIGRATIONS, Database
from support.studies import PASSWORD, RELEASED, attentive, take_part, traces

SECOND, THIRD = (RELEASED.parents[1] / version / "study" for version in ("v2", "v3"))
SECOND_LINKS = json.loads((SECOND / "links.json").read_text())
LINKS = json.loads((RELEASED / "links.json").read_text())


def released_on_postgres(place):
    """The same rows, in the release's own schema."""
    source = sa.create_engine(f"sqlite:///file:{RELEASED / 'studies.sqlite'}?immutable=1&uri=true")
    target = sa.create_engine(sa.make_url(place).set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
    config, tables = Config(), sa.MetaData()
    config.set_main_option("script_location", str(MIGRATIONS))
    tables.reflect(source, only=lambda name, _: name != "alembic_version")
    with source.connect() as old, target.begin() as new:
        config.attributes["connection"] = new
        command.upgrade(config, "0001")
        for table in tables.sorted_tables:
            new.execute(table.insert(), [row._asdict() for row in old.execute(table.select())])
    source.dispose()


@pytest.fixture
def upgraded(place):
    if isinstance(place, Path):
        shutil.copy(RELEASED / "studies.sqlite", place)
    else:
        released_on_postgres(place)
    database = Database(place)
    yield database
    database.close()


def exported(database):
    study = studies.by_token(database, LINKS["study"])
    return export(study, records.records(database, study))


def within(old, new):
    """Whether `new` has all that `old` has, in the same places."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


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
    assert traces(home, LINKS["resume"]["withdrawn"]) == []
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
def test_a_study_of_a_later_release_opens_whole_and_goes_on(release, kind, tmp_path, capsys, request):
    database = Database(Path(shutil.copy(release / "studies.sqlite", tmp_path)))
    request.addfinalizer(database.close)
    links = json.loads((release / "links.json").read_text())[kind]
    old = {path.name: path.read_bytes() for path in (release / kind).iterdir()}
    study = studies.by_token(database, links["study"])
    files = export(study, records.records(database, study))
    assert (files["answers.csv"], files["prolific-ids.csv"]) == (old["answers.csv"], old["prolific-ids.csv"])
    assert within(json.loads(old["protocol.json"]), json.loads(files["protocol.json"]))
    assert main(["study", "report", str(release / kind / "answers.csv"), "--json"]) == 0
    assert within(json.loads(old["report.json"]), json.loads(capsys.readouterr().out))
    write_files(files, shutil.copytree(release / kind, tmp_path / "its-own-export"))
    with pytest.raises(PartwiseError, match="not from an export of this study"):
        write_files(files, shutil.copytree(RELEASED / "export", tmp_path / "another-export"))

    item, pictures = studies.stimulus(database, study, 1)
    assert (pictures.cutouts.keys(), len(pictures.examples)) == (item.shares.keys(), 3 * (kind == "usefulness"))
    assert visits.find_by_code(database, study, links["code"]).handed_over
    visit = visits.find(database, study, links["resume"]["halfway"], {})
    assert visits.answer(database, visit, 4, attentive(visit.step), 1)
    take_part(database, study)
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
