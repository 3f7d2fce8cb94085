"""The committed checkpoints, on real photos. The first run downloads their backbone."""

import numpy as np
import pytest
from PIL import Image, ImageOps

import partwise
from partwise.charts.evaluation import accuracy
from partwise.checkpoint.card import read_card
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import read_report
from partwise.images import load_photo
from partwise.model import inference
from partwise.runtime.processor import supports
from support.explanations import SAMPLES, assert_adds_up, assert_one_story

BIRDS = sorted((SAMPLES / "birds").iterdir())


@pytest.fixture(scope="module")
def birds():
    return partwise.load("birds")


@pytest.fixture(scope="module")
def explained(birds):
    return {path.stem: birds.explain(path) for path in BIRDS}


def test_birds_are_recognised_and_their_json_adds_up(explained):
    assert explained["white-pelican"].to_json()["class"] == "101.White_Pelican"
    assert explained["mallard-on-grass"].label == "Mallard"
    for explanation in explained.values():
        assert_adds_up(explanation.to_json(), classes=200)
        assert_one_story(explanation)


def test_the_gate_s_weights_vary_between_photos(explained):
    weights = np.array([[concept.weight for concept in each.concepts] for each in explained.values()])
    assert np.ptp(weights, axis=0).max() > 0.1


def test_the_fast_path_agrees_with_plain_float32(explained, monkeypatch):
    monkeypatch.setenv("PARTWISE_PRECISION", "float32")
    monkeypatch.setattr(inference, "use_cpu_backend", lambda transformer, integers: None)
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


def test_a_smile_is_called_happy_because_of_the_mouth_in_its_own_tones_or_equalised():
    model, photo = partwise.load("faces"), load_photo(SAMPLES / "faces" / "eileen-collins.jpg")
    for image in (photo, ImageOps.equalize(photo)):
        explanation = model.explain(image)
        assert (explanation.label, explanation.story.ranked[0].name) == ("Happy", "mouth")


def test_each_face_of_a_photo_is_explained():
    first, second = partwise.load("faces").explain_all(SAMPLES / "faces" / "two-portraits.jpg")
    assert first.evidence.seen.size == (48, 48)
    assert {first.evidence.face.left > first.photo.width / 2, second.evidence.face.left > first.photo.width / 2} == {
        0,
        1,
    }
    for face in (first, second):
        assert_adds_up(face.to_json(), classes=7)


@pytest.mark.parametrize("name", ["birds", "faces"])
def test_a_shipped_checkpoint_is_small_and_its_report_meets_the_targets(name):
    folder = shipped_models()[name]
    report = read_report(folder)
    assert sum(path.stat().st_size for path in folder.iterdir()) < 45e6
    assert report.calibration.error <= 0.03 and report.unfamiliar_rate <= 0.05
    assert sum(report.curves["own"].remove) < sum(report.curves["random"].remove)


@pytest.mark.parametrize(("name", "network"), [("birds", "dinov2-small"), ("faces", "dinov2-small")])
def test_the_accuracy_chart_names_the_network_that_classifies(name, network):
    folder = shipped_models()[name]
    chart = accuracy(read_card(folder), read_report(folder), None).to_json()
    assert f"Partwise, {network}" in chart and f"Black box, {network}" in chart
