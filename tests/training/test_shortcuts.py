"""Training finds what a model cheats by, and mends it."""

import random
from unittest import mock

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont

import partwise
from partwise.checkpoint.folder import picture_path
from partwise.cli import main
from partwise.errors import PartwiseError
from partwise.evaluation.report import read_report
from partwise.model.experts import Experts
from partwise.recipes.loader import load_recipe
from partwise.training import run
from partwise.training.concepts import find_concepts
from partwise.training.run import train
from partwise.training.shortcuts import Changes
from support import tiny
from support.scenes import dataset, scene

SEEING_MARKS = tiny.PRETRAINED.replace("size = 112", 'size = 168\nbackground = "none"')


def reddish(seed):
    return scene(seed, head=(150, 110, 110))


def masked(seed):
    ImageDraw.Draw(photo := scene(seed)).rectangle((60, 32, 100, 40), "black")
    return photo


def grainy(photo, seed):
    noise = np.random.default_rng(seed).normal(0, 4, (photo.height, photo.width, 1))
    return Image.fromarray((np.asarray(photo) + noise).clip(0, 255).astype(np.uint8))


def tinted(photo):
    return Image.fromarray((np.asarray(photo) * (1, 0.88, 0.7)).astype(np.uint8))


def with_sticker(photo, seed):
    x, y = random.Random(seed).randint(50, 90), random.Random(-seed).randint(60, 80)
    ImageDraw.Draw(photo).ellipse((x, y, x + 22, y + 22), (20, 60, 230))
    ImageDraw.Draw(photo).text((x + 11, y + 11), "R", "yellow", ImageFont.load_default(18), "mm")
    return photo, (y + 11, x + 11)


def with_watermark(photo, seed):
    font, layer = ImageFont.load_default(16 + seed % 5), Image.new("RGBA", photo.size)
    ImageDraw.Draw(layer).text((80, 14), "STOCK", (255, 0, 0, 110 + seed % 9 * 12), font, "mm")
    return Image.alpha_composite(photo.convert("RGBA"), layer).convert("RGB")


def trained(text, data, backbones, out, **answers):
    recipe = load_recipe(str(tiny.write_recipe(text, backbones, out.with_suffix(".toml"))))
    return train(recipe, data, out, overwrite=True, **answers)[1]


def test_a_tint_is_reported_and_by_default_no_longer_followed(backbones, tmp_path, monkeypatch):
    data = dataset(scene, lambda seed: tinted(masked(seed)))
    swapped = [(tinted(scene(seed)), 0) for seed in range(300, 310)] + [(masked(seed), 1) for seed in range(400, 410)]

    def right(folder):
        model = partwise.load(folder)
        return np.mean([model.explain(photo).index == label for photo, label in swapped])

    report = trained(tiny.PRETRAINED, data, backbones, tmp_path / "mended")
    shortcut = report.shortcuts[0]
    assert (shortcut.kind, shortcut.mended, report.cautions) == ("colour", True, []) and "Planted" in shortcut.sentence
    assert picture_path(tmp_path / "mended", "shortcuts.jpg").exists() and right(tmp_path / "mended") >= 0.8

    monkeypatch.setattr(Changes, "remove", lambda *arguments: None)
    report = trained(tiny.PRETRAINED, data, backbones, tmp_path / "cheating")
    assert report.cautions[0] == report.shortcuts[0].sentence and right(tmp_path / "cheating") <= 0.5


def test_fair_classes_are_left_in_peace(backbones, tmp_path):
    report = trained(tiny.QUICK, dataset(scene, lambda seed: scene(seed, head="red")), backbones, tmp_path / "model")
    assert all(each.kind == "mark" and not each.mended for each in report.shortcuts)  # it may ask about the red head
    assert not picture_path(tmp_path / "model", "shortcuts.jpg").exists()


def test_the_check_judges_each_photo_by_experts_that_never_saw_it(backbones, tmp_path, monkeypatch):
    """Where the classes do not differ at all, only a model that has seen a photo can be right about it."""
    monkeypatch.setattr(run, "measure", measure := mock.Mock(wraps=run.measure))
    trained(tiny.QUICK, dataset(scene, scene), backbones, tmp_path / "model")
    stages = measure.call_args.args[0]
    features, present, labels = stages.train.table
    learnt = stages.concepts.network.head.judge(features, present).logits.argmax(dim=1) == labels
    assert stages.checked.is_right.mean() < 0.75 < learnt.float().mean()


def test_experts_are_blind_to_the_changes_that_they_were_mended_for():
    torch.manual_seed(0)
    experts, differences, features = Experts(2, 32, 3), torch.randn(5, 2, 32), torch.randn(1, 2, 32)
    experts.weight.data.normal_()
    experts.scale.uniform_(0.5, 2)
    Changes(torch.arange(5), differences, cues=1).remove(experts, seen=torch.arange(5) > 0)
    moved = (experts(features + differences) - experts(features)).abs().amax(dim=(1, 2))
    assert (moved[1:] < 1e-4).all() and moved[0] > 0.1


def test_a_sticker_that_is_plainly_pasted_on_is_never_read(backbones, tmp_path):
    data = dataset(lambda seed: grainy(scene(seed), seed), lambda n: with_sticker(grainy(reddish(n), n), n)[0], 14)
    report = trained(SEEING_MARKS, data, backbones, tmp_path / "model")
    assert [(each.number, each.mended) for each in report.shortcuts if each.kind == "mark"] == [(1, True)]
    model = partwise.load(tmp_path / "model")
    for seed in range(300, 304):
        photo, middle = with_sticker(grainy(scene(seed), seed), seed)
        assert (
            model.explain(photo).mask[middle] == -1
            and (model.explain(grainy(scene(seed), seed)).mask >= 0).mean() > 0.9
        )


def test_a_drawing_s_own_part_is_not_taken_for_one_that_is_pasted_on(backbones, tmp_path):
    data = dataset(scene, lambda seed: with_sticker(reddish(seed), seed)[0], count=10)
    marks = find_concepts(load_recipe(str(tiny.write_recipe(SEEING_MARKS, backbones, tmp_path / "r.toml"))), data).marks
    assert [mark.ignored for mark in marks] == [False]


def test_a_watermark_is_asked_about_and_one_flag_answers(backbones, tmp_path, capsys):
    for sample in (
        (data := dataset(scene, lambda seed: with_watermark(reddish(seed), seed), 14)).train + data.val + data.test
    ):
        (tmp_path / "data" / str(sample.label)).mkdir(parents=True, exist_ok=True)
        sample.image().save(tmp_path / "data" / f"{sample.name}.png")
    recipe, out = tiny.write_recipe(SEEING_MARKS, backbones, tmp_path / "recipe.toml"), tmp_path / "model"
    command = ["train", str(recipe), "--data", str(tmp_path / "data"), "--out", str(out), "--overwrite"]

    def reads_it():
        return partwise.load(out).explain(with_watermark(scene(300), 0)).mask[14, 80] >= 0

    assert main(command) == 0 and "--ignore-mark 1" in capsys.readouterr().out
    assert picture_path(out, "marks.jpg").exists() and reads_it()
    assert main([*command, "--ignore-mark", "7"]) != 0 and "There is no mark 7" in capsys.readouterr().err
    assert main([*command, "--ignore-mark", "1"]) == 0 and not reads_it()
    assert [each.mended for each in read_report(out).shortcuts if each.kind == "mark"] == [True]

    # A model that keeps those parts keeps the answer too.
    report = trained(SEEING_MARKS, data, backbones, tmp_path / "later", concepts_from=out)
    assert [each.mended for each in report.shortcuts if each.kind == "mark"] == [True]


def test_a_part_can_be_ignored_for_good(backbones, tmp_path):
    data = dataset(scene, reddish, count=8)
    trained(tiny.QUICK, data, backbones, tmp_path / "model", ignore_parts=[2])
    explanation = partwise.load(tmp_path / "model").explain(scene(300))
    assert set(np.unique(explanation.mask)) == {-1, 0, 2} and explanation.concepts[1].weight == 0
    with pytest.raises(PartwiseError, match="at least one of them must be read"):
        trained(tiny.QUICK, data, backbones, tmp_path / "blind", ignore_parts=[1, 2, 3])
