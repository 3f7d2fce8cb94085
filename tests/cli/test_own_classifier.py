"""`--model` with a classifier of the user's own."""

import csv
import json
import re
import shutil

import pytest

from partwise.cli import main
from partwise.cli.models import is_classifier
from support.classifiers import CLASSES, write_on_their_grounds


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Both the head and the background tell the class."""
    return write_on_their_grounds(tmp_path_factory.mktemp("photos"), each=5)


def named(function, classes=CLASSES):
    return ["--model", f"support.classifiers:{function}", "--classes", *classes]


def test_of_two_classifiers_that_are_always_right_only_the_cheat_goes_by_the_background(photos, tmp_path, capsys):
    assert main(["evaluate", *named("by_background"), "--data", str(photos), "--csv", str(tmp_path / "t.csv")]) == 0
    text = capsys.readouterr().out
    assert "right on 100%" in text and "Your classifier goes by the background" in text
    assert "Does it cheat? This model goes by the" in text and re.search("follow the background +100.0%", text)
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 15 and all(row["class"] == row["true class"] for row in rows)

    assert main(["evaluate", *named("by_head"), "--data", str(photos), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    head, *_, background = scores["concepts"]
    assert scores["accuracy"] == 1 and scores["audit"]["misled_by"] == scores["warnings"] == []
    assert head["name"].startswith("upper") and head["decides"] > 0.7 and background["accuracy_without"] == 1


def test_classes_in_another_order_are_pointed_out(photos, toy_folder, capsys):
    command = ["evaluate", *named("by_head", CLASSES[::-1]), "--data", str(photos), "--parts", str(toy_folder)]
    assert main(command) == 0 and "The order of the classes looks wrong" in capsys.readouterr().out


def test_one_photo_is_enough_to_explain_and_report(photos, tmp_path, capsys):
    photo, report = str(photos / "red toy" / "0.png"), tmp_path / "report.html"
    assert main(["explain", photo, *named("by_background"), "--report", str(report)]) == 0
    text = capsys.readouterr().out
    assert "Red toy" in text and "the background." in text and "weight" not in text
    assert "painting it grey" in report.read_text("utf-8")


def test_a_model_s_folder_or_a_mistyped_path_never_names_code_or_the_hub(toy_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (shutil.copytree(toy_folder, tmp_path / "models" / "toys") / "config.json").write_text("{}")
    assert not any(map(is_classifier, ["birds", "models/toys", "models/tosy", "nowhere"]))
    assert all(map(is_classifier, ["microsoft/resnet-50", "my.module:predict"]))
