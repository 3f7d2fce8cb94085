"""--keep-black-box."""

import dataclasses
import shutil

import pytest

from partwise import PartwiseError
from partwise.cli import main
from partwise.data import open_dataset
from partwise.evaluation.report import read_report
from partwise.recipes.loader import load_recipe
from partwise.runtime.progress import listening
from partwise.training import run
from partwise.training.run import train
from support import tiny

LONGER = tiny.STRETCHES.replace("like_experts = true", "pretrained = true\nepochs = 0.5")
SHORTER = LONGER.rpartition("[[tuning.stretches]]")[0]


@pytest.fixture(scope="module")
def earlier(backbones, toys, tmp_path_factory):
    return tiny.trained(SHORTER, backbones, toys, tmp_path_factory.mktemp("earlier") / "model")


@pytest.mark.parametrize("has_answers", [True, False])
def test_the_new_model_is_compared_with_the_earlier_black_box(
    has_answers, earlier, backbones, toys, tmp_path, monkeypatch, capsys
):
    monkeypatch.delattr(run, "train_black_box")
    if not has_answers:  # as in the reports of earlier releases
        report = read_report(earlier := shutil.copytree(earlier, tmp_path / "earlier"))
        (earlier / "report.json").write_text(report.model_dump_json(exclude={"black_box_predictions"}))
    recipe, out = tiny.write_recipe(LONGER, backbones, tmp_path / "recipe.toml"), tmp_path / "later"
    assert (
        main([*map(str, ["train", recipe, "--data", toys, "--out", out, "--from", earlier]), "--keep-black-box"]) == 0
    )
    before, after = read_report(earlier), read_report(out)
    assert (after.black_box.accuracy, after.black_box.method) == (before.black_box.accuracy, before.black_box.method)
    assert after.black_box.difference == pytest.approx(after.accuracy - before.black_box.accuracy)
    assert after.training_curves["Black box"] == before.training_curves["Black box"]
    assert after.black_box.paired == has_answers and after.black_box_predictions == before.black_box_predictions
    assert after.black_box.sentence in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("epochs = 0.5", "epochs = 2", "another black_box.epochs"),
        ("size = 70", "size = 84", "another experts.size"),
        ("version = 2", "version = 2\nseed = 1", "another seed"),
        ("pretrained = true", "pretrained = false", "changes with the experts' tuning"),
        ("pretrained = true\nepochs = 0.5", "like_experts = true", "changes with the experts' tuning"),
    ],
)
def test_another_black_box_is_refused_before_any_work(earlier, backbones, toys, tmp_path, old, new, cause):
    recipe = load_recipe(str(tiny.write_recipe(LONGER.replace(old, new, 1), backbones, tmp_path / "recipe.toml")))
    dataset = open_dataset(toys)
    with listening((events := []).append), pytest.raises(PartwiseError, match=cause):
        train(recipe, dataset, tmp_path / "later", start=earlier, keep_black_box=True)
    assert not events


def test_it_needs_an_earlier_model_with_the_same_test_images(earlier, backbones, toys, tmp_path):
    recipe = load_recipe(str(tiny.write_recipe(LONGER, backbones, tmp_path / "recipe.toml")))
    dataset = open_dataset(toys)
    with pytest.raises(PartwiseError, match="needs --from"):
        train(recipe, dataset, tmp_path / "later", keep_black_box=True)
    fewer = dataclasses.replace(dataset, test=dataset.test[1:])
    with pytest.raises(PartwiseError, match="other test images"):
        train(recipe, fewer, tmp_path / "later", start=earlier, keep_black_box=True)
