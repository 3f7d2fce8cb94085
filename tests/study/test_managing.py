"""Editing, copying, deleting, backing up and restoring."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from partwise.cli import main
from partwise.errors import PartwiseError
from partwise.study.export import FILES, prolific_file
from partwise.study.storage import backup, password, records, sign_ins, studies, visits
from partwise.study.storage.database import Database, connect
from partwise.study.storage.snapshots import write_private
from partwise.study.storage.studies import Status
from support.studies import PASSWORD, careless, open_study, synthetic_study, take_part, traces


def whole(database, token):
    study = studies.by_token(database, token)
    gathered = records.records(database, study)
    files = [build(study, gathered) for name, build in FILES.items() if name != "report.html"]
    return [*files, prolific_file(gathered.participants)], [
        studies.stimulus(database, study, item.number) for item in gathered.items
    ]


def test_a_draft_can_be_edited_until_it_opens(database):
    study = studies.save(database, synthetic_study(images=4))
    studies.edit(database, study, title="Better", images_per_person=3, shown="share")
    design = studies.by_token(database, study.token).protocol.design
    assert (design.title, design.images_per_person, design.shown) == ("Better", 3, "share")
    with pytest.raises(PartwiseError, match="Photos per person can be only 4, not 9"):
        studies.edit(database, study, images_per_person=9)
    with pytest.raises(PartwiseError, match="Attention checks can be only 3, not 5"):
        studies.edit(database, study, attention_checks=5)
    with pytest.raises(PartwiseError, match="seed"):
        studies.edit(database, study, seed=1)
    password.set_password(database, PASSWORD)
    studies.set_status(database, study, Status.OPEN)
    with pytest.raises(PartwiseError, match="edit the copy"):
        studies.edit(database, study, consent="Something else")
    late = {"shared_computer": True, "completion": "C0DE"}
    assert studies.edit(database, study, **late).protocol.design == design.changed(**late)


def test_a_studys_whole_life_needs_no_returning_clause(local, tmp_path):
    """SQLite has one only from 3.35. SQLAlchemy asks the version before it adds any itself."""
    dialect, statements = local.engine.dialect, []
    dialect.insert_returning = dialect.update_returning = dialect.delete_returning = False
    sa.event.listen(local.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    study = open_study(local, synthetic_study())
    take_part(local, study)
    write_private(tmp_path / "saved.sqlite", backup.back_up(local))
    studies.set_status(local, study, Status.CLOSED)
    studies.delete(local, study)
    (restored,), _ = backup.restore(local, tmp_path / "saved.sqlite")
    assert [person.completed for person in records.people(local, restored)] == [True]
    assert {"RETURNING" in statement for statement in statements} == {False}


def test_a_copy_has_the_images_and_none_of_the_people(database):
    study = open_study(database, synthetic_study(kind="usefulness"))
    take_part(database, study)
    copy = studies.copy(database, study)
    assert (copy.status, copy.protocol, records.people(database, copy)) == (Status.DRAFT, study.protocol, [])
    assert whole(database, copy.token)[1] == whole(database, study.token)[1]


def test_deleting_takes_one_closed_study_and_nothing_else(database, tmp_path):
    kept, doomed = (open_study(database, synthetic_study(kind="usefulness")) for _ in range(2))
    take_part(database, kept)
    visit, before = take_part(database, doomed, steps=3), whole(database, kept.token)
    with pytest.raises(PartwiseError, match="Close the study"):
        studies.delete(database, doomed)
    studies.set_status(database, doomed, Status.CLOSED)
    studies.delete(database, doomed)
    assert whole(database, kept.token) == before
    assert traces(tmp_path, visit.token, doomed.token) == []
    heir = studies.copy(database, kept)  # SQLite gives it the same number
    with pytest.raises(PartwiseError, match="has been deleted"):
        studies.delete(database, doomed)
    assert [study.token for study in studies.every(database)] == [heir.token, kept.token]


def test_a_backup_restores_into_either_database_and_the_study_goes_on(database, local, tmp_path):
    """From SQLite into `database`, and from there into SQLite again."""
    tokens = []
    for kind in ("agreement", "usefulness"):
        study = open_study(local, synthetic_study(kind=kind))
        take_part(local, study, careless, prolific={"PROLIFIC_PID": "simulated"})
        halfway = take_part(local, study, steps=3)
        tokens.append(study.token)
    signed_in = sign_ins.begin(local)
    assert main(["study", "backup", str(tmp_path / "first.sqlite")]) == 0
    studies.save(database, synthetic_study())  # takes the first number
    added, _ = backup.restore(database, tmp_path / "first.sqlite")
    write_private(tmp_path / "second.sqlite", backup.back_up(database))
    with closing(Database(tmp_path / "second.sqlite")) as again:
        for each in (database, again):
            assert [whole(each, token) for token in tokens] == [whole(local, token) for token in tokens]
            assert password.matches(PASSWORD, password.stored_hash(each))
            assert not sign_ins.standing(each, signed_in).signed_in
    assert visits.find(database, added[1], halfway.token, {}) == halfway
    take_part(database, added[1])
    assert [person.pseudonym for person in records.people(database, added[1])] == ["P001", "P002", "P003"]


def test_a_restore_brings_back_a_lost_study_but_no_withdrawn_person(local, home, tmp_path, monkeypatch, capsys):
    study = open_study(local, synthetic_study())
    visit = take_part(local, study)
    assert main(["study", "backup", str(tmp_path)]) == 0
    file = capsys.readouterr().out.strip()
    visits.withdraw(local, visit)
    assert main(["study", "restore", file]) == 0
    assert "left as it is" in capsys.readouterr().out
    assert traces(home, visit.token) == []
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "new home"))
    assert main(["study", "restore", file]) == 0
    assert "Withdraw them again" in capsys.readouterr().out
    assert len(records.records(connect(), study).answers) == 4


def test_a_backup_is_private_and_replaces_no_file(local, home, tmp_path, capsys):
    open_study(local, synthetic_study())
    assert main(["study", "backup", str(tmp_path / "b.sqlite")]) == 0
    assert (tmp_path / "b.sqlite").stat().st_mode & 0o077 == 0
    assert main(["study", "backup", str(home / "studies.sqlite")]) == 1
    assert "File exists" in capsys.readouterr().err


@pytest.mark.parametrize("damage", [lambda _: b"", lambda _: b"participant,image\n" * 20, lambda whole: whole[:20_000]])
def test_a_file_that_is_no_whole_backup_is_refused(local, tmp_path, capsys, damage):
    open_study(local, synthetic_study())
    (tmp_path / "b.sqlite").write_bytes(damage(backup.back_up(local)))
    assert main(["study", "restore", str(tmp_path / "b.sqlite")]) == 1
    assert "cannot be read as a backup" in capsys.readouterr().err


def test_a_sign_in_ends_with_time_with_signing_out_and_with_a_new_password(database, monkeypatch):
    first, second = sign_ins.begin(database), sign_ins.begin(database)
    sign_ins.end(database, first)
    assert [sign_ins.standing(database, token).signed_in for token in (first, second, "")] == [False, True, False]
    password.set_password(database, PASSWORD)
    monkeypatch.setattr(sign_ins, "LIFETIME_SECONDS", -1)
    assert not any(sign_ins.standing(database, token).signed_in for token in (second, sign_ins.begin(database)))
