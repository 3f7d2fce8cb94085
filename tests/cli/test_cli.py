import json
import shutil
import subprocess
import sys

import pytest

from partwise.cli import main
from support import tiny
from support.explanations import SAMPLES, assert_adds_up


@pytest.fixture
def run(capsys):
    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_bad_files_get_a_line_each_and_the_batch_goes_on(run, toy_folder, toys, tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "paper.jpg").write_bytes(b"%PDF-1.7")
    photos = [tmp_path / "empty.jpg", toys / "red toy/0.png", tmp_path / "paper.jpg", toys / tiny.TRICKY / "0.png"]
    status, output, _ = run("explain", *photos, "--model", toy_folder, "--json")
    empty, red, paper, tricky = lines(output)
    assert status == 1 and [line["image"] for line in lines(output)] == list(map(str, photos))
    assert (set(empty), "empty" in empty["error"], "PDF" in paper["error"]) == ({"image", "error"}, True, True)
    assert (red["class"], tricky["class"]) == ("red toy", tiny.TRICKY)
    assert_adds_up(red, classes=4)


def test_a_photo_s_answer_does_not_depend_on_its_batch(run):
    photos = sorted((SAMPLES / "birds").iterdir())
    together, (alone,) = (lines(run("explain", *some, "--json")[1]) for some in (photos, photos[2:3]))
    assert together[2]["class"] == alone["class"]
    assert together[2]["logit"] == pytest.approx(alone["logit"], rel=0.02)


def test_hide_and_report(run, toy_model, toys, tmp_path):
    hidden, photo = toy_model.card.concepts[1], toys / "red toy/0.png"
    command = ["explain", photo, "--model", toy_model.folder]
    status, output, _ = run(*command, "--hide", hidden, "--json", "--report", tmp_path / "why.html")
    assert status == 0 and lines(output)[0]["concepts"][1]["weight"] == 0
    assert "Hidden" in (tmp_path / "why.html").read_text(encoding="utf-8")
    assert "Red toy (" in run(*command)[1]


def test_all_faces_lists_each_face_and_no_face_is_an_error(run):
    photos = [SAMPLES / "faces" / "two-portraits.jpg", SAMPLES / "birds" / "white-pelican.jpg"]
    status, output, _ = run("explain", *photos, "--model", "faces", "--all-faces", "--json")
    two, none = lines(output)
    assert status == 1 and "No face" in none["error"]
    assert len(two["faces"]) == 2 and two["faces"][0]["probability"] == two["probability"]


def test_training_ends_with_a_summary_that_evaluate_repeats(run, backbones, toys, tmp_path):
    data = shutil.copytree(toys, tmp_path / "data")
    (data / "red toy" / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    recipe = tiny.write_recipe(tiny.FROZEN, backbones, tmp_path / "mine.toml")
    command = ["train", recipe, "--data", data, "--out", tmp_path / "out"]
    status, output, _ = run(*command)
    assert status == 0 and all(words in output for words in ("the black box's", "broken.jpg", "partitions.jpg"))
    assert "--overwrite" in run(*command)[2]
    assert lines(run("evaluate", "--model", tmp_path / "out", "--data", data, "--json")[1])[0]["accuracy"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("explain a.jpg --model nothing", "There is no model 'nothing'"),
        ("explain a.jpg --hide antenna --json", "There is no part 'antenna'"),
        ("explain a.jpg --all-faces", "--model faces"),
        ("train quik --data . --out x", "Did you mean quick?"),
        ("train quick --data nowhere --out x", "nowhere does not exist"),
        ("evaluate --model birds --data nowhere", "nowhere does not exist"),
        ("dashboard --model nowhere", "There is no model"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(run, arguments, cause):
    status, output, errors = run(*arguments.split())
    assert (status, output, errors.count("\n")) == (1, "", 1) and cause in errors


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import partwise.cli", {"torch", "numpy", "pydantic", "streamlit"}),
        (
            "import pkgutil, importlib, partwise\n"
            "for m in pkgutil.walk_packages(partwise.__path__, 'partwise.'):\n"
            "    m.name.endswith('__main__') or importlib.import_module(m.name)",
            {"streamlit", "partwise_dashboard"},
        ),
    ],
)
def test_help_imports_nothing_heavy_and_the_engine_never_imports_streamlit(code, unwanted):
    modules = subprocess.check_output([sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], text=True)
    assert not unwanted & set(modules.split())
