"""Whatever takes the `database` or `place` fixture runs on SQLite and on PostgreSQL."""

import sqlite3
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from partwise.errors import PartwiseError
from partwise.study.storage import password, records, schema, studies, visits
from partwise.study.storage.database import Database, StorageError
from partwise.study.storage.studies import Status
from partwise.study.storage.tokens import new_token
from support.studies import attentive, careless, open_study, synthetic_study, take_part

PROLIFIC = {"PROLIFIC_PID": "5f0c0ffee0ddba11ab1e0001", "STUDY_ID": "s1", "SESSION_ID": "x1"}


@pytest.fixture
def study(database):
    return open_study(database, synthetic_study())


@pytest.fixture
def servers(database, place):
    """Two independent connections to one database, taken in turn."""
    other = Database(place)
    yield [database, other] * 4
    other.close()


def at_once(work, arguments):
    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(work, arguments))


def rankings(database, study):
    return records.records(database, study).answers


def test_servers_that_start_together_share_one_schema(place):
    opened = at_once(Database, [place] * 4)
    assert [studies.every(database) for database in opened] == [[]] * 4
    for database in opened:
        database.close()


def test_a_server_waits_for_another_that_is_just_setting_up_the_new_file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "studies.sqlite", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")  # the lock that its change of journal mode takes
        threading.Timer(0.3, other.rollback).start()
        with closing(Database(tmp_path / "studies.sqlite")) as database, database.read() as connection:
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_copy_of_the_one_file_has_the_newest_answers(local, home, tmp_path):
    study = open_study(local, synthetic_study())
    take_part(local, study, steps=3)
    subprocess.run(["cp", home / "studies.sqlite", tmp_path], check=True)
    with closing(Database(tmp_path / "studies.sqlite")) as copy:
        assert len(rankings(copy, study)) == 1


def test_a_database_from_a_newer_version_is_refused(database, place):
    with database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(PartwiseError, match="schema 9999, from a newer Partwise"):
        Database(place)


def test_a_study_comes_back_as_it_was_frozen(database):
    frozen = synthetic_study(title="Robert'); DROP TABLE studies; -- é😀", concepts=["=œil", "%s", ":b"])
    study = studies.by_token(database, studies.save(database, frozen).token)
    assert (study.status, study.protocol) == (Status.DRAFT, frozen.protocol)
    assert studies.items(database, study) == frozen.items
    assert studies.stimulus(database, study, 2) == (frozen.items[2], frozen.pictures[2])


@pytest.mark.parametrize("token", ["", "1", "%", "\0", "0" * 32])
def test_a_wrong_link_finds_nothing(database, study, token):
    take_part(database, study, steps=1)
    assert studies.by_token(database, token) is None
    assert visits.find(database, study, token, {}) is None


def test_a_study_cannot_open_without_a_password(database):
    with pytest.raises(PartwiseError, match="password"):
        studies.set_status(database, studies.save(database, synthetic_study()), Status.OPEN)
    assert [study.status for study in studies.every(database)] == [Status.DRAFT]


def test_only_the_newest_password_matches_and_none_is_stored(database):
    for text in ("the first password", "the sécond password"):
        password.set_password(database, text)
    stored = password.stored_hash(database)
    assert password.matches("the se\u0301cond password", stored)
    assert not password.matches("the first password", stored)
    assert "password" not in stored
    with pytest.raises(PartwiseError, match="at least 10"):
        password.set_password(database, "short")


def test_another_server_resumes_at_the_same_step(database, study, servers):
    visit = take_part(database, study, steps=3)
    assert visit.position == 3
    assert visits.find(servers[1], study, visit.token, {}) == visit


def test_a_token_is_good_for_its_own_study_only(database, study):
    visit = take_part(database, study, steps=1)
    assert visits.find(database, open_study(database, synthetic_study()), visit.token, {}) is None


def test_one_answer_sent_many_times_at_once_is_stored_once(database, study, servers):
    visit = take_part(database, study, steps=2)
    stored = at_once(lambda server: visits.answer(server, visit, 2, visit.step.concepts, 1), servers)
    assert sum(stored) == 1
    assert visits.find(database, study, visit.token, {}).position == 3


def test_a_stale_tab_can_neither_change_an_answer_nor_skip_ahead(database, study):
    visit = take_part(database, study, steps=2)
    first = visit.step.concepts
    sent = [(2, first), (2, first[::-1]), (9, 3)]
    assert [visits.answer(database, visit, *each, 1) for each in sent] == [True, False, False]
    assert [list(response.concepts) for response in rankings(database, study)] == [first]


@pytest.mark.parametrize("seconds", [None, -1, float("nan"), "3"])
def test_an_answer_without_a_time_is_refused(local, seconds):
    study = open_study(local, synthetic_study())
    with pytest.raises(PartwiseError, match="without its time"):
        visits.answer(local, take_part(local, study, steps=0), 0, None, seconds)


def test_a_double_click_on_consent_enrols_one_person(database, study, servers):
    token = new_token()
    at_once(lambda server: visits.enrol(server, study, token, {}), servers)
    assert [person.pseudonym for person in records.people(database, study)] == ["P001"]


def test_a_prolific_id_resumes_from_any_browser(database, study):
    visit = take_part(database, study, steps=3, prolific=PROLIFIC)
    assert visits.enrol(database, study, new_token(), {**PROLIFIC, "SESSION_ID": "x2"}) == visit


def test_unfilled_prolific_placeholders_identify_nobody():
    assert visits.prolific_ids({"PROLIFIC_PID": "{{%PROLIFIC_PID%}}", "STUDY_ID": "s1"}) == {}
    assert visits.prolific_ids({**PROLIFIC, "name": "not kept"}) == PROLIFIC


def test_people_who_arrive_together_get_balanced_images(database, servers):
    study = open_study(database, synthetic_study(images=6, images_per_person=3))
    at_once(lambda server: take_part(server, study), servers)
    assert Counter(r.image for r in rankings(database, study)) == {f"bird-{n}.jpg": 4 for n in range(1, 7)}


def test_images_of_someone_who_left_go_to_later_people(database):
    study = open_study(database, synthetic_study(images=6, images_per_person=2))
    take_part(database, study)
    take_part(database, study, steps=1)
    with database.write() as connection:
        connection.execute(schema.participants.update().values(active_at=0))
    for _ in range(2):
        take_part(database, study)
    assert len({response.image for response in rankings(database, study)}) == 6


def test_a_closed_study_takes_nobody_and_no_answer(database, study):
    visit = take_part(database, study, steps=2)
    studies.set_status(database, study, Status.CLOSED)
    with pytest.raises(PartwiseError, match="not open"):
        visits.answer(database, visit, 2, attentive(visit.step), 1)
    with pytest.raises(PartwiseError, match="not open"):
        visits.enrol(database, study, new_token(), {})


def test_withdrawing_deletes_ones_own_answers_and_ids_for_good(database, study):
    leaver, _ = take_part(database, study, careless, prolific=PROLIFIC), take_part(database, study)
    visits.withdraw(database, leaver)
    people = records.people(database, study)
    assert {response.participant for response in rankings(database, study)} == {"P002"}
    assert people[0].prolific == {}
    assert records.counts(people) == {"started": 2, "completed": 1, "withdrawn": 1, "excluded": 0}
    assert not visits.answer(database, leaver, 0, None, 1)
    assert visits.enrol(database, study, new_token(), PROLIFIC).withdrawn


def test_failed_checks_exclude_until_the_researcher_decides_otherwise(database, study):
    for respond in (attentive, careless):
        take_part(database, study, respond)
    people = records.people(database, study)
    assert [(person.failed_checks, person.excluded) for person in people] == [(0, False), (2, True)]
    for person in people:
        records.set_excluded(database, person, not person.excluded)
    assert {(r.participant, r.excluded) for r in rankings(database, study)} == {
        ("P001", True),
        ("P002", False),
    }


def test_a_full_disk_loses_nothing_that_was_saved(local):
    study = open_study(local, synthetic_study())
    take_part(local, study)
    before = records.records(local, study)
    sa.event.listen(local.engine, "checkout", lambda raw, *_: raw.execute("PRAGMA max_page_count = 1"))
    with pytest.raises(StorageError, match="disk is full"):
        studies.save(local, synthetic_study(side=200))
    assert [each.id for each in studies.every(local)] == [study.id]
    assert records.records(local, study) == before


def test_a_file_that_is_no_database_is_named_as_such_and_left_alone(tmp_path):
    (path := tmp_path / "studies.sqlite").write_text("notes " * 100)
    with pytest.raises(StorageError, match="not a database"):
        Database(path)
    assert path.read_text() == "notes " * 100


@pytest.mark.parametrize("url", ["secret", "mysql://me:secret@localhost/x", "postgresql://me:secret@localhost:x/"])
def test_a_bad_url_is_explained_without_its_password(url):
    with pytest.raises(StorageError, match="must look like") as caught:
        Database(url)
    assert "secret" not in str(caught.value)
