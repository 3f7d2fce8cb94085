"""Withdrawn means gone, and handed over means ended."""

import sqlite3
from contextlib import closing
from random import Random

import pytest
import sqlalchemy as sa

from partwise.cli import main
from partwise.study.storage import records, studies, visits
from partwise.study.storage.database import Database
from partwise.study.storage.studies import Status
from partwise.study.storage.tokens import new_token, written_code
from support.studies import attentive, open_study, synthetic_study, take_part, traces

PROLIFIC = {"PROLIFIC_PID": "simulated-pid", "SESSION_ID": "simulated-session"}


def test_no_file_holds_a_trace_of_anyone_who_withdrew_from_a_crowd(local, home):
    """Enough people for SQLite to split and rearrange its pages."""
    study = open_study(local, synthetic_study(images=1))
    sa.event.listen(local.engine, "checkout", lambda raw, *_: raw.execute("PRAGMA synchronous = OFF"))  # for speed
    ids = [f"simulated-{number}-pid" for number in range(150)]
    crowd = {pid: take_part(local, study, steps=1, prolific={"PROLIFIC_PID": pid}) for pid in ids}
    for pid in Random(0).sample(ids, 40):
        secrets = pid, crowd[pid].token, crowd[pid].withdrawal_code
        assert all(traces(home, secret) for secret in secrets)
        visits.withdraw(local, crowd[pid])
        assert traces(home, *secrets) == []


def test_what_a_reading_program_kept_on_disk_is_overwritten_later(local, home, monkeypatch):
    monkeypatch.setattr("partwise.study.storage.database.SCRUB_WAIT_SECONDS", 0)
    study = open_study(local, synthetic_study())
    visit = take_part(local, study, prolific=PROLIFIC)
    with closing(sqlite3.connect(home / "studies.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM participants").fetchall()
        visits.withdraw(local, visit)
        assert records.records(local, study).answers == []
        assert not local.scrub()
        assert traces(home, visit.token)
    Database(home / "studies.sqlite").close()
    assert traces(home, visit.token, *PROLIFIC.values()) == []


def test_a_new_export_leaves_no_trace_in_the_old_folder(local, tmp_path):
    visit = take_part(local, open_study(local, synthetic_study()), prolific=PROLIFIC)
    command = ["study", "export", "--out", str(tmp_path / "out")]
    assert main(command) == 0
    assert "answers.csv" in traces(tmp_path / "out", "P001")
    visits.withdraw(local, visit)
    assert main(command) == 0
    assert traces(tmp_path / "out", "simulated-pid", "P001") == []


@pytest.mark.parametrize(
    "typing", [str, str.lower, lambda code: f" {code.replace('-', ' ')} ", lambda code: code.replace("-", "–")]
)
def test_a_code_is_found_however_it_is_typed(local, typing):
    study = open_study(local, synthetic_study(images=1))
    visit = take_part(local, study, steps=0)
    assert visits.find_by_code(local, study, typing(written_code(visit.withdrawal_code))) == visit


def test_a_code_withdraws_once_even_after_handing_over_and_closing(database):
    study = open_study(database, synthetic_study())
    leaver, _ = take_part(database, study), take_part(database, study)
    visits.hand_over(database, leaver)
    studies.set_status(database, study, Status.CLOSED)
    assert [visits.find_by_code(database, study, wrong) for wrong in ("", "%", "\0", leaver.token)] == [None] * 4
    visits.withdraw(database, visits.find_by_code(database, study, leaver.withdrawal_code))
    assert {each.participant for each in records.records(database, study).answers} == {"P002"}
    assert visits.find_by_code(database, study, leaver.withdrawal_code) is None


def test_a_session_that_was_handed_over_keeps_its_answers_and_takes_no_more(database):
    study = open_study(database, synthetic_study())
    visit = take_part(database, study, steps=3, prolific=PROLIFIC)
    visits.hand_over(database, visit)
    by_link, by_id = visits.find(database, study, visit.token, {}), visits.enrol(database, study, new_token(), PROLIFIC)
    assert by_link == by_id
    assert (by_link.handed_over, by_link.step) == (True, None)
    assert not any(visits.answer(database, each, 3, attentive(visit.step), 1) for each in (visit, by_link))
    assert len(records.records(database, study).answers) == 1
