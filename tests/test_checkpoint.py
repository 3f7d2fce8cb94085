import errno
import json
import os
import shutil

import pytest

import partwise
from partwise import PartwiseError
from partwise.checkpoint.card import read_card
from partwise.checkpoint.folder import check_destination, write_folder
from partwise.checkpoint.names import named_card, rename
from partwise.disk.folders import shipped_models, user_folder
from support import tiny


@pytest.fixture
def folder(toy_folder, tmp_path):
    return shutil.copytree(toy_folder, tmp_path / "model")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("weights.safetensors", lambda data: data[:-9], "cut short"),
        ("weights.safetensors", None, "has no weights.safetensors"),
        ("card.json", None, "has no card.json"),
        ("card.json", lambda data: data[:50], "not JSON"),
        ("card.json", lambda data: b"[]", "no version"),
        ("card.json", lambda data: json.dumps(json.loads(data) | {"version": 5}).encode(), "newer Partwise"),
        ("card.json", lambda data: json.dumps(json.loads(data) | {"merges": [[0, 0]]}).encode(), "do not agree"),
        ("card.json", lambda data: json.dumps(json.loads(data) | {"labels": 3}).encode(), "damaged at labels"),
        ("card.json", lambda data: data.replace(b'"layers": 2', b'"layers": 1'), "do not fit"),
    ],
)
def test_a_damaged_or_newer_checkpoint_gets_a_message_with_the_cause(folder, name, damage, cause):
    if damage:
        (folder / name).write_bytes(damage((folder / name).read_bytes()))
    else:
        (folder / name).unlink()
    with pytest.raises(PartwiseError, match=cause):
        partwise.load(folder)


def test_a_model_is_never_overwritten_unasked_and_other_folders_never_at_all(folder):
    with pytest.raises(PartwiseError, match="--overwrite"):
        check_destination(folder, overwrite=False)
    with pytest.raises(PartwiseError, match="not a model"):
        check_destination(folder.parent, overwrite=True)


def test_a_full_disk_loses_nothing_that_was_saved(folder, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    card = rename(folder, ["a", "b", "c"], read_card(folder).nodes)
    before = contents(folder)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(PartwiseError, match=r"saved in .*model: No space"):
        write_folder(folder, {"card.json": b"new"})
    with pytest.raises(PartwiseError, match="No space"):
        rename(folder, ["x", "y", "z"], card.nodes)
    assert contents(folder) == before and list(folder.parent.iterdir()) == [folder]


def test_new_names_are_saved_with_the_model_and_reach_the_json(folder):
    rename(folder, ["hat", tiny.TRICKY, " two   words "], ["x", "y", "top"])
    line = partwise.load(folder).explain(tiny.toy("red toy", 99)).to_json()
    assert [concept["name"] for concept in line["concepts"]] == ["hat", tiny.TRICKY, "two words"]
    assert line["path"][0]["node"] == "top"


@pytest.mark.parametrize(("names", "cause"), [(["a", "A", "b"], "both be called"), (["a", " ", "b"], "needs a name")])
def test_names_must_be_there_and_differ(folder, names, cause):
    with pytest.raises(PartwiseError, match=cause):
        rename(folder, names, read_card(folder).nodes)


def test_a_shipped_model_s_new_names_go_to_the_user_s_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path))
    birds = shipped_models()["birds"]
    card, before = read_card(birds), contents(birds)
    rename(birds, ["noggin", *card.concepts[1:]], card.nodes)
    assert named_card(birds).concepts[0] == "noggin"
    assert contents(birds) == before and len(list(user_folder().rglob("*.json"))) == 1
