"""A model is never lost, and never mixed up with another."""

import io
import shutil
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from partwise import PartwiseError
from partwise.charts.sheet import redraw_key
from partwise.checkpoint import library
from partwise.checkpoint.card import read_card
from partwise.checkpoint.folder import (
    SAMPLES,
    SHEET,
    check_destination,
    picture_path,
    reserved,
    shareable,
    write_folder,
)
from partwise.checkpoint.names import in_new_names, named_card, rename
from partwise.checkpoint.samples import read_samples, sample_file
from partwise.data import open_dataset
from partwise.disk.folders import shipped_models
from support.released import FIXTURES

NEW = {"weights.safetensors": b"new", "card.json": b"new"}


@pytest.fixture
def folder(toy_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "home"))
    return shutil.copytree(toy_folder, tmp_path / "model")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_second_run_into_one_folder_is_refused_at_once_even_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "out")
    with reserved(tmp_path / "out", False), pytest.raises(PartwiseError, match="Another run is training"):
        reserved(tmp_path / "link", True).__enter__()
    with reserved(tmp_path / "link", False) as real:
        assert real == tmp_path / "out" and not real.exists()


def test_a_run_that_finds_its_folder_taken_saves_beside_it(tmp_path):
    write_folder(tmp_path / "out", {"card.json": b"first"}, overwrite=False)
    with pytest.raises(PartwiseError, match=r"this one is in .*out-2"):
        write_folder(tmp_path / "out", NEW, overwrite=False)
    assert (contents(tmp_path / "out"), contents(tmp_path / "out-2")) == ({"card.json": b"first"}, NEW)


def test_the_current_folder_and_a_link_stay_what_they_are(tmp_path, monkeypatch):
    for name in ("here", "target"):
        (tmp_path / name).mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "target")
    monkeypatch.chdir(tmp_path / "here")
    for out in (Path(), tmp_path / "link"):
        check_destination(out, overwrite=False)
        write_folder(out, NEW)
        assert contents(out) == NEW
    assert (tmp_path / "link").is_symlink()


@pytest.mark.parametrize("moves", [0, 1])
def test_an_overwrite_that_was_killed_is_completed_and_keeps_only_the_user_s_files(folder, monkeypatch, moves):
    (folder / "notes.txt").write_bytes(b"mine")
    replace, allowed = Path.replace, iter(range(moves))

    def dying(path, target):
        if target.parent == folder and next(allowed, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        write_folder(folder, NEW)
    check_destination(folder, overwrite=True)
    assert contents(folder) == NEW | {"notes.txt": b"mine"}


def test_a_full_disk_is_found_before_training_and_named(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=3_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(PartwiseError, match=r"disk of .*out has 3 MB free"):
        check_destination(tmp_path / "new" / "out", overwrite=False)


def test_two_people_s_renames_are_merged_or_the_second_is_told(folder):
    seen = read_card(folder)
    first, second, third = seen.concepts
    rename(folder, ["hat", second, third], seen.nodes, seen)
    assert rename(folder, [first, "coat", third], seen.nodes, seen).concepts == ("hat", "coat", third)
    with pytest.raises(PartwiseError, match=f"renamed {first} to hat, so cap was not saved"):
        rename(folder, ["cap", second, third], seen.nodes, seen)
    assert rename(folder, seen.concepts, seen.nodes) == seen


def test_names_for_old_weights_never_reach_new_ones(folder):
    stale = read_card(folder).model_copy(update={"weights_sha256": "old"})
    with pytest.raises(PartwiseError, match="trained again"):
        rename(folder, ["a", "b", "c"], stale.nodes, stale)
    assert named_card(folder) == read_card(folder)


def test_warnings_and_the_sheet_take_the_new_names(folder):
    old, new = ["part", "part 2", "of"], ["of", "tail", r"\1"]
    assert in_new_names("The concepts part 2 and part look alike.", old, new) == "The concepts tail and of look alike."
    assert in_new_names("The concept of takes 90% of all.", old, new) == r"The concept \1 takes 90% of all."
    shutil.copy(FIXTURES / "v3" / "models" / "tinted" / SHEET, folder)
    redraw_key(folder, ["a", "b", "c"])
    with Image.open(picture_path(folder, SHEET)) as sheet:
        assert sheet.crop((200, sheet.height - 28, sheet.width, sheet.height)).convert("L").getextrema()[0] > 240


def test_a_model_goes_out_as_a_zip_and_comes_back_with_its_names_and_samples(folder, toys):
    write_folder(folder, contents(folder) | {SAMPLES: sample_file(dataset := open_dataset(toys))})
    card = rename(folder, ["a", "b", "c"], read_card(folder).nodes)
    added = library.add(io.BytesIO(library.pack(folder)), "toys.zip")
    assert library.kept() == {"toys": added} and named_card(added) == card
    assert set(read_samples(added, card).test) == set(dataset.test)
    assert library.add(io.BytesIO(library.pack(folder)), "again.zip") == added
    assert library.keep(folder).name == "toys-2"
    library.delete("toys")
    assert [path.name for path in library.home().iterdir()] == ["toys-2"]


def test_a_kept_model_never_takes_a_shipped_one_s_name(folder):
    assert library.keep(shipped_models()["birds"]).name not in shipped_models()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"card.json": None}, "m.zip holds no model"),
        ({"report.json": None}, "^m.zip is not a whole .* no report.json"),
        ({"weights.safetensors": b"x"}, "^m.zip/weights.safetensors is damaged"),
        ({"samples.zip": b"x"}, "samples.zip is damaged"),
        ({"other/card.json": b"{}"}, "2 models"),
    ],
)
def test_a_zip_without_one_whole_model_is_refused_and_leaves_nothing(folder, damage, cause):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in (contents(folder) | damage).items():
            if data is not None:
                archive.writestr(name, data)
    with pytest.raises(PartwiseError, match=cause):
        library.add(stream, "m.zip")
    assert not list(library.home().iterdir())


def test_a_zip_that_commit_b5ba66b_wrote_opens_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path))
    with (FIXTURES / "v2" / "toys.zip").open("rb") as stream, zipfile.ZipFile(stream) as archive:
        kept = library.add(stream, "toys.zip")
        stored = {Path(name).name: archive.read(name) for name in archive.namelist()}
    assert contents(kept) == shareable(stored)
    assert all(picture_path(kept, name).read_bytes() == stored[name] for name in stored.keys() - contents(kept).keys())
    card = named_card(kept)
    assert card.concepts == ("cap", "lower part 1", "lower part 2")
    assert [sample.image().size for sample in read_samples(kept, card).test] == [(160, 128)] * 4
