"""Models and recipes stored by the second release, and models stored by the third, mean what they meant."""

import json

import pytest

import partwise
from partwise.checkpoint.folder import IMAGE_TABLE
from partwise.evaluation.image_table import read_table
from partwise.evaluation.report import read_report
from partwise.explain.route import Route
from partwise.recipes.loader import load_recipe
from support import tiny
from support.released import FIXTURES, assert_holds, copy_model

STORED = FIXTURES / "v2" / "models"
ANSWERS, RECIPES = (json.loads((STORED / f"{name}.json").read_bytes()) for name in ("answers", "recipes"))
STORED_MODELS = sorted(card.parent for card in FIXTURES.glob("v[23]/models/*/card.json"))


@pytest.mark.parametrize("stored", STORED_MODELS, ids=lambda stored: f"{stored.parents[1].name} {stored.name}")
def test_a_model_of_version_2_or_3_gives_the_same_answers_and_is_left_unchanged(
    stored, backbones, tmp_path, monkeypatch
):
    monkeypatch.setenv("PARTWISE_PRECISION", "float32")
    folder = copy_model(stored, backbones, tmp_path)
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    model = partwise.load(folder)
    for toy, answer in json.loads((stored.parent / "answers.json").read_bytes())[stored.name].items():
        explanation = model.explain(tiny.toy(toy, 99))
        assert_holds(explanation.to_json(), answer["whole"])
        assert_holds(explanation.hide(answer["hide"]).to_json(), answer["hidden"])
        assert_holds(list(Route(explanation, "nbdt-soft").turns), answer["nbdt"])
    assert read_report(folder).images == len(read_table(folder / IMAGE_TABLE, model.card).names) > 0
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("name", ANSWERS)
def test_a_user_s_recipe_has_the_settings_that_it_was_trained_with(name):
    trained_with = json.loads((STORED / name / "card.json").read_bytes())["recipe"]
    assert_holds(load_recipe(str(STORED / f"{name}.toml")).model_dump(mode="json"), trained_with)


@pytest.mark.parametrize("base", RECIPES)
def test_a_base_keeps_the_settings_that_it_had(base, tmp_path):
    (tmp_path / "mine.toml").write_text(f'version = 2\nbase = "{base}"')
    assert_holds(load_recipe(str(tmp_path / "mine.toml")).model_dump(mode="json"), RECIPES[base])
