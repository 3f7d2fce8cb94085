"""The Train page's photos and its run, without a browser."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from partwise import PartwiseError
from partwise.checkpoint import library
from partwise.checkpoint.card import read_card
from partwise.data import open_dataset
from partwise.data.copies import describe_copies
from partwise.images import encode
from partwise.runtime.progress import Phase, Progress
from partwise.training.projects import project, records, runs
from partwise.training.projects.worker import FITTING, Estimator
from support import tiny
from support.datasets import write_classes

RELEASED = Path(__file__).parents[1] / "fixtures" / "v2" / "training"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "home"))


@pytest.fixture
def processes(monkeypatch):
    """Those that were started. Each is a real process, which fails at once."""
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(runs, "_child", None)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *_, **__: started.append(popen([sys.executable, "-c", "exit(1)"])) or started[-1]
    )
    return started


def photo(seed):
    return encode(tiny.toy("red toy", seed), "PNG")


def test_dropped_photos_add_to_a_folder_s_class_and_never_touch_the_folder(tmp_path):
    folder = write_classes(tmp_path / "pets", tabby_cat=5, dog=5)
    project.use_folder(folder)
    project.name_class("1", " Tabby cat ")
    for name, seed in (("../a.png", 1), ("../a.png", 1), ("../a.png", 2)):
        project.add_photo("1", name, photo(seed))
    dataset = project.current().open()
    added = {s.name: dataset.classes[s.label] for s in dataset.train + dataset.val + dataset.test if "added" in s.name}
    assert added == {"added/1/_a.png": "tabby_cat", "added/1/_a (2).png": "tabby_cat"}
    project.discard()
    assert len(list(folder.rglob("*.jpg"))) == 10 and not project.home().exists()


def test_a_refused_zip_leaves_the_earlier_one_and_a_good_one_replaces_it(tmp_path):
    packed = shutil.make_archive(tmp_path / "pets", "zip", write_classes(tmp_path / "pets", cat=5, dog=5))
    assert [project.use_zip("pets.zip", Path(packed).read_bytes()) for _ in range(2)] == [True, False]
    with pytest.raises(PartwiseError, match="not a zip"):
        project.use_zip("junk.zip", b"junk")
    assert project.current().open().classes == ("cat", "dog") and len(list(project.home().glob("zips/*"))) == 1


def test_copies_that_would_mislead_are_told_first(tmp_path):
    write_classes(tmp_path, cat=6, dog=6)
    shutil.copy(tmp_path / "cat" / "0.jpg", tmp_path / "cat" / "twin.jpg")
    shutil.copy(tmp_path / "cat" / "1.jpg", tmp_path / "dog" / "stray.jpg")
    assert describe_copies(open_dataset(tmp_path)) == [
        "cat/1.jpg, dog/stray.jpg are the same image, in different classes.",
        "cat/0.jpg, cat/twin.jpg are the same image.",
    ]


def test_a_process_that_dies_is_reported_and_started_again_only_on_request(processes):
    runs.start(3)
    processes[0].wait()
    for _ in range(2):
        runs.carry_on()
    assert "failed" in runs.status(runs.request()).error and len(processes) == 1
    runs.try_again()
    runs.carry_on()
    runs.stop()
    assert len(processes) == 2 and not runs.folder().exists()


def test_a_model_joins_the_library_once_it_is_trained_and_accepted(toy_folder, processes):
    runs.start(3)
    shutil.copytree(toy_folder, runs.model(asked := runs.request()))
    runs.Parts(names=["a", "b", "c"], pictures=[], warnings=[]).write(runs.results(asked) / "parts.json")
    runs.name_parts(3, {0: "B"})
    with pytest.raises(PartwiseError, match="both be called"):
        runs.accept()
    runs.carry_on()
    assert not library.kept()
    runs.name_parts(3, {0: "hat"})
    runs.accept()
    for _ in range(2):
        runs.carry_on()
    assert [read_card(folder).concepts for folder in library.kept().values()] == [("hat", "b", "c")]
    assert project.current().trained == (asked.token, "toys") and not runs.folder().exists()


def test_a_name_that_was_typed_for_earlier_parts_is_not_given_to_the_new_ones(processes):
    runs.start(3)
    runs.ask_for(2)
    with pytest.raises(PartwiseError, match="parts have changed"):
        runs.name_parts(3, {0: "hat"})
    assert runs.request().names == {}


def test_parts_are_kept_only_when_photos_have_been_added_and_none_has_gone(toy_folder, toys, tmp_path):
    def earlier(concepts=3):
        return runs.earlier_model(runs.Request(token="", concepts=concepts), project.current().open())

    project.use_folder(data := shutil.copytree(toys, tmp_path / "toys"))
    with project.editing() as gathered:
        gathered.trained = "", (kept := library.keep(toy_folder)).name
    assert earlier() is None and project.current().last_model(open_dataset(data)) == (kept, 0)
    (data / "red toy" / "new.png").write_bytes(photo(99))
    assert earlier() == kept and earlier(concepts=4) is None
    (data / "red toy" / "0.png").write_bytes(photo(98))
    assert earlier() is None


def test_a_released_project_starts_again_with_its_photos_and_names(processes):
    shutil.copytree(RELEASED, project.home())
    runs.carry_on()
    asked, gathered = runs.request(), project.current()
    assert (asked.concepts, asked.names, runs.parts(asked), len(processes)) == (3, {0: "hat"}, None, 1)
    assert (gathered.title, gathered.open().classes) == ("Toys", ("green toy", "red toy"))
    assert [len(gathered.photos(slot)) for slot in gathered.classes] == [5, 5]


def test_a_released_project_keeps_a_model_that_was_waiting_to_be_accepted(toy_folder, processes):
    shutil.copytree(RELEASED, project.home())
    shutil.copytree(toy_folder, runs.folder() / "3-whole" / "model")
    runs.carry_on()
    runs.accept()
    runs.carry_on()
    assert read_card(library.kept()["toys"]).concepts == ("hat", "part 2", "part 3") and not processes


def test_an_unfinished_run_of_the_third_release_has_its_parts_found_and_accepted_again(processes):
    shutil.copytree(RELEASED.parents[1] / "v3" / "training", project.home(), ignore=shutil.ignore_patterns("model"))
    runs.accept()
    runs.carry_on()
    asked = runs.request()
    assert (asked.accepted, asked.names, runs.parts(asked), len(processes)) == (False, {0: "hat"}, None, 1)


@pytest.mark.parametrize("method", ["read_bytes", "unlink"])
def test_a_record_that_windows_holds_for_a_moment_is_waited_for(method, monkeypatch):
    def refusing(path, **options):
        if refusals and refusals.pop():
            raise PermissionError(13, "The file is in use")
        return real(path, **options)

    asked, real = runs.Request(token="", concepts=3), getattr(Path, method)
    runs.Status(share=0.5).write(path := runs.results(asked) / "status.json")
    monkeypatch.setattr(Path, method, refusing)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    refusals = [True] * 1000
    with pytest.raises(PartwiseError, match="in use"):
        runs.status(asked), records.remove(path)
    refusals = [True] * 3
    assert runs.status(asked).share == 0.5
    records.remove(path)
    assert not path.exists() and not refusals


def test_the_time_left_is_the_passes_to_come_at_the_pace_so_far(tmp_path):
    estimator = Estimator(open_dataset(write_classes(tmp_path, a=10, b=10)), seed_images=200)
    total = sum(estimator.passes.values())
    assert estimator.update(Progress("any words", 0, 12, phase=Phase.CONCEPTS), 100).seconds_left is None
    status = estimator.update(Progress("any words", 10, 12, phase=Phase.CONCEPTS), 105)
    assert status.seconds_left == 0.5 * (total - 10) and status.share == pytest.approx(10 / total)
    assert estimator.update(Progress("other words", 0, 5, phase=Phase.SAVING), 106).seconds_left == 0.5 * FITTING


def test_watching_a_run_needs_no_torch():
    code = "import sys, partwise.training.projects.process; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
