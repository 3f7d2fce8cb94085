"""The paper's model, on a backbone that is tuned with its partition."""

import copy

import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file

import partwise
from partwise.checkpoint.card import read_card
from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import read_network
from partwise.data import open_dataset
from partwise.evaluation import measurement
from partwise.evaluation.report import image_key, read_report
from partwise.features.extraction import Extractor
from partwise.features.frozen_blocks import cache_frozen_blocks
from partwise.model.pixels import normalise
from partwise.model.vit import Block
from partwise.recipes.loader import load_recipe
from partwise.training import loop
from partwise.training.partition import train_partition
from partwise.training.seeding import start_at_seeds
from support import tiny


@pytest.fixture(scope="module")
def folder(backbones, toys, tmp_path_factory):
    return tiny.trained(tiny.POOLED, backbones, toys, tmp_path_factory.mktemp("pooled") / "model")


@pytest.fixture
def recipe(backbones, tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_PRECISION", "float32")
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "cache"))
    return load_recipe(str(tiny.write_recipe(tiny.POOLED, backbones, tmp_path / "pooled.toml")))


def test_it_learns_the_toys_and_explains_as_it_was_measured(folder, toys):
    report, model = read_report(folder), partwise.load(folder)
    assert report.accuracy == report.black_box.accuracy == 1
    assert report.black_box.equal_training and "fine-tuned for 3 epochs" in report.black_box.method
    for sample in open_dataset(toys).test:
        assert model.explain(sample.image()).index == report.predictions[image_key(sample.name)]


def test_its_background_concept_is_the_background_to_the_check_for_shortcuts(folder, toys, monkeypatch):
    asked = []
    monkeypatch.setattr(measurement, "audit", lambda subjects, *_: asked.extend(subjects.occurrence))
    measurement.evaluate(folder, read_card(folder), toys, "test", audited=True)
    assert asked and all(len(maps) == 3 and maps[-1].max() > 0.5 for maps in asked)


def test_only_the_blocks_that_learnt_are_stored(folder):
    stored = [name for name in load_file(folder / "weights.safetensors") if "backbone" in name]
    assert all("blocks.2." in name or "backbone.norm." in name for name in stored)
    card = read_card(folder)
    tuned, fresh = (each.partitioner.backbone for each in (read_network(folder, card), Network(card.recipe, 4)))
    unchanged = [torch.equal(a.qkv.weight, b.qkv.weight) for a, b in zip(tuned.blocks, fresh.blocks, strict=True)]
    assert unchanged == [True, True, False]


def test_frozen_blocks_run_once_for_each_view_and_change_nothing(recipe, monkeypatch):
    backbone = Network(recipe, 4).partitioner.backbone
    pixels = normalise(torch.randint(256, (3, 3, 84, 84), generator=torch.Generator().manual_seed(0)) / 255)
    tokens, summary = backbone(pixels)
    cache_frozen_blocks(backbone, recipe.partition_tuning)
    torch.testing.assert_close(backbone(pixels)[0], tokens, atol=1e-3, rtol=0)
    ran, forward = [], Block.forward
    monkeypatch.setattr(Block, "forward", lambda block, *given: ran.append(block) or forward(block, *given))
    torch.testing.assert_close(backbone.summarise(pixels + 1e-5), summary, atol=1e-3, rtol=0)
    assert ran == [backbone.blocks[2]]
    backbone(pixels[:1].flip(-1))
    assert len(ran) == 4


def test_the_centres_start_among_the_tokens_so_that_every_concept_has_some(recipe, toys):
    network, dataset = Network(recipe, 4), open_dataset(toys)
    start_at_seeds(network, dataset)
    partition, tokens = network.partitioner.partition, Extractor(network).tokens(dataset.train, "").tokens
    assert partition.smoothing.tolist() == pytest.approx([0.15] * 3)
    assert (partition.centres @ F.normalize(tokens, dim=-1).flatten(0, 2).mean(dim=0) > 0).all()
    assert partition(tokens).occurrence.argmax(dim=1).unique().tolist() == [0, 1, 2]


def test_a_batch_in_slices_takes_the_same_step_as_a_whole_one(recipe, toys, tmp_path, monkeypatch):
    tuning = recipe.tuning.model_copy(update={"optimiser": "sgd", "learning_rate": 0.01, "epochs": 1})
    start, ends = Network(recipe.model_copy(update={"tuning": tuning}), 4), []
    for tokens in (100, 10_000):  # slices of 3, 3 and 2 images, and then all 8
        monkeypatch.setattr(loop, "SLICE_TOKENS", tokens)
        monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / str(tokens)))
        train_partition(network := copy.deepcopy(start), open_dataset(toys))
        ends.append(network.partitioner.state_dict())
    torch.testing.assert_close(*ends, atol=1e-4, rtol=0)
    assert (ends[0]["partition.centres"] - start.partitioner.partition.centres).abs().max() > 1e-3
