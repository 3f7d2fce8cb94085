"""Windows' rules, played on any system."""

import io
import os
import tempfile
from pathlib import Path

import pytest

from partwise import PartwiseError
from partwise.checkpoint import library
from partwise.checkpoint.folder import check_destination
from partwise.cli import outputs
from partwise.disk import files
from partwise.training.projects.runs import Status


@pytest.mark.parametrize(("refusals", "expected"), [(3, b"new"), (100, b"old")])
def test_a_rename_waits_for_a_reader_but_not_for_ever(tmp_path, monkeypatch, refusals, expected):
    replace, pauses = Path.replace, []

    def refusing(draft, target):
        if len(pauses) < refusals:
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(files.time, "sleep", pauses.append)
    (path := tmp_path / "status.json").write_bytes(b"old")
    try:
        files.write_whole(path, b"new")
    except PermissionError:
        assert expected == b"old"
    assert path.read_bytes() == expected and list(tmp_path.iterdir()) == [path] and sum(pauses) < 5


def test_the_trainer_and_the_page_take_turns_on_the_status(tmp_path, monkeypatch):
    def refused_once(method):
        refusals = [PermissionError(13, "Access is denied")]

        def attempt(*arguments):
            if refusals:
                raise refusals.pop()
            return method(*arguments)

        return attempt

    for name in ("replace", "read_bytes"):
        monkeypatch.setattr(Path, name, refused_once(getattr(Path, name)))
    Status(error="Stopped.").write(tmp_path / "status.json")
    assert Status.read(tmp_path / "status.json").error == "Stopped."


@pytest.mark.parametrize(
    "action",
    [
        lambda folder: check_destination(folder / "model", False),
        lambda folder: outputs.destination(folder / "out.csv", "table", "explain"),
        lambda folder: library.add(io.BytesIO(), "model.zip"),
    ],
)
def test_a_forbidden_folder_is_refused_without_tempfile_s_endless_retries(tmp_path, monkeypatch, action):
    def forbidden(*_, **__):
        raise PermissionError(13, "Access is denied")

    def endless(*_, **__):
        pytest.fail("On Windows, this would retry two billion times.")

    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path))
    with monkeypatch.context() as patch, pytest.raises(PartwiseError, match="Access is denied"):
        patch.setattr(os, "open", forbidden)
        patch.setattr(tempfile, "TemporaryFile", endless)
        patch.setattr(tempfile, "mkdtemp", endless)
        action(tmp_path)
