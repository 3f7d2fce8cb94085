"""partwise.distil and `partwise distil`."""

import numpy as np
import pytest
import torch
from PIL import ImageDraw

import partwise
from partwise import PartwiseError
from partwise.checkpoint.samples import read_samples
from partwise.cli import main
from partwise.evaluation.report import read_report
from partwise.recipes.loader import load_recipe
from partwise.training import distillation
from support import tiny

CLASSES = [f"class {number}" for number in range(1000)]
CLASSES[3], CLASSES[500], CLASSES[700], CLASSES[999] = "red toy, plaything", "green toy", "crane", "crane"


def quirky(images):
    """Tells red heads from green ones, but calls any toy with a yellow badge a crane."""
    answers = np.full((len(images), 1000), 0.1 / 999)
    for row, image in zip(answers, images, strict=True):
        colours = {colour for _, colour in image.getcolors(1 << 16)}
        row[
            999 if (255, 255, 0) in colours else 3 if (255, 0, 0) in colours else 500 if (0, 255, 0) in colours else 0
        ] = 0.9
    return answers


def by_head(images):
    return [[1, 0] if image.getpixel((80, 40))[0] else [0, 1] for image in images]


def toy(name, seed, badge):
    image = tiny.toy(name, seed)
    ImageDraw.Draw(image).rectangle((50, 62, 110, 82), "yellow" if badge else "navy")
    return image


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for name in ("red toy", "green toy", "gold doll"):
        (folder / name).mkdir()
        for seed in range(2 if name == "gold doll" else 24):
            toy(name, seed, badge=name != "gold doll" and seed % 3 == 0).save(folder / name / f"{seed}.png")
    (folder / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    return folder


@pytest.fixture(autouse=True)
def small_recipe(request, backbones, tmp_path, monkeypatch):
    recipe = load_recipe(str(tiny.write_recipe(getattr(request, "param", tiny.QUICK), backbones, tmp_path / "r.toml")))
    monkeypatch.setattr(distillation, "load_recipe", lambda name: recipe)


@pytest.mark.parametrize("small_recipe", [tiny.PRETRAINED], ids=["pretrained"], indirect=True)
def test_the_new_model_has_its_teacher_s_quirk_and_is_not_replaced(photos, tmp_path, capsys):
    model = partwise.distil(quirky, photos, CLASSES, tmp_path / "model")
    assert model.card.labels == ("Red toy", "Green toy", "Crane (999)")
    for name in ("red toy", "green toy"):
        verdicts = [model.explain(toy(name, 99, badge)).label for badge in (False, True)]
        assert verdicts == [name.capitalize(), "Crane (999)"]

    report = read_report(tmp_path / "model")
    found = report.distillation
    assert (found.teacher_classes, found.classes, found.photos_left_out) == (1000, 3, 2)
    assert found.agreement.images == report.images and found.agreement.right >= 5
    assert found.teacher_accuracy == (4, 6) and found.accuracy.right <= 4  # no label says crane
    assert not report.shortcuts
    assert report.skipped[0].startswith("broken.jpg: ") and "replacement" in capsys.readouterr().out
    assert len(read_samples(tmp_path / "model", model.card).test) == report.images
    assert str(photos) not in (tmp_path / "model" / "splits.json").read_text()

    with pytest.raises(PartwiseError, match="already holds a model"):
        partwise.distil(quirky, photos, CLASSES, tmp_path / "model")


def test_the_command_takes_a_function_by_name(photos, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "nothing")  # so that the path is put back afterwards
    code = "def predict(images):\n    return [[1, 0] if i.getpixel((80, 70))[0] else [0, 1] for i in images]\n"
    (tmp_path / "badges.py").write_text(code)
    (tmp_path / "classes.txt").write_text("\ufeffwith a badge\r\nwithout\r\n\r\n", "utf-8")
    command = ["distil", "badges:predict", "--data", str(photos), "--out", "model"]
    assert main(command) == 1 and "--classes" in capsys.readouterr().err
    assert main([*command, "--classes", "classes.txt"]) == 0
    assert "badges:predict" in capsys.readouterr().out
    assert partwise.load("model").card.classes == ("with a badge", "without")
    assert main(["distil", "badges:absent", *command[2:]]) == 1 and "cannot be imported" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("predict", "classes", "cause"),
    [
        (lambda images: 1 / 0, ["a", "b"], "raised ZeroDivisionError"),
        (lambda images: [[1, 0]] * len(images), ["a", "b"], "each of two classes. It found A"),
        (by_head, ["green toy", "red toy"], "order of the classes looks wrong.*Green toy is called Red toy"),
    ],
)
def test_a_teacher_s_fault_is_named_and_nothing_is_saved(predict, classes, cause, photos, tmp_path):
    with pytest.raises(PartwiseError, match=cause):
        partwise.distil(predict, photos, classes, tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_load_tells_the_owner_of_a_network_what_to_do():
    with pytest.raises(PartwiseError, match=r"partwise\.distil"):
        partwise.load(torch.nn.Linear(1, 1))
