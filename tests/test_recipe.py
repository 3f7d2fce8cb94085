import runpy
from pathlib import Path

import pytest

from partwise import PartwiseError
from partwise.recipes.loader import built_in, load_recipe


def loaded(tmp_path, text):
    (tmp_path / "mine.toml").write_bytes(text.encode())
    return load_recipe(str(tmp_path / "mine.toml"))


def test_every_built_in_recipe_loads():
    concepts = {name: load_recipe(name).partition.concepts for name in built_in()}
    as_the_paper = {"paper-birds": 5, "paper-faces": 6, "birds-pooled": 5, "faces-pooled": 6}
    assert concepts == {"birds": 6, "faces": 6, "quick": 3, **as_the_paper}


@pytest.mark.parametrize(("name", "size", "rate"), [("paper-birds", 448, 5e-5), ("paper-faces", 224, 1e-4)])
def test_the_paper_s_recipes_hold_the_paper_s_settings(name, size, rate):
    recipe = load_recipe(name)
    assert "resnet101" in recipe.backbone.name and recipe.partition.size == size
    assert (recipe.gate.gamma, recipe.gate.mixing, recipe.experts.isolated) == (1, "probabilities", False)
    for stage in (recipe.partition, recipe.experts, recipe.gate, recipe.black_box):
        assert (stage.optimiser, stage.learning_rate, stage.weight_decay, stage.epochs) == ("sgd", rate, 5e-4, 200)


def test_a_file_from_notepad_can_change_one_key_of_a_built_in_recipe(tmp_path):
    recipe = loaded(tmp_path, '\ufeffbase = "faces"\r\n[tuning]\r\nepochs = 3\r\n')
    assert (recipe.tuning.epochs, recipe.tuning.sizes) == (3, (32, 32, 40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[partition]\nconcets = 3", "partition.concets is not a key. Did you mean partition.concepts?"),
        ("gamma = 2", "Did you mean gate.gamma?"),
        ("[gates]\ngamma = 2", "gates is not a key. Did you mean gate?"),
        ('[gate]\nmixing = "logit"', "gate.mixing cannot be 'logit'. Did you mean logits?"),
        ("[partition]\nconcepts = 40", "partition.concepts cannot be 40: it should be less than or equal to 8"),
        ("[experts]\nsize = 300", "try 294"),
        ('base = "faces"\n[experts]\nsize = 51', "multiple of 4, and 51 is not; try 52"),
        ('[tuning]\nnetwork = "convolutional"', "needs tuning.epochs"),
        ('base = "bird"', "Did you mean birds?"),
        ("version = 5", "needs a newer Partwise"),
        ("version = 0", "write version = 4"),
        ("[[tuning.stretches]]\nepoch = 1", "Did you mean tuning.stretches.epochs?"),
        ('version = 2\nbase = "faces"\n[experts]\nsolver = "descent"', "experts.solver has no effect"),
        ("version = 2\n[tuning]\ndrop_path = 0.1", "tuning.drop_path has no effect"),
        ("version = 2\nexperts.crop = false\nexperts.margin = 0", "experts.margin has no effect"),
        ("version = 2\nexperts.own_share = 0.5", "experts.own_share has no effect"),
        ('version = 2\nbase = "birds"\n[experts]\nsolver = "descent"\nown_share = 0.5', "own_share has no effect"),
        ('version = 2\nbase = "birds"\n[experts]\nrefit = false\nown_share = 0.5', "own_share has no effect"),
        ("version = 2\nblack_box.pretrained = true", "black_box.pretrained has no effect"),
        ('version = 2\nfinder = "faces"', "needs preparation.size = 48"),
        ("concepts: 3", "not valid TOML"),
    ],
)
def test_a_wrong_key_or_value_is_named_with_the_nearest_valid_one(tmp_path, text, message):
    with pytest.raises(PartwiseError) as caught:
        loaded(tmp_path, text)
    assert message in str(caught.value)


def test_a_key_that_is_unused_for_two_reasons_is_named_once(tmp_path):
    with pytest.raises(PartwiseError) as caught:
        loaded(tmp_path, 'version = 2\n[experts]\nsolver = "descent"\nown_share = 0.5')
    assert str(caught.value).count("experts.own_share") == 1


def test_an_unused_key_in_a_version_1_recipe_is_only_a_warning(tmp_path, caplog):
    assert loaded(tmp_path, 'base = "faces"\n[gate]\nfolds = 3').gate.folds == 3
    assert "gate.folds has no effect" in caplog.text


def test_another_backbone_does_not_inherit_the_base_s_revision(tmp_path):
    assert loaded(tmp_path, 'base = "quick"\nbackbone.name = "facebook/dinov2-base"').backbone.revision == "main"
    assert loaded(tmp_path, 'base = "quick"\nbackbone.name = "facebook/dinov2-small"').backbone.revision != "main"


def test_a_stretch_takes_what_it_leaves_out_from_tuning(tmp_path):
    stretches = "stretches = [{ epochs = 1 }, { epochs = 2, batch = 4 }]"
    first, second = loaded(tmp_path, f"version = 2\n[tuning]\nbatch = 9\n{stretches}").tuning.schedules()
    assert [(each.epochs, each.batch) for each in (first, second)] == [(1, 9), (2, 4)]


def test_epochs_take_the_place_of_the_base_s_stretches(tmp_path):
    (only,) = loaded(tmp_path, 'version = 2\nbase = "faces"\ntuning.epochs = 7').tuning.schedules()
    assert only.epochs == 7


def test_the_manual_s_list_of_keys_is_up_to_date():
    script = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "recipe_keys.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run `make docs`"
