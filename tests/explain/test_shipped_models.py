"""The committed checkpoints, on real photos. The first run downloads their backbone."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import partwise
from partwise.charts import exports
from partwise.charts.evaluation import accuracy
from partwise.checkpoint.card import read_card
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import read_report
from partwise.evaluation.traits import differences
from partwise.images import encode, load_photo
from partwise.model.vit import VisionTransformer
from partwise.recipes.loader import load_recipe
from partwise.runtime.hardware import supports
from support.explanations import SAMPLES, assert_adds_up, assert_one_story

BIRDS = sorted((SAMPLES / "birds").iterdir())


@pytest.fixture(scope="module")
def birds():
    return partwise.load("birds")


@pytest.fixture(scope="module")
def faces():
    return partwise.load("faces")


@pytest.fixture(scope="module")
def explained(birds):
    return {path.stem: birds.explain(path) for path in BIRDS}


def test_birds_are_recognised_and_their_json_adds_up(explained):
    assert explained["white-pelican"].to_json()["class"] == "101.White_Pelican"
    assert explained["mallard-on-grass"].label == "Mallard"
    for explanation in explained.values():
        assert_adds_up(explanation.to_json(), classes=200)
        for rival in (explanation.ranking[1], explanation.ranking[-1]):
            assert_one_story(explanation, rival)


def test_the_blackbird_is_told_by_its_red_shoulder_and_its_head_disagrees(birds, explained):
    blackbird = explained["red-winged-blackbird"]
    story, spot = blackbird.story, blackbird.spot()
    assert [[part.name for part in side] for side in (story.deciders, story.dissenters)] == [
        ["back and wing"],
        ["head"],
    ]
    red, green, blue = np.asarray(blackbird.photo, dtype=int).transpose(2, 0, 1)
    shoulder, wing = (red > 180) & (red - green > 80) & (red - blue > 120), blackbird.mask == 2
    assert spot.concept == "back and wing" and spot.mask[shoulder].mean() > 0.9
    assert wing[spot.mask].all() and spot.mask.sum() <= 0.4 * wing.sum()
    erased = birds.explain(SAMPLES / "birds" / "red-winged-blackbird.jpg", mask=np.where(spot.mask, -1, blackbird.mask))
    assert erased.label != blackbird.label


def test_the_traits_that_tell_a_blackbird_from_a_cowbird_include_its_red(birds):
    pair = [birds.card.labels.index(label) for label in ("Red-winged Blackbird", "Shiny Cowbird")]
    found = differences(read_report(birds.folder).traits, *pair)
    assert "wing colour: red" in dict(found) and all(abs(one - other) >= 25 for _, (one, other) in found)


def test_a_grey_or_infrared_bird_is_warned_of_and_no_colour_sample_is(birds, explained):
    grey = ImageOps.grayscale(explained["northern-cardinal"].photo)
    for photo in (grey, ImageOps.colorize(grey, "black", "white", mid=(135, 120, 140))):
        explanation = birds.explain(encode(photo.convert("RGB")))
        assert any("grey or infrared" in warning for warning in explanation.warnings)
        assert explanation.to_json()["unfamiliar"] and "%" not in explanation.story.claim
    assert not any(each.lacks_colour for each in explained.values())


def test_the_gate_s_weights_vary_between_photos(explained):
    weights = np.array([[concept.weight for concept in each.concepts] for each in explained.values()])
    assert np.ptp(weights, axis=0).max() > 0.1


def test_the_fast_path_agrees_with_plain_float32(explained, monkeypatch):
    monkeypatch.setenv("PARTWISE_PRECISION", "float32")
    monkeypatch.setattr(VisionTransformer, "infer_on_cpu", lambda transformer, integers: None)
    plain = partwise.load("birds")
    for path in BIRDS:
        fast, exact = explained[path.stem], plain.explain(path)
        assert np.abs(fast.probabilities - exact.probabilities).max() < 0.15
        assert [c.weight for c in fast.concepts] == pytest.approx([c.weight for c in exact.concepts], abs=0.08)


@pytest.mark.skipif(not supports("avx2"), reason="the integer path is for x86")
def test_integers_round_the_answer_and_keep_its_sums(explained, monkeypatch):
    monkeypatch.setenv("PARTWISE_DEVICE", "cpu")
    monkeypatch.setenv("PARTWISE_PRECISION", "int8")
    rounded = partwise.load("birds").explain(SAMPLES / "birds" / "mallard-on-grass.jpg")
    assert 0 < np.abs(rounded.probabilities - explained["mallard-on-grass"].probabilities).max() < 0.15
    assert_adds_up(rounded.to_json(), classes=200)


def test_what_is_not_a_bird_draws_the_warning(birds, explained):
    assert not explained["mallard-on-grass"].unfamiliar
    for photo in (Image.new("RGB", (300, 200), "white"), SAMPLES / "faces" / "grace-hopper.jpg"):
        line = birds.explain(photo).to_json()
        assert line["unfamiliar"] and "unlike any bird" in line["warnings"][0]
        assert_adds_up(line, classes=200)


def test_a_panorama_s_crop_lines_up_with_the_bird(birds):
    panorama = Image.new("RGB", (1500, 300), "white")
    panorama.paste(load_photo(SAMPLES / "birds" / "mallard-drake.jpg", 300), (1050, 0))
    evidence = birds.explain(panorama).evidence
    left, _, right, _ = (edge * 1500 / evidence.photo.width for edge in evidence.box)
    assert 900 < left < 1150 and 1250 < right <= 1500


def test_a_smile_is_called_happy_because_of_the_mouth_in_its_own_tones_equalised_or_grey(faces):
    photo = load_photo(SAMPLES / "faces" / "eileen-collins.jpg")
    for image in (photo, ImageOps.equalize(photo), ImageOps.grayscale(photo)):
        explanation = faces.explain(image)
        assert (explanation.label, explanation.story.ranked[0].name) == ("Happy", "mouth")
        assert not explanation.lacks_colour


def test_each_face_of_a_photo_is_explained(faces):
    both = faces.explain_all(SAMPLES / "faces" / "two-portraits.jpg")
    left, right = sorted(np.argwhere(face.mask >= 0)[:, 1].mean() / face.photo.width for face in both)
    assert left < 0.5 < right
    for face in both:
        assert_adds_up(face.to_json(), classes=7)


@pytest.mark.parametrize("name", ["birds", "faces"])
def test_a_shipped_checkpoint_is_small_and_its_report_meets_the_targets(name):
    folder = shipped_models()[name]
    report = read_report(folder)
    assert sum(path.stat().st_size for path in folder.iterdir()) < 45e6
    assert report.calibration.error <= 0.03 and report.unfamiliar_rate <= 0.05
    assert sum(report.curves["own"].remove) < sum(report.curves["random"].remove)


@pytest.mark.parametrize("name", ["birds-pooled", "faces-pooled"])
def test_the_paper_s_model_is_small_and_was_measured_against_an_equal_baseline(name):
    folder = shipped_models()[name]
    card, report = read_card(folder), read_report(folder)
    assert sum(path.stat().st_size for path in folder.iterdir()) < 15e6
    assert card.recipe == load_recipe(name) and card.concepts[-1] == "background"
    assert report.black_box.equal_training and report.images in (5794, 3589)


def test_the_page_of_the_paper_s_results_has_the_shipped_models_figures(monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.syspath_prepend(root / "benchmarks")
    script = runpy.run_path(str(root / "benchmarks" / "paper.py"))
    tasks, page = script["read_tasks"](root / "checkpoints"), (root / "docs" / "paper-results.md").read_text("utf-8")
    assert script["claims_table"](tasks, [script["claims"](task) for task in tasks]) in page
    assert all(script["section"](task) in page for task in tasks)


def test_the_accuracy_chart_names_whichever_backbone_the_card_has():
    folder = shipped_models()["birds"]
    card, report = read_card(folder), read_report(folder)
    backbone = card.recipe.backbone.model_copy(update={"name": "maker/another-network"})
    other = card.model_copy(update={"recipe": card.recipe.model_copy(update={"backbone": backbone})})
    for each, network in ((card, "dinov2-small"), (other, "another-network")):
        names = [row["name"] for row in exports.numbers(accuracy(each, report, None))]
        assert names == [f"Partwise, {network}", f"Black box, {network}"]
