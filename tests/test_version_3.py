"""Zips, audits, recipes and Train runs stored by the third release mean what they meant."""

import json
import shutil

import pytest

from partwise.checkpoint import library
from partwise.checkpoint.card import read_card
from partwise.checkpoint.names import named_card
from partwise.checkpoint.samples import read_samples
from partwise.checkpoint.splits import open_as_trained
from partwise.evaluation.findings import read_audit
from partwise.evaluation.report import read_report
from partwise.recipes.loader import load_recipe
from partwise.training.projects import project, runs
from support import tiny
from support.released import FIXTURES, assert_holds

STORED = FIXTURES / "v3" / "models"
RECIPES = json.loads((STORED / "recipes.json").read_bytes())


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "home"))


def stored(name, file):
    return json.loads((STORED / name / file).read_bytes())


@pytest.mark.parametrize("name", ["frozen", "tuned"])  # the third's card has the foreground that training chose
def test_a_user_s_recipe_has_the_settings_that_it_was_trained_with(name):
    trained_with = stored(name, "card.json")["recipe"]
    assert_holds(load_recipe(str(STORED / f"{name}.toml")).model_dump(mode="json"), trained_with)


@pytest.mark.parametrize("base", RECIPES)
def test_a_base_keeps_the_settings_that_it_had(base, tmp_path):
    (tmp_path / "mine.toml").write_text(f'version = 3\nbase = "{base}"')
    assert_holds(load_recipe(str(tmp_path / "mine.toml")).model_dump(mode="json"), RECIPES[base])


def test_an_audit_keeps_its_figures():
    audit = read_audit(STORED / "frozen", read_card(STORED / "frozen"))
    was = stored("frozen", "audit.json")
    assert audit.figures["Score on another class's background"] == was["swapped"]["ours"]
    assert audit.figures["Score by chance"] == was["chance"] and len(audit.figures) == 12


def test_a_shortcut_that_the_model_follows_is_still_a_caution():
    report, (shortcut,) = read_report(STORED / "tinted"), stored("tinted", "report.json")["shortcuts"]
    assert [each.kind for each in report.shortcuts] == ["colour"] and shortcut["sentence"] in report.cautions


def test_a_model_knows_its_training_photos_in_other_files(tmp_path):
    for toy in tiny.TOYS:
        (tmp_path / "toys" / toy).mkdir(parents=True)
        for seed in range(12):
            tiny.toy(toy, seed).save(tmp_path / "toys" / toy / f"{seed}.bmp")
    found = open_as_trained(tmp_path / "toys", STORED / "frozen", read_card(STORED / "frozen"))
    trained = {name.replace(".png", ".bmp") for name in stored("frozen", "splits.json")["train"]}
    assert found.test and trained <= {sample.name for sample in found.train}


def test_a_zip_opens_with_its_names_and_photos():
    with (FIXTURES / "v3" / "toys.zip").open("rb") as stream:
        kept = library.add(stream, "toys.zip")
    card = named_card(kept)
    samples = read_samples(kept, card)
    assert (card.concepts[0], len(samples.train), len(samples.test)) == ("cap", 8, 2)
    assert {sample.image().size for sample in samples.train + samples.test} == {(160, 128)}


def test_a_run_that_waited_to_be_accepted_gives_its_model_with_the_typed_names_and_its_photos():
    shutil.copytree(FIXTURES / "v3" / "training", project.home())
    runs.carry_on()
    assert len(runs.parts(runs.request()).pictures) == 8
    runs.accept()
    runs.carry_on()
    gathered, kept = project.current(), library.kept()["toys"]
    assert read_card(kept).concepts[0] == "hat" and len(read_samples(kept, read_card(kept)).test) == 2
    assert gathered.last_model(gathered.open()) == (kept, 0)
