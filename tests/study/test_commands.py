import io
import json
import subprocess
import sys

import pytest

from partwise.cli import main
from partwise.study.storage import password, studies
from support.studies import PASSWORD, open_study, synthetic_study, take_part, traces


def test_an_export_gives_a_report_without_loading_torch_or_streamlit(local, tmp_path):
    study = open_study(local, synthetic_study(shuffled_share=0.5))
    for _ in range(3):
        take_part(local, study)
    assert main(["study", "export", "--out", str(tmp_path)]) == 0
    script = "import sys, partwise.cli as c; c.main(); sys.exit(bool({'torch', 'streamlit'} & {*sys.modules}))"
    command = [
        sys.executable,
        "-c",
        script,
        "study",
        "report",
        tmp_path / "answers.csv",
        "--top",
        "3",
        "--json",
    ]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (report["responses"], report["chance_recall"]) == (12, 0.5)
    assert (report["mean_rating"], report["shuffled_rating"]) == (4, 2)


def test_export_lists_the_studies_when_it_cannot_tell_which(local, capsys):
    for title in ("Birds", "Faces"):
        open_study(local, synthetic_study(title=title))
    assert main(["study", "export"]) == main(["study", "export", "7"]) == 1
    assert capsys.readouterr().err.count("2 (Faces), 1 (Birds)") == 2


def test_an_export_replaces_only_an_earlier_export_of_the_same_study(local, tmp_path, capsys):
    first = open_study(local, synthetic_study())
    studies.copy(local, first)  # alike in all but its link, even to the second
    take_part(local, first, prolific={"PROLIFIC_PID": "simulated"})
    folder, own = tmp_path / "study-1", tmp_path / "own" / "answers.csv"
    assert [main(["study", "export", "1", "--out", str(folder)]) for _ in range(2)] == [0, 0]
    before = {path: path.read_bytes() for path in folder.iterdir()}
    own.parent.mkdir()
    own.write_text("my own answers")
    for out in (folder, own.parent):
        assert main(["study", "export", "2", "--out", str(out)]) == 1
        assert "is not from an export of this study" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert [path.read_text() for path in own.parent.iterdir()] == ["my own answers"]


def test_an_export_never_replaces_answers_that_were_edited(local, tmp_path, capsys):
    take_part(local, open_study(local, synthetic_study()))
    command, answers = ["study", "export", "--out", str(tmp_path)], tmp_path / "answers.csv"
    assert main(command) == 0
    answers.write_bytes(edited := answers.read_bytes() + b"my notes")
    assert (main(command), answers.read_bytes()) == (1, edited)
    assert "has been edited" in capsys.readouterr().err


def test_prolific_ids_are_written_only_when_asked_and_never_among_the_published_files(local, tmp_path, capsys):
    take_part(local, open_study(local, synthetic_study()), prolific={"PROLIFIC_PID": "simulated-pid"})
    out = tmp_path / "out"
    command = ["study", "export", "--out", str(out / "study")]
    assert main(command) == 0
    assert main([*command, "--prolific-ids", str(out / "study" / "more" / "ids.csv")]) == 1
    assert "is for publishing" in capsys.readouterr().err
    assert traces(out, "simulated-pid") == []
    assert main([*command, "--prolific-ids", str(out / "pay.csv")]) == 0
    assert traces(out, "simulated-pid") == ["pay.csv"]
    assert (out / "pay.csv").stat().st_mode & 0o077 == 0


def test_the_password_can_be_piped_in(local, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{PASSWORD}\n"))
    assert main(["study", "password"]) == 0
    assert password.matches(PASSWORD, password.stored_hash(local))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export"], "no study yet"),
        (["backup"], "no study yet"),
        (["create", "a.jpg", "--kind", "usefulness"], "needs --data"),
        (["create", "a.jpg", "--judge-question", "Right?"], "no use for --judge-question"),
        (["create"], "either photos, or --data"),
        (["create", "a.jpg", "--images", "3"], "goes with --data"),
        (["create", "a.jpg", "--per-person", "0"], "photos per person"),
        (["create", "--data", "d", "--kind", "usefulness", "--arms", "none", "lime"], "and not lime"),
        (["create", "a.jpg", "--arms", "tree"], "no use for --arms"),
        (["create", "a.jpg", "--consent", "missing.txt"], "Cannot read missing.txt"),
    ],
)
def test_a_mistake_gets_a_sentence_and_creates_nothing(arguments, message, capsys, home):
    assert main(["study", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not home.exists()
