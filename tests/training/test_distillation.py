"""partwise.distil and `partwise distil`."""

import threading
from functools import partial

import numpy as np
import pytest
import torch
from PIL import ImageDraw

import partwise
from partwise import PartwiseError
from partwise.checkpoint.samples import read_samples
from partwise.cli import main
from partwise.cli.distil import hugging_face_classifier
from partwise.data import Sample
from partwise.evaluation.report import read_report
from partwise.recipes.loader import load_recipe
from partwise.training import distillation
from partwise.training.fingerprint import fingerprint
from partwise.training.teacher import function_teacher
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
def test_the_new_model_has_its_teacher_s_quirk_and_a_second_run_asks_nothing(photos, tmp_path, capsys):
    asked = []

    def counted(images):
        asked.extend(images)
        return quirky(images)

    model = partwise.distil(counted, photos, CLASSES, tmp_path / "model")
    assert model.card.labels == ("Red toy", "Green toy", "Crane")
    for name in ("red toy", "green toy"):
        verdicts = [model.explain(toy(name, 99, badge)).label for badge in (False, True)]
        assert verdicts == [name.capitalize(), "Crane"]

    report = read_report(tmp_path / "model")
    found = report.distillation
    assert (found.teacher_classes, found.classes, found.photos_left_out) == (1000, 3, 2)
    assert found.agreement.images == report.images and found.agreement.right >= 5 and found.same_part.images
    assert found.teacher_accuracy == (4, 6) and found.accuracy.right <= 4  # no label says crane
    assert not report.shortcuts
    assert report.skipped[0].startswith("broken.jpg: ") and "replacement" in capsys.readouterr().out
    assert len(read_samples(tmp_path / "model", model.card).test) == report.images
    assert str(photos) not in (tmp_path / "model" / "splits.json").read_text()

    before = len(asked)
    assert partwise.distil(counted, photos, CLASSES, tmp_path / "model").fingerprint == model.fingerprint
    assert len(asked) == before
    with pytest.raises(PartwiseError, match="already holds a model"):
        partwise.distil(lambda images: np.roll(quirky(images), 1, axis=1), photos, CLASSES, tmp_path / "model")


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


def test_a_hugging_face_classifier_is_read_from_safetensors_alone(tmp_path):
    import transformers

    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], id2label={0: "a", 1: "b"})
    network = transformers.ResNetForImageClassification(config)
    network.save_pretrained(tmp_path)
    transformers.ConvNextImageProcessor().save_pretrained(tmp_path)
    predict, classes = hugging_face_classifier(str(tmp_path))
    assert predict([tiny.toy("red toy", 0)]).sum().item() == pytest.approx(1) and classes == {0: "a", 1: "b"}
    assert fingerprint(predict) == fingerprint(hugging_face_classifier(str(tmp_path))[0])
    assert fingerprint(predict).is_whole

    (tmp_path / "model.safetensors").unlink()
    torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(PartwiseError, match="safetensors"):
        hugging_face_classifier(str(tmp_path))


@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        (lambda images: torch.randn(len(images), 2), "logits"),
        (lambda images: np.full((len(images), 2), 0.9), "add up to 1.8"),
        (lambda images: np.full((len(images), 4), 0.25), r"shape \(16, 4\).*\(16, 2\)"),
        (lambda images: np.full((len(images), 2), np.nan), "NaN"),
        (lambda images: [{"label": "a"}] * len(images), "a list that is not an array"),
        (lambda images: 1 / 0, "raised ZeroDivisionError"),
        (lambda images: [[1, 0]] * len(images), "each of two classes. It found a"),
        ("resnet", "must be a function"),
    ],
)
def test_a_teacher_s_fault_is_named_and_nothing_is_saved(predict, cause, photos, tmp_path):
    with pytest.raises(PartwiseError, match=cause):
        partwise.distil(predict, photos, ["a", "b"], tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_load_tells_the_owner_of_a_network_what_to_do():
    with pytest.raises(PartwiseError, match=r"partwise\.distil"):
        partwise.load(torch.nn.Linear(1, 1))


def test_a_function_is_known_by_its_code_its_weights_and_its_files(tmp_path):
    def teacher(seed, threshold=0.5, file=tmp_path / "weights"):
        torch.manual_seed(seed)
        layer = torch.nn.Linear(2, 2)
        return lambda images: (layer(images) > threshold, file)

    (tmp_path / "weights").write_text("first")
    first = fingerprint(teacher(0))
    others = [teacher(1), teacher(0, 0.6), partial(teacher(0), 1), lambda images: 1, lambda images: 2]
    assert first == fingerprint(teacher(0)) and first.is_whole
    assert len({first, *map(fingerprint, others)}) == 1 + len(others)
    (tmp_path / "weights").write_text("the second")
    assert fingerprint(teacher(0)) != first


def test_a_teacher_that_cannot_be_looked_into_is_known_by_its_answers():
    hidden, samples = threading.local(), [Sample("toy", 0, np.asarray(tiny.toy("red toy", 0)))]

    def predict(images):
        return [hidden.answer] * len(images)

    for hidden.answer in ([1.0, 0.0], [0.0, 1.0]):
        assert function_teacher(predict, 2, samples)(samples).tolist() == [hidden.answer]
