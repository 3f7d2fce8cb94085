"""The check itself, with judges whose ways are known."""

import io
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from partwise.evaluation import edits
from partwise.evaluation.cues import CUES, Photo
from partwise.evaluation.shortcuts import Subjects, find_shortcuts, separations, standard_ranks, worth_telling
from support.scenes import NAMES, samples, scene

BACKGROUND = torch.ones(1, 8, 8)
BACKGROUND[0, 1:7, 2:6] = 0
RADII = np.linspace(-1, 1, 128)[:, None, None] ** 2 + np.linspace(-1, 1, 160)[:, None] ** 2


def photo(seed):
    return scene(seed, head=(200, 60, 60), ground=(170 + seed % 7 * 5, 190, 150 + seed % 5 * 8))


def levels(change):
    return lambda seed: Image.fromarray(change(np.asarray(photo(seed), float), seed).clip(0, 255).astype(np.uint8))


def compressed(seed):
    photo(seed).save(file := io.BytesIO(), "JPEG", quality=8)
    return Image.open(file)


PLANTED = {
    "colour": levels(lambda pixels, _: pixels * (1, 0.88, 0.7)),
    "sharpness": lambda seed: photo(seed).filter(ImageFilter.GaussianBlur(2)),
    "grain": levels(lambda pixels, seed: pixels + np.random.default_rng(seed).normal(0, 12, pixels.shape)),
    "texture": compressed,
    "saturation": lambda seed: ImageEnhance.Color(photo(seed)).enhance(0.2),
    "tones": levels(lambda pixels, _: pixels - 50),
    "shading": levels(lambda pixels, _: pixels * np.exp(-0.4 * RADII)),
    "size": lambda seed: photo(seed).resize((200, 128)),
    "border": lambda seed: ImageOps.expand(photo(seed).crop((12, 12, 148, 116)), 12, "black"),
    "background": lambda seed: scene(seed, head=(200, 60, 60), ground=(60, 90, 220)),
}


def subjects(planted, classes=2):
    """The cue is on the second half of the classes."""
    photos = [s for label in range(classes) for s in samples(planted if 2 * label >= classes else photo, label, 12)]
    return Subjects(photos, [BACKGROUND] * len(photos), NAMES * 2)


def going_by(kind, known):
    """A judge that names the class of the nearest photo, by one cue's measure alone."""

    def measure(sample):
        measured = CUES[kind].measure(Photo(sample.image(), BACKGROUND))
        return measured[6:9] if kind == "colour" else measured

    measures = np.array([measure(sample) for sample in known.samples])
    spread = measures.std(axis=0) + 1e-3

    def judge(changed, rows):
        nearest = [np.abs((measures - measure(sample)) / spread).sum(axis=1).argmin() for sample in changed]
        return np.array([known.samples[row].label for row in nearest])

    return judge


def told(known, judge):
    return worth_telling(find_shortcuts(known, judge, np.ones(len(known.samples), bool)))


@pytest.mark.parametrize("kind", PLANTED)
def test_a_judge_that_goes_by_a_cue_is_caught(kind):
    known = subjects(PLANTED[kind])
    findings = find_shortcuts(known, going_by(kind, known), np.ones(24, bool))
    assert kind in [found.trial.kind for found in findings if found.misleads]


def test_one_black_frame_is_one_shortcut():
    known = subjects(PLANTED["border"])
    assert [found.trial.kind for found in told(known, going_by("tones", known))] == ["border"]


def test_two_cameras_that_share_out_four_classes_are_told_apart():
    known = subjects(PLANTED["sharpness"], classes=4)
    found = told(known, going_by("sharpness", known))[0]
    assert sorted(sorted(side) for side in found.trial.classes.values()) == [[0, 1], [2, 3]]


def test_a_trace_of_processing_that_cannot_be_imitated_is_no_all_clear():
    known = subjects(lambda seed: compressed(seed))
    with mock.patch.object(edits, "PROCESSING", [ImageOps.mirror]):
        findings = told(known, lambda changed, rows: np.array([sample.label for sample in changed]))
    assert any("cannot imitate" in found.shortcut.sentence for found in findings)


def test_a_cue_that_no_verdict_follows_is_one_quiet_line():
    known = subjects(PLANTED["colour"])
    [found] = told(known, lambda changed, rows: np.array([sample.label for sample in changed]))
    assert not found.misleads and "not seen to go by it" in found.shortcut.sentence


def test_a_judge_that_guesses_raises_no_alarm_since_the_control_turns_as_often():
    findings = find_shortcuts(subjects(photo), lambda changed, rows: np.array(rows) % 2, np.ones(24, bool))
    assert findings[0].outcome.followed == (6, 12) and not worth_telling(findings)


@given(st.integers(0, 999), st.integers(1, 300))
def test_noise_separates_nothing_and_a_true_cue_does(seed, width):
    members = (np.arange(80) % 2 == 0)[:, None]
    noise = np.random.default_rng(seed).normal(size=(80, width))
    assert separations(standard_ranks(noise), members) < 0.8
    assert separations(standard_ranks(noise + 8 * members), members) > 0.99
