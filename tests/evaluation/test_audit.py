import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from partwise.checkpoint.card import read_card
from partwise.cli import main
from partwise.evaluation import edits
from partwise.evaluation.audit import shuffled_score
from partwise.evaluation.findings import Audit, Pair, Stability, read_audit
from partwise.evaluation.image_table import read_table, table_paths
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


def test_a_planted_background_is_exposed_in_the_black_box(backbones, tmp_path, capsys):
    data = write_toys_on_their_own_grounds(tmp_path / "data")
    model = tiny.trained(tiny.FROZEN, backbones, data, tmp_path / "model")
    audit = audited(capsys, model, data)
    assert audit.accuracy.black_box == audit.accuracy.ours == 1 and audit.chance == pytest.approx(
        1 / 3, abs=1 / audit.images
    )
    assert audit.painted_out.black_box > audit.chance
    assert audit.swapped.ours > 0.8
    assert audit.follows_background.black_box > 0.8 > 0.2 > audit.swapped.black_box
    assert read_audit(model, read_card(model)) == audit


def test_without_a_shortcut_nothing_is_exposed(toy_folder, toys, capsys):
    audit, card = audited(capsys, toy_folder, toys, "--sample", "7"), read_card(toy_folder)
    assert audit.images == 7 and audit.follows_background.black_box < 0.5
    assert audit.swapped.ours > 0.5 > audit.painted_out.ours and audit.stability["a JPEG save"].verdict.ours > 0.8
    assert table_paths(toy_folder, card) == [toy_folder / "images.safetensors"]  # a sample's table is not kept
    assert read_audit(toy_folder, card.model_copy(update={"weights_sha256": card.weights_sha256[:-1]})) is None


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=5))
def test_chance_is_the_mean_score_of_every_way_to_deal_the_verdicts_out(images):
    labels, verdicts = zip(*images, strict=True)
    dealt = np.array(list(itertools.permutations(verdicts)))
    assert shuffled_score(verdicts, labels) == pytest.approx((dealt == labels).mean())


def found(images=200, plain=0.9, swapped=0.88, painted=0.25, chance=0.25, area=0.4, steady=0.98):
    def pair(ours):
        return None if ours is None else Pair(ours=ours, black_box=0.46)

    scores = {"accuracy": pair(plain), "swapped": pair(swapped), "painted_out": pair(painted)}
    stability = {"a flip": Stability(verdict=pair(steady), leading_concept=1)}
    about = {"weights_sha256": "", "split": "test", "images": images, "chance": chance, "painted_area": area}
    return Audit(**about, **scores, follows_background=pair(0), equal_weights=plain, stability=stability)


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        ({}, "goes by the subject"),
        ({"swapped": 0.5}, "model leans on the background"),
        ({"painted": 0.6}, "give the class away"),
        ({"painted": 0.85, "chance": 0.85, "plain": 0.98, "swapped": 0.97}, "goes by the subject"),  # unequal classes
        ({"images": 10}, "too few"),
        ({"images": 40, "swapped": 0.8, "painted": 0.375}, "too few"),
        ({"images": 10, "plain": 1, "swapped": 0.1}, "model leans on the background"),
        ({"plain": 0.27, "swapped": 0.25}, "no better than chance"),
        ({"area": 0.93}, "cannot tell subject from background"),
        ({"swapped": None}, "all of one class"),
        ({"steady": 0.8}, "unsteady: a flip changed 40 of its 200"),
    ],
)
def test_the_conclusion_follows_the_figures(figures, said):
    assert said in found(**figures).conclusion


def test_a_released_audit_and_table_open(toy_folder, tmp_path):
    stored, folder = json.loads((RELEASED / "audit.json").read_bytes()), shutil.copytree(RELEASED, tmp_path / "model")
    card = read_card(toy_folder).model_copy(update={"weights_sha256": stored["weights_sha256"]})
    audit, table = read_audit(folder, card), read_table(folder / "images.safetensors", card)
    assert audit.model_dump() == stored
    assert "Chance" not in audit.method and "8 images are too few" in audit.conclusion
    assert sorted(table.true) == [0, 0, 1, 1, 2, 2, 3, 3] and not table.wrong.any() and len(table.names) == 8
    assert table.blame.sum(axis=1) == pytest.approx(table.margin, rel=1e-4)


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
