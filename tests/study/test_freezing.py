import base64
import io
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import partwise
from partwise.cli import main
from partwise.data import open_dataset
from partwise.errors import PartwiseError
from partwise.study import occlusion
from partwise.study.design import Design
from partwise.study.stimuli import Candidate, freeze, own_photos, sample_of
from partwise.study.storage import studies

USEFULNESS = Design.of(kind="usefulness")


@pytest.fixture(scope="module")
def source(toys):
    dataset = open_dataset(toys)
    return sample_of(replace(dataset, val=(), test=dataset.val + dataset.test), 4, seed=0)


def with_mistakes(model, source, count):
    """The same images, labelled so that the model is wrong on the last `count` and right on the rest."""
    verdicts = [model.explain(candidate.load()).label for candidate in source.candidates]
    truths = verdicts[: len(verdicts) - count] + ["Something else"] * count
    return replace(source, candidates=[replace(c, truth=t) for c, t in zip(source.candidates, truths, strict=True)])


def test_a_study_freezes_weights_shares_and_margins(toy_model, source):
    frozen, _ = freeze(toy_model, source, Design())
    present = [c for c in toy_model.explain(source.candidates[1].load()).concepts if c.present]
    total = sum(abs(c.contribution) for c in present)
    assert len(frozen.items) == 5
    assert frozen.items[1].shares == pytest.approx({c.name: c.contribution / total for c in present}, abs=1e-6)
    assert frozen.items[1].weights == pytest.approx({c.name: c.weight for c in present}, abs=1e-6)
    explanation = toy_model.explain(source.candidates[1].load())
    rival = explanation.top(2)[1][0]
    against = {name: odds for name, odds in explanation.why_not(rival).items() if name in frozen.items[1].weights}
    assert (frozen.items[1].rival, frozen.items[1].margins) == (rival, pytest.approx(against, abs=1e-4))


@pytest.mark.parametrize(("mistakes", "rights"), [(3, [True] * 3 + [False] * 2), (1, [True, True, False])])
def test_half_of_the_verdicts_are_the_models_own_mistakes(toy_model, source, mistakes, rights):
    frozen, skipped = freeze(toy_model, with_mistakes(toy_model, source, mistakes), USEFULNESS)
    assert sorted((item.right for item in frozen.items), reverse=True) == rights
    assert frozen.items[0].right
    assert frozen.protocol.design.images_per_person == len(rights) - 1
    assert [len(pictures.examples) for pictures in frozen.pictures] == [3] * len(rights)
    assert all(item.guesses.keys() == item.shares.keys() for item in frozen.items)
    assert any("wrong on too few" in sentence for sentence in skipped) == (mistakes == 1)
    assert f"Photos per person can be only {len(rights) - 1}, not 60" in skipped[-1]


def test_a_study_of_usefulness_needs_labels_and_mistakes(toy_model, source):
    with pytest.raises(PartwiseError, match="wrong on too few"):
        freeze(toy_model, with_mistakes(toy_model, source, 0), USEFULNESS)
    with pytest.raises(PartwiseError, match="labelled photos"):
        freeze(toy_model, own_photos([Candidate(name, bytes) for name in "abc"]), USEFULNESS)


def test_a_wrapped_classifier_is_refused_in_plain_words(toy_model, source):
    classes = toy_model.card.labels
    wrapped = partwise.wrap(lambda photos: np.tile(np.arange(len(classes)) - 1.5, (len(photos), 1)), classes, toy_model)
    with pytest.raises(PartwiseError, match="needs a model that Partwise trained"):
        freeze(wrapped, source, Design())


def test_the_command_freezes_a_draft_and_says_what_to_expect(toy_folder, toys, local, capsys):
    options = ["--images", "3", "--shown", "share", "--shared-computer", "--people", "12"]
    assert main(["study", "create", "--model", str(toy_folder), "--data", str(toys), *options]) == 0
    (study,) = studies.every(local)
    assert (study.protocol.design.shown, study.protocol.design.shared_computer) == ("share", True)
    said = capsys.readouterr()
    assert "From 12 people, a photo gets 12.0 answers" in said.out
    assert "Photos per person can be only 3, not 60" in said.err


def test_the_tree_and_the_heat_map_are_frozen_for_the_arms_that_show_them(toy_model, source, monkeypatch):
    monkeypatch.setattr(occlusion, "CELLS", 3)
    design = USEFULNESS.changed(arms=["tree", "heatmap"])
    frozen, _ = freeze(toy_model, replace(with_mistakes(toy_model, source, 1), count=2), design)
    for item, pictures in zip(frozen.items, frozen.pictures, strict=True):
        assert pictures.panels["tree"]["questions"][-1][1] == item.label
        heat_map = base64.b64decode(pictures.panels["heatmap"]["picture"].partition(",")[2])
        assert Image.open(io.BytesIO(heat_map)).size == Image.open(io.BytesIO(pictures.photo)).size


def test_the_heat_map_is_red_where_the_verdict_lies_and_blue_elsewhere(monkeypatch):
    """A model whose log-odds are the brightness of one white square on a black photo."""

    def explained(_, image):
        chance = 1 / (1 + np.exp(-image.getpixel((55, 25))[0] / 255))
        evidence = SimpleNamespace(face=None, box=(-5, 0, 70, 99))
        return SimpleNamespace(photo=image, evidence=evidence, index=1, probabilities=np.array([1 - chance, chance]))

    monkeypatch.setattr(occlusion, "Explanation", explained)
    photo = Image.new("RGB", (100, 70))
    photo.putpixel((55, 25), (255, 255, 255))
    heat_map = occlusion.heat_map(SimpleNamespace(look=lambda image, _: image), explained(None, photo))
    strongest = [np.argmax(heat_map.getpixel(place)) for place in [(54, 24), (25, 55), (90, 25)]]
    assert strongest == [0, 2, 2]
