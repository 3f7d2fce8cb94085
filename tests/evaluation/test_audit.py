import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import partwise
from partwise.checkpoint.card import read_card
from partwise.cli import main
from partwise.data import open_dataset
from partwise.evaluation import edits
from partwise.evaluation.findings import Audit, read_audit
from partwise.evaluation.image_table import read_table, table_paths
from partwise.evaluation.report import read_report
from partwise.model.familiarity import Familiarity
from support import tiny

RELEASED = Path(__file__).parents[1] / "fixtures" / "v2" / "evaluation"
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


def test_a_model_that_never_reads_a_telling_background_is_cleared(backbones, tmp_path, capsys):
    data = write_toys_on_their_own_grounds(tmp_path / "data")
    model = tiny.trained(tiny.FROZEN, backbones, data, tmp_path / "model")
    audit = audited(capsys, model, data, "--split", "train")
    assert "background" not in audit.misled_by and audit.figures["Verdicts that follow the background"] < 0.2
    assert audit.figures["Same verdict after a JPEG save"] > 0.8


def test_an_audit_of_a_sample_is_kept_for_its_weights_alone(toy_folder, toys, capsys):
    audit, card = audited(capsys, toy_folder, toys, "--sample", "7"), read_card(toy_folder)
    assert audit.images == 7 and "too few to tell" in audit.conclusion and read_audit(toy_folder, card) == audit
    assert table_paths(toy_folder, card) == [toy_folder / "images.safetensors"]  # a sample's table is not kept
    assert read_audit(toy_folder, card.model_copy(update={"weights_sha256": card.weights_sha256[:-1]})) is None


def test_every_model_gets_its_audit_in_training_from_photos_that_it_never_saw(toy_folder, tuned_folder):
    for folder, split in ((toy_folder, "cross-validated"), (tuned_folder, "test")):
        audit = read_audit(folder, read_card(folder))
        assert audit.split == split and audit.shortcuts == read_report(folder).shortcuts


def test_a_released_audit_and_table_open(toy_folder, tmp_path):
    stored, folder = json.loads((RELEASED / "audit.json").read_bytes()), shutil.copytree(RELEASED, tmp_path / "model")
    card = read_card(toy_folder).model_copy(update={"weights_sha256": stored["weights_sha256"]})
    audit, table = read_audit(folder, card), read_table(folder / "images.safetensors", card)
    assert audit.images == 8 and len(audit.figures) == 12
    assert audit.figures["Score with the subject painted out"] == stored["painted_out"]["ours"]
    assert audit.figures["Same leading part after a flip"] == stored["stability"]["a flip"]["leading_concept"]
    assert sorted(table.true) == [0, 0, 1, 1, 2, 2, 3, 3] and not table.wrong.any() and len(table.names) == 8
    assert table.blame.sum(axis=1) == pytest.approx(table.margin, rel=1e-4)


def test_evaluate_shows_what_hiding_a_part_costs_and_keeps_nothing(toy_folder, toys, tmp_path, capsys):
    card = read_card(toy_folder)
    command = ["evaluate", "--model", str(toy_folder), "--data", str(toys), "--json", "--hide", card.concepts[0]]
    assert main(command) == 0
    scores, model = json.loads(capsys.readouterr().out), partwise.load(toy_folder)
    right = [model.explain(s.source, hide=card.concepts[:1]).index == s.label for s in open_dataset(toys).test]
    assert scores["concepts"][0]["mean_weight"] == 0 and scores["accuracy"] == pytest.approx(np.mean(right))
    assert table_paths(toy_folder, card) == [toy_folder / "images.safetensors"]


def test_evaluate_warns_of_grey_photos_as_explain_does(toy_folder, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(Familiarity, "unfamiliar", lambda self, summaries: torch.zeros(len(summaries), dtype=bool))
    (tmp_path / "data" / "red toy").mkdir(parents=True)
    for seed, mode in enumerate(("L", "L", "L", "RGB"), start=500):
        tiny.toy("red toy", seed).rotate(seed).convert(mode).save(tmp_path / "data" / "red toy" / f"{seed}.png")
    assert main(["evaluate", "--model", str(toy_folder), "--data", str(tmp_path / "data"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["unfamiliar_rate"] == 0.75


def test_the_edits_change_the_object_or_the_background_and_not_both():
    background = torch.ones(1, 8, 8)
    background[0, 3:5, 2:6] = 0
    photo, other = Image.new("RGB", (80, 80), "green"), Image.new("RGB", (40, 60), "blue")
    photo.paste("red", (20, 30, 60, 50))
    other.paste("yellow", (10, 23, 30, 37))
    tight, wide = (edits.object_mask(background, photo.size, rim) for rim in (0, 1))
    assert (tight.getbbox(), wide.getbbox()) == ((20, 30, 60, 50), (10, 20, 70, 60))
    empty = edits.scenery(other, edits.object_mask(background, other.size, rim=1))
    assert np.abs(np.asarray(empty, int) - (0, 0, 255)).max() < 20
    swapped = edits.on_background(photo, tight, empty)
    assert (swapped.getpixel((40, 40)), swapped.getpixel((2, 2))) == ((255, 0, 0), (0, 0, 255))
    assert edits.shifted(tight.convert("RGB")).getbbox() == (22, 32, 62, 52)
