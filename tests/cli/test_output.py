"""What the command prints, wherever that goes."""

import io
import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import partwise
from partwise.cli import main
from partwise.cli.terminal import as_text
from support.photos import scene

NAME = "kaczka-krzyżówka.jpg"


@pytest.mark.parametrize(
    ("chosen", "expected"), [("", NAME.encode()), ("cp1252", "kaczka-krzy\\u017cówka.jpg".encode("cp1252"))]
)
def test_output_redirected_on_windows_takes_any_name(chosen, expected, toy_folder, tmp_path, monkeypatch):
    scene().save(tmp_path / NAME)
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file := io.BytesIO(), "cp1252"))
    assert main(["explain", str(tmp_path / NAME), "--model", str(toy_folder)]) == 0
    sys.stdout.flush()
    assert expected in file.getvalue()


def test_escape_codes_in_a_name_reach_no_terminal_and_the_progress_bar_still_moves(toy_folder, tmp_path, capsys):
    name = "\x1b]0;title\x07\x1b[2J\x9b2J\rback"
    scene().save(tmp_path / f"{name}.jpg")
    photos = [str(tmp_path / f"{name}.jpg"), f"{name} is missing.jpg", "--model", str(toy_folder)]
    main(["explain", *photos])
    main(["explain", *photos, "--csv", str(tmp_path / f"{name}.csv")])
    main(["evaluate", "--model", name, "--data", name])
    with pytest.raises(SystemExit):
        main(["cache", name])
    output, errors = capsys.readouterr()
    assert not re.search("[\x1b\x07\x9b]|\rback", output + errors)
    assert "\\u001b]0;title\\u0007" in output and "\rExplaining" in errors


@given(st.text(st.characters(max_codepoint=0xA0) | st.sampled_from("\u202e\u2066ż")))
def test_printed_json_keeps_its_meaning(text):
    assert json.loads(as_text(json.dumps(text, ensure_ascii=False))) == text


def test_the_version_is_printed(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert (stop.value.code, capsys.readouterr().out) == (0, f"partwise {partwise.__version__}\n")


def test_a_name_that_is_not_utf_8_is_spelled_out_in_the_terminal_and_the_report(toy_folder, tmp_path, capsys):
    scene().save(tmp_path / "good\udcff.jpg")
    (tmp_path / "empty\udcff.jpg").touch()
    report = tmp_path / "all.html"
    assert main(["explain", str(tmp_path), "--model", str(toy_folder), "--combined-report", str(report)]) == 1
    output, errors = capsys.readouterr()
    assert "good\\udcff.jpg" in output and "empty\\udcff.jpg" in errors
    assert "empty\\udcff.jpg could not be explained" in report.read_text(encoding="utf-8")
