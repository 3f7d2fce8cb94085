"""What training does for a small, uneven and growing set of someone's own images."""

import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from partwise.cli import main
from partwise.data import Sample
from partwise.evaluation.confidence import overall
from partwise.evaluation.report import read_report
from partwise.features.tables import FeatureTable, SplitFeatures
from partwise.model.experts import Experts
from partwise.model.familiarity import Familiarity
from partwise.model.head import Head
from partwise.model.partitioner import Locations, Partitioner
from partwise.recipes.schema import Recipe
from partwise.runtime.progress import listening
from partwise.training.calibration import fit_familiarity
from partwise.training.cross_validation import cross_validate
from partwise.training.discriminant import fisher_from_moments, fisher_from_rows
from partwise.training.head import fit_mixture
from partwise.training.seeding import shows_objects
from support import tiny

QUICK = """
version = 2
base = "quick"
[backbone]
name = '{backbones}/vit'
[partition]
concepts = 3
size = 112
[experts]
size = 84
layers = 2
[gate]
folds = 2
"""


def noisy(counts, apart, width=300):
    labels = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
    features = torch.randn(len(labels), 2, width)
    features[:, :, 0] += apart * labels[:, None]
    return FeatureTable(features, torch.ones(len(labels), 2) > 0, labels)


@given(st.integers(0, 40), st.integers(0, 99))
def test_both_ways_to_fisher_s_weights_agree(images, seed):
    torch.manual_seed(seed)
    table = FeatureTable(torch.randn(40, 2, 12), torch.rand(40, 2) > 0.2, torch.randint(4, (40,)))
    arguments = (Experts(2, 12, 4), table, torch.arange(images), [0, 1], 0.3 + torch.rand(24))
    torch.testing.assert_close(fisher_from_rows(*arguments), fisher_from_moments(*arguments), atol=1e-3, rtol=2e-3)


def test_a_rare_class_is_named_about_as_often_as_a_common_one():
    def recalls(balanced, seed):
        torch.manual_seed(seed)
        train, (features, present, labels) = noisy([45, 5], apart=5), noisy([200, 200], apart=5)
        recipe = Recipe(partition={"concepts": 2}, experts={"layers": 1, "balanced": balanced})
        fit_mixture(head := Head(2, 300, 2), recipe, train)
        return (head.judge(features, present).logits.argmax(dim=1) == labels).float().view(2, -1).mean(dim=1)

    plain, fair = (torch.stack([recalls(each, seed) for seed in range(5)]).mean(dim=0) for each in (False, True))
    assert plain[1] < 0.2 and fair.min() > 0.6 and fair.max() - fair.min() < 0.2


def test_cross_validation_is_fooled_neither_by_noise_nor_by_copies():
    torch.manual_seed(0)
    table, recipe = noisy([20, 20], apart=0), Recipe(partition={"concepts": 2}, experts={"layers": 1})
    samples = [Sample(str(row), 0, bytes([row])) for row in range(40)]
    right, images = overall(cross_validate(Head(2, 300, 2), recipe, samples * 2, table.joined(table)).confusion)
    assert images == 40 and right < 28


def test_two_validation_photos_do_not_make_ordinary_ones_unfamiliar():
    torch.manual_seed(0)

    def split(count, spread):
        labels = torch.arange(count) % 2
        summary = torch.eye(16)[labels] + spread * torch.randn(count, 16)
        return SplitFeatures(Locations(None, None, None, summary, None), FeatureTable(None, None, labels))

    fit_familiarity(warning := Familiarity(16, 2), split(40, 0.05), split(2, 0.02))  # two that happen to be typical
    ordinary, strange = (
        warning.unfamiliar(split(200, spread).locations.summary).float().mean() for spread in (0.05, 0.3)
    )
    assert ordinary < 0.05 and strange > 0.95


def test_images_without_a_foreground_show_no_parts():
    occurrence = torch.ones(3, 1, 10, 10)
    occurrence[0, 0, :5] = 0
    assert not shows_objects(occurrence)
    occurrence[1, 0, 4, 3:6] = 0
    assert shows_objects(occurrence)


@pytest.fixture
def passes(tmp_path, monkeypatch):
    """The number of images in each of the partition backbone's passes, from an empty cache."""
    counts, tokens = [], Partitioner.tokens
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Partitioner, "tokens", lambda self, pixels: counts.append(len(pixels)) or tokens(self, pixels))
    return counts


def test_each_image_is_read_once_and_only_new_ones_are_read_again(backbones, toys, tmp_path, passes, capsys):
    data = shutil.copytree(toys, tmp_path / "toys")
    recipe = tiny.write_recipe(QUICK, backbones, tmp_path / "quick.toml")
    assert main(["train", str(recipe), "--data", str(data), "--out", str(tmp_path / "first")]) == 0
    said = capsys.readouterr().out
    assert "8 test images prove nothing" in said and "too few to tell it from the black box" in said
    assert "cross-validation on 48 images" in said and "Gold doll" in said and "12 of 12 right" in said
    assert sum(passes) == 48

    for seed in (50, 51):
        tiny.toy("red toy", seed).save(data / "red toy" / f"{seed}.png")
    events = []
    with listening(events.append):
        tiny.trained(QUICK, backbones, data, tmp_path / "second")
    assert sum(passes) == 50
    assert sum(event.total for event in events if event.stage.startswith("Reading") and not event.done) == 2
    assert overall(read_report(tmp_path / "second").cross_validation.confusion).images == 50
