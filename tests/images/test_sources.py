"""The ways in which a program hands over a photo."""

import base64
import gzip
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from partwise.images import PhotoError, load_photo, reusable, sources
from support.photos import assert_is_scene, saved, scene

PNG = saved(scene(), "PNG")
CHANNELS_FIRST = torch.from_numpy(np.array(scene())).permute(2, 0, 1)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.png").write_bytes(PNG)
    return tmp_path / "a.png"


def test_a_tilde_is_the_home_folder_unless_it_is_part_of_the_name(path, monkeypatch):
    monkeypatch.setenv("HOME", str(path.parent))
    monkeypatch.setenv("USERPROFILE", str(path.parent))
    assert_is_scene(load_photo("~/a.png"))
    assert_is_scene(load_photo(Path("~/a.png")))
    monkeypatch.chdir(path.parent)
    path.rename("~draft.png")
    assert_is_scene(load_photo("~draft.png"))


def test_an_open_file_is_read_from_its_start_and_left_as_it_was(path):
    with path.open("rb") as file:
        file.read(5)
        assert_is_scene(load_photo(file))
        assert (file.closed, file.tell()) == (False, 5)
    scene().save(just_written := io.BytesIO(), "TIFF", compression="tiff_lzw")
    assert_is_scene(load_photo(just_written))
    assert_is_scene(load_photo(gzip.open(io.BytesIO(gzip.compress(PNG)))))  # noqa: SIM115


def test_a_pipe_can_be_loaded_twice_once_it_is_reusable():
    reader, writer = os.pipe()
    os.write(writer, PNG)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        photo = reusable(pipe)
    assert_is_scene(load_photo(photo, 48), (48, 32))
    assert_is_scene(load_photo(photo))


def test_an_endless_stream_is_refused(monkeypatch):
    class Endless:
        def read(self, size):
            return bytes(size)

    monkeypatch.setattr(sources, "MAX_BYTES", 2_000_000)
    with pytest.raises(PhotoError, match="limit of 2 MB"):
        load_photo(Endless())


@pytest.mark.parametrize(
    "tensor",
    [
        CHANNELS_FIRST,
        CHANNELS_FIRST.permute(1, 2, 0),
        (CHANNELS_FIRST / 255)[None].requires_grad_(),
        (CHANNELS_FIRST / 255).bfloat16(),
    ],
    ids=["read_image", "channels last", "batch of one with a gradient", "bfloat16"],
)
def test_a_tensor_is_read_as_torchvision_lays_it_out(tensor):
    assert_is_scene(load_photo(tensor))


def test_a_grey_tensor_is_read():
    assert load_photo(torch.full((1, 20, 30), 0.2)) == Image.new("RGB", (30, 20), (51, 51, 51))


def test_loading_a_photo_does_not_import_torch(path):
    program = (
        f"import sys, partwise.images as i; i.load_photo(open({str(path)!r}, 'rb')); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        ("https://example.org/mallard.jpg", "is a URL"),
        (Path("https://example.org/mallard.jpg"), "is a URL"),
        ("https://example.org/a.jpg?" + "x" * 5000, "is a URL"),
        ("file:///photos/mallard.jpg", "is a URL"),
        ("data:image/png;base64," + base64.b64encode(PNG * 50).decode(), "is a data URL"),
        ("C:/photos/mallard.jpg", "does not exist"),
        (io.StringIO("text"), "open as text"),
        (io.BytesIO(), "empty"),
        (torch.zeros(8, 3, 32, 32), "batch of 8"),
        (CHANNELS_FIRST / 64 - 2, "run from -1.5"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else type(value).__name__,
)
def test_what_is_not_a_file_is_named(photo, cause):
    with pytest.raises(PhotoError, match=cause):
        load_photo(photo)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "GIF"])
def test_what_is_closed_is_named(path, format):
    scene().save(path, format)
    with Image.open(path) as left_behind, path.open("rb") as file:
        of_a_closed_file = Image.open(file)
    loaded = Image.open(path)
    loaded.load()
    loaded.close()
    for photo in (left_behind, of_a_closed_file, loaded, file):
        with pytest.raises(PhotoError, match="is closed"):
            load_photo(photo)
