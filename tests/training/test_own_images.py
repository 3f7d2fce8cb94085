"""What training does for a small, uneven and growing set of someone's own images."""

import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import partwise
from partwise.checkpoint.card import read_card
from partwise.cli import main
from partwise.data import Sample, open_dataset
from partwise.data.copies import distinct
from partwise.data.dataset import SPLITS
from partwise.evaluation.confidence import overall
from partwise.evaluation.report import read_report
from partwise.features.tables import FeatureTable, SplitFeatures
from partwise.model.experts import Experts
from partwise.model.familiarity import Familiarity
from partwise.model.head import Head
from partwise.model.partitioner import Locations, Partitioner
from partwise.recipes.loader import load_recipe
from partwise.recipes.schema import Recipe
from partwise.training.calibration import fit_familiarity
from partwise.training.cross_validation import fit_folds
from partwise.training.discriminant import fisher_from_moments, fisher_from_rows
from partwise.training.experts import fit_scaled_experts
from partwise.training.gate import fit_mixture
from partwise.training.run import train
from support import tiny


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
        table, (features, present, labels) = noisy([45, 5], apart=5), noisy([200, 200], apart=5)
        recipe = Recipe(partition={"concepts": 2}, experts={"layers": 1, "balanced": balanced})
        fit_mixture(head := Head(2, 300, 2), recipe, table)
        return (head.judge(features, present).logits.argmax(dim=1) == labels).float().view(2, -1).mean(dim=1)

    plain, fair = (torch.stack([recalls(each, seed) for seed in range(5)]).mean(dim=0) for each in (False, True))
    assert plain[1] < 0.2 and fair.min() > 0.6 and fair.max() - fair.min() < 0.2


def test_cross_validation_is_fooled_neither_by_noise_nor_by_copies():
    torch.manual_seed(0)
    table, recipe = noisy([20, 20], apart=0), Recipe(partition={"concepts": 2}, experts={"layers": 1})
    samples = [Sample(str(row), 0, torch.rand(16, 16, 3).numpy()) for row in range(40)]
    twice = table.joined(table)
    logits = fit_folds(Head(2, 300, 2), recipe, samples * 2, twice).logits(twice)
    assert (logits.argmax(dim=1) == twice.label).sum() < 2 * 28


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


def test_two_hundred_classes_of_one_photo_each_can_be_solved():
    torch.manual_seed(0)
    present = torch.rand(200, 2) > torch.tensor([0.5, 0.9])
    table = FeatureTable(torch.randn(200, 2, 300), present, torch.arange(200))
    fit_scaled_experts(experts := Experts(2, 300, 200), Recipe(partition={"concepts": 2}, experts={"layers": 1}), table)
    assert (experts(table.features).argmax(dim=-1) == table.label[:, None])[present].all()


@pytest.fixture
def passes(tmp_path, monkeypatch):
    """The number of images in each of the partition backbone's passes, from an empty cache."""
    counts, tokens = [], Partitioner.tokens
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Partitioner, "tokens", lambda self, pixels: counts.append(len(pixels)) or tokens(self, pixels))
    return counts


def test_a_run_says_what_it_chose_and_reads_each_image_once(backbones, toys, tmp_path, passes, capsys):
    recipe = tiny.write_recipe(tiny.QUICK, backbones, tmp_path / "quick.toml")
    assert main(["train", str(recipe), "--data", str(toys), "--out", str(tmp_path / "first")]) == 0
    said, report = capsys.readouterr().out, read_report(tmp_path / "first")
    assert "8 test images prove nothing" in said and "too few to tell it from the black box" in said
    originals = distinct([sample for split in SPLITS for sample in open_dataset(toys).split(split)])
    assert f"cross-validation on {len(originals)} images" in said and "Gold doll" in said
    assert overall(report.cross_validation.confusion).right == len(originals)
    assert report.foreground and report.foreground in said
    passes.clear()
    tiny.trained(tiny.QUICK, backbones, toys, tmp_path / "second")
    assert not passes


def test_the_same_photos_give_the_same_model_whatever_the_cache_holds(backbones, toys, tmp_path, monkeypatch):
    data = shutil.copytree(toys, tmp_path / "toys")
    first = read_card(tiny.trained(tiny.QUICK, backbones, data, tmp_path / "first"))
    for seed in range(50, 54):
        tiny.toy("red toy", seed).save(data / "red toy" / f"{seed}.png")
    warm = read_card(tiny.trained(tiny.QUICK, backbones, data, tmp_path / "warm"))
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "empty"))
    cold = read_card(tiny.trained(tiny.QUICK, backbones, data, tmp_path / "cold"))
    assert warm.weights_sha256 == cold.weights_sha256 != first.weights_sha256 and warm.concepts_from is None

    kept, _ = train(
        load_recipe(str(tmp_path / "first.toml")),
        open_dataset(data),
        tmp_path / "kept",
        concepts_from=tmp_path / "first",
    )
    centres = [
        partwise.load(tmp_path / name).network.partitioner.partition.centres for name in ("first", "kept", "cold")
    ]
    assert kept.concepts_from == first.weights_sha256
    assert torch.equal(centres[0], centres[1]) and not torch.equal(centres[0], centres[2])
