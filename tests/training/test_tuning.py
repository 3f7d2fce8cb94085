"""Stretches, the teacher, and how a tuned backbone is stored."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

import partwise
from partwise import PartwiseError
from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import read_network, restore_change, round_change
from partwise.data import open_dataset
from partwise.evaluation.report import read_report
from partwise.features.extraction import Extractor
from partwise.model.pretrained import from_published
from partwise.recipes.loader import load_recipe
from partwise.recipes.schema import Schedule
from partwise.runtime.progress import listening
from partwise.training import tuning
from partwise.training.black_box import taught
from partwise.training.continuation import continue_from
from partwise.training.loop import make_optimisers
from partwise.training.pipeline import TrainingSet
from partwise.training.run import train
from support import tiny

FIRST_STRETCH = tiny.STRETCHES.rpartition("[[tuning.stretches]]")[0]


@pytest.fixture(scope="module")
def first(backbones, toys, tmp_path_factory):
    return tiny.trained(FIRST_STRETCH, backbones, toys, tmp_path_factory.mktemp("first") / "model")


def recipe_of(text, backbones, tmp_path):
    return load_recipe(str(tiny.write_recipe(text, backbones, tmp_path / "recipe.toml")))


def test_a_run_continues_from_a_saved_model_with_the_stretches_left(first, backbones, toys, tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "cache"))  # other tests may have run the same stretch
    with listening((events := []).append):
        train(recipe_of(tiny.STRETCHES, backbones, tmp_path), open_dataset(toys), tmp_path / "second", start=first)
    steps = [(event.stage, event.done, event.total) for event in events if "Tuning" in event.stage]
    batches = len(open_dataset(toys).train) // 8
    assert steps == [("Tuning the experts, stage 2", done, batches) for done in range(batches + 1)]
    earlier, later = (partwise.load(folder) for folder in (first, tmp_path / "second"))
    assert later.card.merges == earlier.card.merges  # the tree that both stretches were supervised with
    before, after = (read_network(model.folder, model.card).encoder.backbone.blocks for model in (earlier, later))
    frozen, tuned = ((before[n].qkv.weight - after[n].qkv.weight).abs().max() for n in (0, 1))
    assert frozen < 1e-7 and tuned > 1e-5
    report = read_report(tmp_path / "second")
    assert report.accuracy > 0.8 and report.black_box.equal_training and "for 2 epochs" in report.black_box.method


REFITTED = FIRST_STRETCH.replace("layers = 1", "layers = 1\nrefit = true").replace("like_experts", "pretrained")


def test_a_refit_solves_tuned_experts_again_and_changing_it_repeats_no_tuning(first, backbones, toys, tmp_path):
    with listening((events := []).append):
        refitted = partwise.load(tiny.trained(REFITTED, backbones, toys, tmp_path / "model")).network
    assert not [event for event in events if "Tuning" in event.stage]
    kept = partwise.load(first).network
    assert torch.equal(refitted.encoder.backbone.blocks[1].qkv.weight, kept.encoder.backbone.blocks[1].qkv.weight)
    assert not torch.allclose(refitted.head.experts.mean, kept.head.experts.mean, atol=1e-3)
    assert read_report(tmp_path / "model").accuracy > 0.8


def test_tuning_on_from_a_refitted_model_learns_nothing_from_the_validation_labels(backbones, toys, tmp_path):
    dataset, tuned = open_dataset(toys), []
    mislabelled = replace(dataset, val=tuple(replace(sample, label=(sample.label + 1) % 4) for sample in dataset.val))
    longer = recipe_of(REFITTED + "[[tuning.stretches]]\nepochs = 1\n", backbones, tmp_path)
    for name, data in {"right": dataset, "wrong": mislabelled}.items():
        train(recipe_of(REFITTED, backbones, tmp_path), data, tmp_path / name)
        (network, *_), earlier = continue_from(tmp_path / name, longer, dataset)
        tuning.tune(network, tuning.training_set(network, dataset), earlier)
        tuned.append(network.encoder.backbone.blocks[1].qkv.weight)
    assert torch.equal(*tuned)


def test_a_teacher_that_is_the_black_box_reads_the_training_images_for_both(backbones, toys, tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "cache"))
    text = REFITTED.replace("size = 56", "size = 70\nforeground_only = true")
    with listening((events := []).append):
        black_box = read_report(tiny.trained(text, backbones, toys, tmp_path / "model")).black_box
    stages = {event.stage for event in events}
    assert {"Asking the teacher", "Black box on test"} <= stages and "Black box on train" not in stages
    assert "before tuning" in black_box.method and not black_box.equal_training


def test_a_stretch_has_the_same_masks_whatever_follows_it(backbones, toys, tmp_path, monkeypatch):
    masks, optimise = [], tuning.optimise
    monkeypatch.setattr(tuning, "LENDERS", 10)
    monkeypatch.setattr(tuning, "optimise", lambda *given: masks.append(given[2].occurrence) or optimise(*given))
    borrowing = FIRST_STRETCH + "borrow_masks = true\n"
    dataset, longer = open_dataset(toys), borrowing + "[[tuning.stretches]]\nepochs = 0.3\n"
    for name, text in {"short": borrowing, "long": longer}.items():
        card, _ = train(recipe_of(text, backbones, tmp_path), dataset, tmp_path / name)
    alone, borrowed, own = masks
    assert torch.equal(alone, borrowed) and not torch.allclose(borrowed, own, atol=0.1)
    true = Extractor(read_network(tmp_path / "long", card)).locate(dataset.train, "train").occurrence
    torch.testing.assert_close(own, true, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("concepts = 3", "concepts = 4", "another partition.concepts"), ("batch = 8", "batch = 4", "does not begin with")],
)
def test_another_recipe_cannot_continue_it(first, backbones, toys, tmp_path, old, new, cause):
    recipe = recipe_of(tiny.STRETCHES.replace(old, new), backbones, tmp_path)
    with pytest.raises(PartwiseError, match=cause):
        train(recipe, open_dataset(toys), tmp_path / "second", start=first)


def test_a_larger_size_may_follow_but_cannot_change_what_a_finished_stretch_ran_at(backbones, toys, tmp_path):
    unsized, dataset = FIRST_STRETCH.replace("sizes = [56]\n", ""), open_dataset(toys)
    earlier = tiny.trained(unsized, backbones, toys, tmp_path / "earlier")
    larger, another = unsized.replace("size = 70", "size = 84"), "[[tuning.stretches]]\nepochs = 0.3\n"
    with pytest.raises(PartwiseError, match="give the old size"):
        train(recipe_of(larger + another, backbones, tmp_path), dataset, tmp_path / "later", start=earlier)
    recipe = recipe_of(larger + "sizes = [70]\n" + another, backbones, tmp_path)
    with listening((events := []).append):
        train(recipe, dataset, tmp_path / "later", start=earlier)
    assert {event.stage for event in events if "Tuning" in event.stage} == {"Tuning the experts, stage 2"}


def test_a_tuned_backbone_is_stored_in_about_four_bits_a_weight(first):
    stored = load_file(first / "weights.safetensors")
    size = sum(
        value.nbytes for name, value in stored.items() if name.startswith("encoder.backbone.blocks.1.qkv.weight")
    )
    assert size * 8 / (3 * tiny.WIDTH**2) == 4.25


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40), st.sampled_from([0, 1e-4, 1]))
def test_a_rounded_change_is_within_half_a_step_and_rounding_it_again_changes_nothing(seed, rows, columns, size):
    change = size * torch.randn(rows, columns, generator=torch.Generator().manual_seed(seed))
    codes, steps = round_change(change)
    restored = restore_change(codes, steps, change.shape)
    assert (restored - change).abs().max() <= 1.001 * change.abs().max() / 14
    assert torch.equal(round_change(restored)[0], codes)


def test_learning_rates_fall_towards_the_input():
    whole = torch.nn.ModuleList([backbone := from_published(tiny.vit_weights()), head := torch.nn.Linear(2, 2)])
    (optimiser,) = make_optimisers(whole, backbone, Schedule(learning_rate=1, layer_decay=0.5, head_boost=10))
    rates = {weight: group["peak"] for group in optimiser.param_groups for weight in group["params"]}
    layers = [backbone.patches, *(block.qkv for block in backbone.blocks), backbone.norm, head]
    assert [rates[layer.weight] for layer in layers] == [0.125, 0.25, 0.5, 1, 1, 10]


def test_the_teacher_doubts_a_wrong_label(backbones, toys, tmp_path):
    recipe, samples = recipe_of(tiny.STRETCHES, backbones, tmp_path), list(open_dataset(toys).train)
    truth = samples[0].label
    samples[0] = type(samples[0])("mislabelled", wrong := (truth + 1) % 4, samples[0].source)
    network = Network(recipe, 4)
    located = (extractor := Extractor(network)).locate(samples, "train")
    images = TrainingSet(samples, 4, recipe.preparation, network.framing, located.occurrence, located.aspect)
    targets = taught(images, extractor, recipe).taught
    assert targets[0, wrong] >= 0.5 and targets[0, truth] > 0.2
    assert targets.sum(dim=1).tolist() == pytest.approx([1] * len(samples))
