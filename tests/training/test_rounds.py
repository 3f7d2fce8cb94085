"""Labelling in rounds: what is offered and doubted, what an answer changes, and what stays the same."""

import dataclasses
import shutil

import numpy as np
import pytest
import torch

from partwise.checkpoint import library
from partwise.checkpoint.card import read_card
from partwise.checkpoint.folder import IMAGE_TABLE, SPLIT_TABLE, write_folder
from partwise.checkpoint.splits import split_file
from partwise.data import DataError, Sample
from partwise.evaluation.image_table import read_table, table_file
from partwise.training.labelling import find_suspects, most_instructive
from partwise.training.projects import project, rounds
from support.datasets import landscape, write_classes, write_photo
from support.released import FIXTURES

STORED = FIXTURES / "v3" / "models"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "home"))


@pytest.fixture
def pets(tmp_path):
    project.use_folder(folder := write_classes(tmp_path / "pets", cat=8, dog=8, unlabelled=20))
    return folder


def photos(labels, groups="abcd"):
    return [Sample(str(n), label, np.asarray(landscape(n)), groups[n]) for n, label in enumerate(labels)]


def class_of():
    return {entry.name: entry.class_name for entry in project.current().listing().entries}


def test_the_closest_calls_are_offered_first_and_one_of_each_burst():
    logits = torch.tensor([[5.0, 0, 0], [3, 2, -9], [1, 0, 1.2], [0, 4, 4.5]])
    assert [sample.name for sample in most_instructive(photos([0] * 4, "abcc"), logits)] == ["2", "1", "0"]


def test_the_labels_that_are_most_clearly_contradicted_are_doubted_first():
    logits = torch.tensor([[0.6, 0.3, 0.1], [0.5, 0.4, 0.1], [0.1, 0.1, 0.8], [0.2, 0.7, 0.1]]).log()
    found = [
        (each.photo, each.guess, round(each.probability, 2)) for each in find_suspects(photos([0, 1, 0, 1]), logits)
    ]
    assert found == [("2", 2, 0.8), ("1", 0, 0.5)]


def test_answers_label_correct_and_leave_out_photos_and_change_no_file(pets):
    before = {path: path.read_bytes() for path in pets.rglob("*.jpg")}
    for photo, label in (("unlabelled/0.jpg", "dog"), ("cat/0.jpg", "dog"), ("dog/1.jpg", ""), ("cat/1.jpg", "dog")):
        rounds.answer(photo, label)
    rounds.undo()
    assert [class_of().get(name) for name in ("unlabelled/0.jpg", "cat/0.jpg", "dog/1.jpg", "cat/1.jpg")] == [
        "dog",
        "dog",
        None,
        "cat",
    ]
    assert "dog/1.jpg: You left it out." in project.current().open().skipped
    assert b"unlabelled/0.jpg,dog" in rounds.labels_table()
    assert {path: path.read_bytes() for path in pets.rglob("*.jpg")} == before


def test_an_answer_cannot_leave_a_class_too_small_to_train(pets):
    for number in range(3):
        rounds.answer(f"cat/{number}.jpg", "dog")
    with pytest.raises(DataError, match="cat would have fewer than 5"):
        rounds.answer("cat/3.jpg", project.LEFT_OUT)


def test_answers_follow_a_renamed_class_and_do_not_outlive_their_photos(pets, tmp_path):
    project.add_photo("1", "own.jpg", write_photo(tmp_path / "own.jpg").read_bytes())
    project.add_photo(project.POOL, "new.jpg", write_photo(tmp_path / "new.jpg").read_bytes())
    rounds.answer("added/unlabelled/new.jpg", "Class 1")
    rounds.answer("cat/0.jpg", "dog")
    project.name_class("1", "fox")
    project.use_folder(shutil.copytree(pets, tmp_path / "moved"))
    assert class_of()["cat/0.jpg"] == "dog"
    project.use_folder(write_classes(tmp_path / "others", cat=5, dog=5))
    assert (class_of()["added/unlabelled/new.jpg"], class_of()["cat/0.jpg"]) == ("fox", "cat")


def test_only_new_and_sound_photos_are_candidates(pets, tmp_path):
    shutil.copy(pets / "cat" / "0.jpg", write_classes(tmp_path / "more", day=2) / "known.jpg")
    (tmp_path / "more" / "cut.jpg").write_bytes(b"\xff\xd8")
    shutil.make_archive(tmp_path / "more", "zip", tmp_path / "more")
    project.add_photo(project.POOL, "more.zip", (tmp_path / "more.zip").read_bytes())
    gathered = project.current()
    assert len(rounds.candidates(gathered.listing(), gathered.open())) == 20 + 2


def test_every_round_is_tested_on_the_same_photos(pets):
    first, folder = project.current().open(), library.home() / "pets"
    stored = {path.name: path.read_bytes() for path in (STORED / "tinted").iterdir()}
    write_folder(folder, stored | {SPLIT_TABLE: split_file(first)})
    for number in range(20):
        rounds.answer(f"unlabelled/{number}.jpg", ("cat", "dog")[number % 2])
    rounds.answer(first.train[0].name, project.LEFT_OUT)
    assert project.current().open().test != first.test
    with project.editing() as gathered:
        gathered.trained = "", "pets"
    second = project.current().open()
    assert (second.test, second.val, len(second.train)) == (first.test, first.val, len(first.train) + 19)


def test_a_gain_is_counted_on_the_photos_that_both_models_were_tested_on(tmp_path):
    earlier, card = shutil.copytree(STORED / "frozen", tmp_path / "earlier"), read_card(STORED / "frozen")
    table = read_table(earlier / IMAGE_TABLE, card)
    verdict, digest = (table.true + (np.arange(8) < 3)) % 4, table.digest + np.uint8(np.arange(8) == 0)[:, None]
    (earlier / IMAGE_TABLE).write_bytes(table_file(dataclasses.replace(table, verdict=verdict, digest=digest), card))
    assert rounds.gain(earlier, STORED / "frozen").startswith(
        "7 of the same 7 held-out photos are right (100%), up from 5."
    )
    assert "no test photos in common" in rounds.gain(STORED / "tinted", STORED / "frozen")
