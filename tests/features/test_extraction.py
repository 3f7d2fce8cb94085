"""The cache's keys: an image is computed again exactly when something that it depends on has changed."""

import dataclasses

import pytest
import torch

from partwise.checkpoint.card import read_card
from partwise.checkpoint.weights import read_network
from partwise.data import open_dataset
from partwise.features.extraction import Extractor
from partwise.recipes.schema import Preparation
from partwise.runtime import hardware
from partwise.runtime.progress import listening


@pytest.fixture
def network(toy_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path))
    return read_network(toy_folder, read_card(toy_folder))


@pytest.fixture(scope="module")
def samples(toys):
    return open_dataset(toys).train[::6]


def computed(network, samples):
    """How many images each of the two passes ran on."""
    with listening((events := []).append):
        Extractor(network).extract(samples, "some")
    totals = {event.stage: event.total for event in events}
    return totals.get("Partitioning some", 0), totals.get("Reading some", 0)


def test_only_new_images_are_computed_whatever_their_names_and_order(network, samples):
    assert computed(network, samples[:3]) == (3, 3)
    assert computed(network, [dataclasses.replace(s, name="other", label=0) for s in samples[3::-1]]) == (1, 1)


def grey(network):
    network.recipe = network.recipe.model_copy(update={"preparation": Preparation(grey=True)})


def visibility(network):
    network.partitioner.settings = network.partitioner.settings.model_copy(update={"visibility": 0.5})


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda network: network.head.experts.weight.mul_(2), (0, 0)),
        (lambda network: setattr(network.encoder, "mirror", True), (0, 2)),
        (lambda network: setattr(network, "framing", dataclasses.replace(network.framing, reach=0.9)), (0, 2)),
        (visibility, (0, 2)),
        (lambda network: network.partitioner.partition.centres.mul_(2), (2, 2)),
        (lambda network: network.partitioner.backbone.norm.bias.add_(1), (2, 2)),
        (grey, (2, 2)),
    ],
)
def test_a_change_repeats_just_the_passes_that_depend_on_it(network, samples, change, expected):
    computed(network, samples[:2])
    change(network)
    assert computed(network, samples[:2]) == expected


def test_features_do_not_depend_on_the_batch(network, samples, tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_PRECISION", "float32")
    together = Extractor(network).extract(samples, "some")
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "alone"))
    monkeypatch.setattr(hardware, "batch_size", lambda tokens: 1)
    torch.testing.assert_close(Extractor(network).extract(samples, "some"), together, atol=5e-3, rtol=0)
