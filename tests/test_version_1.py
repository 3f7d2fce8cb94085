"""Models and recipes stored by the first release mean what they meant."""

import json

import pytest

import partwise
from partwise.checkpoint.card import read_card
from partwise.checkpoint.names import named_card
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import read_report
from partwise.recipes.loader import load_recipe
from support import tiny
from support.explanations import SAMPLES
from support.released import FIXTURES, assert_holds, copy_model

STORED = FIXTURES / "v1" / "models"
ANSWERS, RECIPES = (json.loads((STORED / f"{name}.json").read_bytes()) for name in ("answers", "recipes"))


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setenv("PARTWISE_PRECISION", "float32")


@pytest.mark.parametrize("name", ["frozen", "tuned", "pooled"])
def test_a_user_s_model_gives_the_same_answers_and_is_left_unchanged(name, backbones, tmp_path):
    folder = copy_model(STORED / name, backbones, tmp_path)
    card = (folder / "card.json").read_text()
    model = partwise.load(folder)
    for toy, answer in ANSWERS[name].items():
        assert_holds(model.explain(tiny.toy(toy, 99)).to_json(), answer)
    assert read_report(folder).images == 8
    assert (folder / "card.json").read_text() == card


def test_the_first_face_model_still_equalises_a_photo_and_gives_the_same_answer():
    for photo, answer in ANSWERS["faces"].items():
        assert_holds(partwise.load(STORED / "faces").explain(SAMPLES / photo).to_json(), answer)


@pytest.mark.parametrize(
    ("model", "old", "new", "expected"),
    [
        ("faces", "mouth", "lips", "forehead, hair, eyes, nose, cheeks, lips"),
        ("birds", "tail", "rump", "head, bill, back and wing, belly and breast, rump, legs"),
        ("birds", "head", "Bill", "Bill, bill (new), back and wing, belly and breast, tail, legs"),
    ],
)
def test_names_given_to_a_first_model_s_concepts_hold_for_the_shipped_one(
    model, old, new, expected, tmp_path, monkeypatch
):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path))
    first = read_card(STORED / model)
    concepts = [name.replace(old, new) for name in first.concepts]
    names = {"version": 1, "weights_sha256": first.weights_sha256, "concepts": concepts, "nodes": first.nodes}
    (tmp_path / "names").mkdir()
    (tmp_path / "names" / f"{first.weights_sha256}.json").write_text(json.dumps(names))
    assert ", ".join(named_card(shipped_models()[model]).concepts) == expected


@pytest.mark.parametrize("version", ["", "version = 1"])
@pytest.mark.parametrize("base", RECIPES)
def test_a_base_in_a_version_1_recipe_is_the_first_release_s(base, version, tmp_path):
    (tmp_path / "mine.toml").write_text(f'{version}\nbase = "{base}"')
    recipe = load_recipe(str(tmp_path / "mine.toml"))
    assert_holds(recipe.model_dump(mode="json"), RECIPES[base])
    assert recipe.preparation.equalise == ("found faces" if "faces" in base else False)
