"""A part that only some photos show."""

import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import partwise
from partwise.evaluation.report import read_report
from partwise.recipes.loader import load_recipe
from partwise.training.recurrence import best_matches
from partwise.training.run import train
from support import tiny
from support.scenes import dataset


def leaf(seed, lesions=0):
    """With where its lesions lie."""
    chance, photo = random.Random(seed), Image.new("RGB", (224, 168), (215 + seed % 20,) * 3)
    draw, green = ImageDraw.Draw(photo), (chance.randint(50, 90), chance.randint(120, 160), 40)
    draw.ellipse([edge + chance.randint(-10, 10) for edge in (22, 24, 202, 144)], green)
    for x in range(chance.randint(40, 60), 170, 24):
        draw.line([(x + 16, 48), (x, 84), (x + 16, 120)], (150, 190, 100), 1)
    places = [(chance.randint(60, 108), chance.randint(65, 160)) for _ in range(lesions)]
    for y, x in places:
        brown, size = (chance.randint(70, 130), chance.randint(30, 70), chance.randint(0, 40)), chance.randint(9, 12)
        draw.circle((x, y), size, brown, (chance.randint(190, 240), 180, 40), 2)
    return photo, places


@pytest.fixture(scope="module")
def model(backbones, tmp_path_factory):
    out = tmp_path_factory.mktemp("leaves") / "model"
    text = tiny.PRETRAINED.replace("size = 112", "size = 168").replace("size = 84", "size = 140")
    data = dataset(lambda seed: leaf(seed)[0], lambda seed: leaf(seed, 2)[0], count=14)
    train(load_recipe(str(tiny.write_recipe(text, backbones, out.with_suffix(".toml")))), data, out)
    return partwise.load(out)


def test_lesions_become_a_part_that_decides(model):
    assert model.card.concepts[3:] == ("spots",)
    for seed in range(300, 304):
        photo, places = leaf(seed, 2)
        explanation = model.explain(photo)
        assert explanation.index == 1 and np.argmax([concept.margin for concept in explanation.concepts]) == 3
        assert all(explanation.mask[place] == 3 for place in places) and (explanation.mask == 3).mean() < 0.15


def test_finding_none_is_evidence_too(model):
    assert read_report(model.folder).concepts[3].presence < 1
    explanation = model.explain(leaf(300)[0])
    assert explanation.index == 0 and not (explanation.mask == 3).any() and explanation.concepts[3].margin > 0
    assert "the absence of spots" in explanation.story.summary and explanation.spot() is None
    assert explanation.overlay() and "None were found" in explanation.story.vote(explanation.concepts[3])[1]
    assert explanation.hide("spots").concepts[3].margin == 0


@given(st.integers(0, 999))
def test_what_one_class_has_and_the_others_lack_scores_highest(seed):
    torch.manual_seed(seed)
    tokens, labels = F.normalize(torch.randn(12, 4, 4, 64), dim=-1), torch.arange(12) % 3
    everywhere, planted = torch.randn(2, 64)
    places = torch.randint(1, 16, (4,))
    tokens[:, 0, 0] = everywhere
    tokens.flatten(1, 2)[labels == 1, places] = planted
    own, rest = best_matches(tokens, labels)
    assert torch.equal((own - rest)[labels == 1].flatten(1).argmax(dim=1), places)
    assert (own - rest)[:, 0, 0].abs().max() < 0.02
