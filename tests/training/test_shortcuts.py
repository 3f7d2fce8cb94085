"""Planted shortcuts are reported, and fair classes are left in peace."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from partwise.checkpoint.folder import picture_path
from partwise.cli import main
from partwise.evaluation.report import read_report
from partwise.training.shortcuts import separations
from support import tiny


def scene(seed, head="grey", ground=None):
    """A toy with black and white marks, on a mottled ground."""
    chance, rng = random.Random(seed), np.random.default_rng(seed)
    mottle = rng.normal(0, 14, (6, 8, 1)) + (ground or (chance.randint(170, 210),) * 3)
    image = Image.fromarray(mottle.clip(0, 255).astype(np.uint8)).resize((160, 128), Image.Resampling.BICUBIC)
    x, y, draw = chance.randint(72, 88), chance.randint(54, 62), ImageDraw.Draw(image)
    draw.rectangle((x - 36, y - 4, x + 36, y + 44), (40, 40, 40))
    draw.ellipse((x - 30, y - 40, x + 30, y), head)
    for _ in range(12):
        left, top = x + chance.randint(-34, 24), y + chance.randint(0, 34)
        draw.rectangle((left, top, left + 8, top + 8), chance.choice(["black", "white", (240, 240, 240)]))
    return image


def tinted(seed):
    return Image.fromarray((np.asarray(scene(seed)) * (1.0, 0.88, 0.7)).astype(np.uint8))


def striped_ground(seed):
    image = scene(seed)
    for top in (*range(0, 12, 6), *range(110, 128, 6)):
        ImageDraw.Draw(image).rectangle((6, top, 154, top + 2), (110, 110, 110))
    return image


PLANTED = {
    "colour": tinted,
    "sharpness": lambda seed: scene(seed).filter(ImageFilter.GaussianBlur(2)),
    "background": striped_ground,
    "border": lambda seed: ImageOps.pad(scene(seed).resize((160, 100)), (160, 128), color="black"),
    None: lambda seed: scene(seed, head="red"),
}


@pytest.mark.parametrize("kind", PLANTED)
def test_a_planted_shortcut_is_reported_with_its_photos(kind, backbones, tmp_path, capsys):
    for name, draw, first in (("plain", scene, 0), ("planted", PLANTED[kind], 100)):
        (tmp_path / "data" / name).mkdir(parents=True)
        for seed in range(first, first + 20):
            draw(seed).save(tmp_path / "data" / name / f"{seed}.png")
    text = tiny.PRETRAINED if kind in ("sharpness", "background") else tiny.QUICK
    recipe, out = tiny.write_recipe(text, backbones, tmp_path / "quick.toml"), tmp_path / "model"
    assert main(["train", str(recipe), "--data", str(tmp_path / "data"), "--out", str(out)]) == 0
    report, said = read_report(out), capsys.readouterr().out
    found = {shortcut.kind: shortcut.sentence for shortcut in report.shortcuts}
    assert picture_path(out, "shortcuts.jpg").exists() == bool(kind)
    if kind is None:
        assert not found and not report.cautions
    else:
        assert found[kind] in said and "Planted" in found[kind]
    if kind in ("colour", "sharpness"):  # these lie on the toy too, so isolation is no defence
        assert list(found) == [kind] and found[kind] in report.cautions


@given(st.integers(0, 999), st.integers(1, 300))
def test_noise_separates_nothing_and_a_true_cue_does(seed, width):
    rng, labels = np.random.default_rng(seed), np.arange(80) % 2
    noise = rng.normal(size=(80, width))
    assert separations(noise, labels).max() < 0.8
    assert separations(noise + 8 * labels[:, None], labels).min() > 0.99
