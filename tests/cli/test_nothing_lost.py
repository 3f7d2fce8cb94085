"""A command's files: they replace nothing of the user's, survive a run that ends badly, and never become labels."""

import csv
import errno
import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from PIL import ImageEnhance, ImageOps

from partwise.cli import explain, main, outputs
from partwise.data import DataError, open_dataset
from partwise.evaluation import measurement
from partwise.evaluation.image_table import table_paths
from partwise.explain import table
from partwise.model.encoders import Encoded, IsolatedEncoder
from support import tiny
from support.datasets import save


@pytest.fixture
def run(toy_folder, tmp_path, monkeypatch, capsys):
    """In a folder of its own, where `photos` has four new toys of two classes, and one of each is filed wrongly."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "cache"))
    for seed, (folder, toy) in enumerate([("red", "red"), ("red", "green"), ("green", "green"), ("green", "red")], 50):
        save(tiny.toy(f"{toy} toy", seed), tmp_path / "photos" / f"{folder} toy" / f"{seed}.png")

    def call(command):
        return main([*command.split(), "--model", str(toy_folder)]), *capsys.readouterr()

    return call


def rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def fill_disk_under(monkeypatch, name):
    write_whole = outputs.write_whole

    def write(path, contents):
        if path.parent.name == name:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_whole(path, contents)

    monkeypatch.setattr(outputs, "write_whole", write)


def test_its_own_verdicts_are_never_taken_for_labels(run, toy_model, tmp_path):
    assert (
        run("evaluate --data photos --csv photos/results.csv")[0] == run("explain photos --csv photos/all.csv")[0] == 0
    )
    page = [table.row(toy_model.card, path.name, toy_model.explain(path)) for path in Path("photos").rglob("*.png")]
    Path("photos/partwise.csv").write_bytes(table.to_csv(page))
    Path("photos/resaved.csv").write_bytes(Path("photos/results.csv").read_bytes().replace(b",", b";"))
    assert json.loads(run("evaluate --data photos --json")[1])["accuracy"] == 0.5
    with pytest.raises(DataError, match="a model's verdicts"):
        open_dataset(tmp_path / "photos/results.csv")


def test_other_labels_are_a_question_and_do_not_replace_the_gallery_s_table(run, toy_model):
    Path("photos/fixed.csv").write_text(
        "image,label\n50.png,red toy\n51.png,green toy\n52.png,green toy\n53.png,red toy"
    )
    status, _, errors = run("evaluate --data photos")
    assert status == 1 and "--classes-from" in errors
    assert "50.00% right" in run("evaluate --data photos --classes-from outer")[1]
    assert "from the column label in fixed.csv" in run("evaluate --data photos --classes-from label")[1]
    assert len(table_paths(toy_model.folder, toy_model.card)) == 3


def test_a_photo_in_which_no_concept_is_seen_has_no_verdict_anywhere_and_is_never_right(run, toy_model, monkeypatch):
    def blind(*given):
        features, present = forward(*given)
        return Encoded(features, present & False)

    first, forward = toy_model.card.classes[0], IsolatedEncoder.forward
    save(tiny.toy(first, 99), Path("blind", first, "0.png"))
    monkeypatch.setattr(IsolatedEncoder, "forward", blind)
    line = json.loads(run("explain blind --json --csv explained.csv")[1])
    scores = json.loads(run("evaluate --data blind --json --csv scored.csv")[1])
    (explained,), (scored,) = rows("explained.csv"), rows("scored.csv")
    for column in ("class", "label", "probability", "rival"):
        assert (line[column], explained[column], scored[column]) == (None, "", "")
    assert "No verdict" in run("explain blind")[1] and (scored["right"], scores["accuracy"]) == ("False", 0)


@pytest.fixture
def trainers_home(toy_folder, tmp_path):
    """Where a model's thumbnails are kept."""
    shutil.copytree(os.environ["PARTWISE_HOME"], tmp_path / "home")


def test_a_near_copy_of_a_training_photo_is_counted_without_the_training_photos(trainers_home, run, toys):
    original = next(sample for sample in open_dataset(toys).train if sample.name.startswith("red toy"))
    save(ImageEnhance.Brightness(ImageOps.mirror(original.image())).enhance(0.8), Path("relit/red toy/copy.png"))
    assert json.loads(run("evaluate --data relit --json")[1])["duplicates"] == 1


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("explain photos --report first.png", "first.png"),
        ("explain photos --report page.html", "page.html"),
        ("explain photos --report page.html", "page-2.html"),
        ("explain photos --csv labels.csv", "labels.csv"),
        ("evaluate --data photos --csv labels.csv", "labels.csv"),
    ],
)
def test_no_output_replaces_a_file_of_the_user_s(run, command, name):
    Path(name).write_text(mine := "image,label\n1.png,cat\n" if "csv" in name else "<!doctype html>My Partwise notes")
    status, _, errors = run(command)
    assert (status, Path(name).read_text()) == (1, mine) and f"{name} is not" in errors


def test_an_output_replaces_an_earlier_one_of_its_own_kind_only(run):
    assert run("explain photos --csv out.csv")[0] == 0
    shutil.rmtree("photos/green toy"), shutil.copy("photos/red toy/50.png", "one.png")
    assert [run("explain one.png --csv out.csv --report out.html")[0] for _ in range(2)] == [0, 0]
    assert run("evaluate --data photos --csv out.csv")[0] == 1 and len(rows("out.csv")) == 1
    assert [run("evaluate --data photos --csv scores.csv")[0] for _ in range(2)] == [0, 0]


def files():
    return {path.name: path.read_bytes() for path in Path().glob("out*")}


@pytest.mark.parametrize(("sent", "report"), [(signal.SIGINT, "--report"), (signal.SIGTERM, "--combined-report")])
def test_an_interrupted_run_replaces_nothing_and_keeps_what_it_got_beside_it(run, monkeypatch, sent, report):
    command = f"explain photos --csv out.csv {report} out.html"
    run(command)
    before, handler = files(), signal.getsignal(signal.SIGTERM)
    with monkeypatch.context() as patch:
        patch.setattr(explain, "_print", lambda photo, *_: photo.endswith("50.png") and os.kill(os.getpid(), sent))
        status, _, errors = run(command)
        assert (status, signal.getsignal(signal.SIGTERM)) == (128 + sent, handler) and "2 not reached" in errors
        assert [row["label"] for row in rows("out.partial.csv")] == ["Green toy", "Red toy"]
        if report == "--report":
            assert set(files()) - set(before) == {"out.partial.csv", "out-1.partial.html", "out-2.partial.html"}
        else:
            assert b"This report is partial" in files()["out.partial.html"]
        run("explain photos --csv out.csv")
        assert Path("out.partial-2.csv").exists()
    assert files().items() >= before.items()
    kept = files()
    Path("photos/green toy/52.png").write_bytes(Path("photos/red toy/50.png").read_bytes())
    assert run(command)[0] == 0 and set(files()) == set(kept)
    assert all(files()[name] != before[name] for name in before.keys() & {"out.csv", "out.html", "out-1.html"})


@pytest.mark.parametrize("given", ["phtoos", "photos/*.jgp", "empty", "broken.png", "one.png phtoos"])
def test_a_mistyped_folder_replaces_no_table(run, given):
    Path("empty").mkdir(), Path("broken.png").write_text("no photo"), shutil.copy("photos/red toy/50.png", "one.png")
    run("explain photos --csv out.csv")
    assert (run(f"explain {given} --csv out.csv")[0], len(rows("out.csv"))) == (1, 4)
    assert Path("out.partial.csv").exists() == ("one.png" in given)
    assert (run("explain one.png broken.png --csv out.csv")[0], len(rows("out.csv"))) == (1, 2)


@pytest.mark.parametrize(
    ("command", "name", "old", "new"),
    [
        ("explain photos --csv", "out.csv", b"\r\n", b",my notes\r\n"),
        ("evaluate --data photos --csv", "out.csv", b"Red toy", b"Red car"),
        ("explain photos/*/50.png --report", "out.html", b"<main>", b"<main>My notes"),
    ],
)
def test_an_output_that_the_user_has_edited_is_theirs(run, command, name, old, new):
    run(f"{command} {name}")
    Path(name).write_bytes(edited := Path(name).read_bytes().replace(old, new))
    status, _, errors = run(f"{command} {name}")
    assert (status, files()) == (1, {name: edited}) and "would be overwritten" in errors


def test_a_table_that_is_edited_during_the_run_is_kept_too(run, monkeypatch):
    run("explain photos --csv out.csv")
    monkeypatch.setattr(explain, "_print", lambda *_: Path("out.csv").write_text("my notes"))
    assert "Wrote out.new.csv" in run("explain photos --csv out.csv")[2]
    assert (files()["out.csv"], len(rows("out.new.csv"))) == (b"my notes", 4)


def test_a_full_disk_is_named_and_loses_neither_the_batch_nor_the_table(run, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fill_disk_under(monkeypatch, "full")
    status, _, errors = run("explain photos --report full/why.html --csv full/out.csv")
    (spare,) = tmp_path.glob("partwise-*/out.csv")
    assert status == 1 and len(rows(spare)) == 4
    assert "why-4.html cannot be written: No space" in errors and f"The table is in {spare}" in errors


def test_a_cache_that_cannot_be_written_stops_only_what_needs_it(run, monkeypatch):
    monkeypatch.setenv("PARTWISE_CACHE", str(Path(shutil.make_archive("photos", "zip", "photos")).absolute() / "cache"))
    assert run("evaluate --data photos --csv out.csv")[0] == 0 and len(rows("out.csv")) == 4
    status, _, errors = run("evaluate --data photos.zip")
    assert status == 1 and "could not be unpacked in" in errors and "Errno" not in errors


def test_the_cache_is_not_cleared_under_a_running_evaluation(run, monkeypatch):
    read, statuses = measurement.read_as_explained, []
    monkeypatch.setattr(
        measurement, "read_as_explained", lambda *given: statuses.append(main(["cache", "--clear"])) or read(*given)
    )
    shutil.make_archive("photos", "zip", "photos")
    assert json.loads(run("evaluate --data photos.zip --json")[1])["images"] == 4 and statuses == [1]
