import json

import numpy as np
import pytest
import torch
from PIL import Image

from partwise.checkpoint.card import read_card
from partwise.cli import main
from partwise.evaluation import edits
from partwise.evaluation.findings import Audit
from partwise.evaluation.stored import read_audit, table_paths
from support import tiny

GROUNDS = {"red toy": (120, 200, 255), "green toy": (255, 170, 200), "gold doll": (150, 255, 150)}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path / "home"))


def write_toys_on_their_own_grounds(folder, each=16):
    for name, ground in GROUNDS.items():
        (folder / name).mkdir(parents=True)
        for seed in range(each):
            pixels = np.array(tiny.toy(name, seed))
            pixels[(pixels == pixels[0, 0]).all(axis=-1)] = ground
            Image.fromarray(pixels).save(folder / name / f"{seed}.png")
    return folder


def audited(capsys, model, data, *options):
    assert main(["evaluate", "--model", str(model), "--data", str(data), "--audit", "--json", *options]) == 0
    return Audit(**json.loads(capsys.readouterr().out)["audit"])


def test_a_planted_background_is_exposed_in_the_black_box(backbones, tmp_path, capsys):
    data = write_toys_on_their_own_grounds(tmp_path / "data")
    model = tiny.trained(tiny.FROZEN, backbones, data, tmp_path / "model")
    audit = audited(capsys, model, data)
    assert audit.accuracy.black_box == audit.accuracy.ours == 1 and audit.chance == pytest.approx(1 / 3)
    assert audit.painted_out.black_box > audit.chance
    assert audit.swapped.ours > 0.8
    assert audit.follows_background.black_box > 0.8 > 0.2 > audit.swapped.black_box
    assert read_audit(model, read_card(model)) == audit


def test_without_a_shortcut_nothing_is_exposed(toy_folder, toys, capsys):
    audit, card = audited(capsys, toy_folder, toys, "--sample", "7"), read_card(toy_folder)
    assert audit.images == 7 and audit.follows_background.black_box < 0.5
    assert audit.swapped.ours > 0.6 > audit.painted_out.ours and audit.stability["a JPEG save"].verdict.ours > 0.8
    assert table_paths(toy_folder, card) == [toy_folder / "images.safetensors"]  # a sample's table is not kept
    assert read_audit(toy_folder, card.model_copy(update={"weights_sha256": card.weights_sha256[:-1]})) is None


def test_the_edits_change_the_object_or_the_background_and_not_both():
    background = torch.ones(1, 8, 8)
    background[0, 3:5, 2:6] = 0
    photo, other = Image.new("RGB", (80, 80), "green"), Image.new("RGB", (40, 60), "blue")
    photo.paste("red", (20, 30, 60, 50))
    other.paste("yellow", (10, 23, 30, 37))
    tight, wide = (edits.object_mask(background, photo.size, rim) for rim in (0, 1))
    assert (tight.getbbox(), wide.getbbox()) == ((20, 30, 60, 50), (10, 20, 70, 60))
    assert {colour for _, colour in edits.painted_out(photo, wide).getcolors()} == {(0, 128, 0), edits.GREY}
    empty = edits.scenery(other, edits.object_mask(background, other.size, rim=1))
    assert np.abs(np.asarray(empty, int) - (0, 0, 255)).max() < 20
    swapped = edits.on_background(photo, tight, empty)
    assert (swapped.getpixel((40, 40)), swapped.getpixel((2, 2))) == ((255, 0, 0), (0, 0, 255))
    assert edits.shifted(tight.convert("RGB")).getbbox() == (22, 32, 62, 52)
