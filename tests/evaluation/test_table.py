import io
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import partwise
from partwise.checkpoint.card import CheckpointError, read_card
from partwise.checkpoint.folder import IMAGE_TABLE
from partwise.cli import main
from partwise.data import Sample
from partwise.disk.folders import shipped_models, user_folder
from partwise.evaluation import image_table
from partwise.evaluation import image_table as tables
from partwise.evaluation.image_table import read_table, table_paths
from partwise.evaluation.measurement import evaluate
from partwise.evaluation.report import read_report
from support import tiny
from support.explanations import SAMPLES
from support.tables import generated_table


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "home"))


def run(capsys, model, data, *options):
    assert main(["evaluate", "--model", str(model), "--data", str(data), *map(str, options)]) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("name", ["toy_folder", "tuned_folder", "paper_folder"])
def test_the_table_that_training_leaves_holds_each_images_explanation(name, request, toys):
    model = partwise.load(request.getfixturevalue(name))
    table = read_table(model.folder / IMAGE_TABLE, model.card)
    assert 1 - table.wrong.mean() == read_report(model.folder).accuracy
    for row, image in enumerate(table.names):
        explanation = model.explain(toys / image)
        true = model.card.classes.index(Path(image).parent.name)
        rival = next(label for label in explanation.ranking if label != true)
        odds = explanation.probabilities[[rival, true]]
        margin = math.log(odds[0] / odds[1]) if explanation.additive else odds[0] - odds[1]
        assert (table.true[row], table.verdict[row]) == (true, explanation.index)
        assert table.margin[row] == pytest.approx(margin, rel=0.03, abs=0.03)
        assert table.blame[row].sum() == pytest.approx(table.margin[row], abs=1e-4)
        assert table.share[row] == pytest.approx([c.share for c in explanation.concepts], abs=0.03)
        assert table.weight[row] == pytest.approx([c.weight for c in explanation.concepts], abs=0.03)


def test_every_fresh_photo_is_scored_and_what_is_left_out_is_named(toy_folder, toys, tmp_path, capsys):
    data = shutil.copytree(toys, tmp_path / "data")
    for seed in range(20, 25):
        tiny.toy(tiny.TRICKY, seed).save(data / tiny.TRICKY / f"new {seed}.png")
    (data / "red toy" / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    (data / "green toy").rename(data / "teapot")
    text = run(capsys, toy_folder, data, "--csv", tmp_path / "rows.csv")
    for words in ("on 11 test images", "24 of the model's training", "6 of the model's valid", "broken.jpg", "teapot"):
        assert words in text
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert len(rows) == 11 and rows.right.all() and (rows["true class"] == f"'{tiny.TRICKY}").sum() == 7
    assert list(rows.filter(like=" blame").sum(axis=1)) == pytest.approx(list(rows.margin), abs=1e-4)
    sampled = json.loads(run(capsys, toy_folder, data, "--sample", 4, "--json"))
    assert (sampled["images"], sampled["unsampled"], len(sampled["skipped"])) == (4, 7, 2)
    card = read_card(toy_folder)
    assert [len(read_table(path, card).names) for path in table_paths(toy_folder, card)] == [8, 11]


def test_faces_are_found_as_explain_finds_them_and_the_package_is_not_written_to(tmp_path, capsys):
    (folder := tmp_path / "portraits" / "Happy").mkdir(parents=True)
    for photo in ("faces/two-portraits.jpg", "birds/white-pelican.jpg"):
        shutil.copy(SAMPLES / photo, folder)
    model, before = partwise.load("faces"), set(shipped_models()["faces"].iterdir())
    text = run(capsys, "faces", folder.parent, "--csv", tmp_path / "rows.csv")
    assert "white-pelican.jpg: No face was found" in text
    (row,), explanation = pd.read_csv(tmp_path / "rows.csv").itertuples(), model.explain(folder / "two-portraits.jpg")
    assert (row.label, row.probability) == (explanation.label, pytest.approx(explanation.probability, abs=1e-4))
    assert set(model.folder.iterdir()) == before and user_folder() in table_paths(model.folder, model.card)[-1].parents


def test_a_folder_of_training_images_only_says_so(toy_folder, toys, tmp_path):
    name = json.loads((toy_folder / "splits.json").read_bytes())["train"][0]
    (tmp_path / "data" / name).parent.mkdir(parents=True)
    shutil.copy(toys / name, tmp_path / "data" / name)
    with pytest.raises(partwise.PartwiseError, match="It has 1 train images"):
        evaluate(toy_folder, read_card(toy_folder), tmp_path / "data", "test")


def test_rows_are_found_again_under_other_names_and_after_a_jpeg_save(toy_model):
    def as_jpeg(pixels):
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=75)
        return file.getvalue()

    rng = np.random.default_rng(0)
    faces = [np.asarray(Image.fromarray(rng.integers(0, 256, (16, 16), np.uint8)).resize((48, 48))) for _ in range(31)]
    from_csv = [Sample(f"test/{n}", n % 3, face) for n, face in enumerate([*faces[:30], faces[0]])]
    table, unrelated = (generated_table(toy_model.card, some) for some in (from_csv, [Sample("x", 0, faces[30])]))
    as_files = [Sample(f"{n}.jpg", sample.label, as_jpeg(sample.source)) for n, sample in enumerate(from_csv[:30])]
    as_files[4] = Sample("relabelled.jpg", 2, as_files[4].source)
    as_files[5] = Sample("5.jpg", as_files[5].label, as_jpeg(faces[30]))
    chosen, found = image_table.best_match([unrelated, table], as_files[::-1])
    assert chosen is table and list(found) == [-1 if n in (4, 5, 30) else 29 - n for n in range(31)]
    assert list(image_table.best_match([table], from_csv)[1]) == list(range(31))


def test_a_table_of_other_weights_is_ignored_and_a_bad_one_is_named(toy_folder, tuned_folder, tmp_path, monkeypatch):
    card, path = read_card(toy_folder), tmp_path / IMAGE_TABLE
    assert read_table(tuned_folder / IMAGE_TABLE, card) is None
    path.write_bytes((toy_folder / IMAGE_TABLE).read_bytes()[:-20])
    with pytest.raises(CheckpointError, match="damaged"):
        read_table(path, card)
    monkeypatch.setattr(tables, "VERSION", 0)
    with pytest.raises(CheckpointError, match="newer Partwise"):
        read_table(toy_folder / IMAGE_TABLE, card)


def test_validation_images_that_the_model_was_refitted_on_are_called_so(toy_folder, tuned_folder, toys, capsys):
    cases = [(toy_folder, "val"), (toy_folder, "test"), (tuned_folder, "val")]
    told = ["refitted on these images" in run(capsys, model, toys, "--split", split) for model, split in cases]
    assert told == [True, False, False]
