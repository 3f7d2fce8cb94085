"""A model's folder and its zip show no photo. The model still knows its photos, and its owner still has them."""

import base64
import io
import json
import shutil
import zipfile

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image, ImageOps
from scipy.fft import idctn

from partwise.checkpoint import library
from partwise.checkpoint.card import read_card
from partwise.checkpoint.folder import SAMPLES, SHEET, SHORTCUT_SHEET, picture_path, write_folder
from partwise.checkpoint.samples import read_samples, sample_file
from partwise.checkpoint.splits import open_as_trained, remembered_training, split_file
from partwise.data import Sample, open_dataset
from partwise.data.copies import has_copy_in
from partwise.data.fingerprints import folded, perceptual_hash, same_pictures, sketches
from partwise.data.sample import thumbnails
from partwise.disk.folders import shipped_models
from support import portraits
from support.datasets import landscape, save, write_cub
from support.released import FIXTURES

TINTED = FIXTURES / "v3" / "models" / "tinted"
SHARED = {"card.json", "weights.safetensors", "report.json", "splits.json", "images.safetensors"}
BIRDS = [Sample(path.name, 0, path) for path in sorted((portraits.SAMPLES / "birds").iterdir())]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_shows_nothing(files):
    assert files.keys() - {"names.json", "audit.json"} == SHARED
    assert "thumbnails" not in json.loads(files["splits.json"])
    assert not safetensors.numpy.load(files["images.safetensors"])["perceptual_hash"][:, 16:].any()


def unzipped(packed):
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return {name.split("/")[1]: archive.read(name) for name in archive.namelist()}


def test_training_leaves_the_pictures_with_the_owner(toy_folder):
    assert_shows_nothing(contents(toy_folder))
    assert picture_path(toy_folder, SHEET).is_file()


@pytest.mark.parametrize("release", ["v2", "v3"])
def test_an_earlier_model_has_its_pictures_but_is_zipped_without_them(release, home, tmp_path):
    shutil.unpack_archive(FIXTURES / release / "toys.zip", tmp_path)
    (folder,) = (card.parent for card in tmp_path.glob("*/card.json"))
    assert read_samples(folder, read_card(folder)).test
    assert_shows_nothing(unzipped(library.pack(folder)))


def test_a_model_s_pictures_go_with_the_last_copy_of_it(home):
    first, second = library.keep(TINTED), library.keep(TINTED)
    assert_shows_nothing(contents(first))
    library.delete(first.name)
    assert picture_path(second, SHORTCUT_SHEET).read_bytes() == (TINTED / SHORTCUT_SHEET).read_bytes()
    library.delete(second.name)
    assert not [path for path in home.rglob("*") if path.is_file()]


def test_someone_else_s_copy_knows_a_training_photo_that_was_saved_again(home, tmp_path, monkeypatch):
    for bird, name in zip(BIRDS[:14], ("plain", "planted") * 7, strict=True):
        save(bird.image(300), tmp_path / "data" / name / bird.name, quality=95)
    dataset = open_dataset(tmp_path / "data")
    files = contents(TINTED) | {"splits.json": split_file(dataset), SAMPLES: sample_file(dataset)}
    write_folder(tmp_path / "model", files)
    mirrored = Sample("", dataset.train[0].label, np.asarray(ImageOps.mirror(dataset.train[0].image())))
    assert has_copy_in([mirrored], remembered_training(tmp_path / "model")).all()

    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "elsewhere"))
    theirs = library.add(io.BytesIO(library.pack(tmp_path / "model")), "model.zip")
    assert read_samples(theirs, read_card(theirs)) is None and not remembered_training(theirs)
    for path in (tmp_path / "data").glob("*/*"):
        ImageOps.scale(Image.open(path), 0.7).save(path, quality=60)
    assert open_as_trained(tmp_path / "data", theirs, read_card(theirs)).split_table() == dataset.split_table()


def test_a_model_is_saved_where_its_pictures_cannot_be(home, tmp_path):
    home.write_text("not a folder")
    write_folder(tmp_path / "model", contents(TINTED))
    assert contents(tmp_path / "model").keys() == SHARED


def test_a_picture_can_be_drawn_from_a_perceptual_hash_but_not_from_a_folded_one():
    def likeness(sample, blind):
        signs = np.unpackbits(blind(perceptual_hash(sample))).reshape(16, 16) - 0.5
        drawn = idctn(signs / np.hypot(*np.mgrid[:16, :16]).clip(1), norm="ortho")
        return np.corrcoef(drawn.ravel(), sample.thumbnail().ravel())[0, 1]

    assert np.mean([likeness(bird, lambda bits: bits) for bird in BIRDS]) > 0.6
    assert abs(np.mean([likeness(bird, folded) for bird in BIRDS])) < 0.15


def test_sketches_tell_a_fixed_camera_s_photos_apart():
    photos = [np.asarray(Image.blend(landscape(0), landscape(seed), 0.15)) for seed in range(1, 21)]
    own = sketches(thumbnails([Sample("", 0, photo) for photo in photos]))
    assert same_pictures(own, own[:10]).tolist() == [True] * 10 + [False] * 10


def test_a_model_of_a_published_set_knows_its_training_photos_in_a_plain_folder(tmp_path):
    dataset, card = open_dataset(write_cub(tmp_path / "cub")), read_card(shipped_models()["birds"])
    (tmp_path / "splits.json").write_bytes(split_file(dataset))
    plain = shutil.copytree(tmp_path / "cub" / "images", tmp_path / "plain")
    found = open_as_trained(plain, tmp_path, card).split_table()
    assert found == {split: sorted(names) for split, names in dataset.split_table().items()}


@pytest.mark.parametrize(("name", "photos"), [("birds", 5_994), ("faces", 32_298)])
def test_a_shipped_model_has_a_sketch_of_each_photo_that_it_learnt_from(name, photos):
    saved = json.loads((shipped_models()[name] / "splits.json").read_bytes())
    assert sum(len(base64.b64decode(text)) for text in saved["sketches"].values()) == 24 * photos
