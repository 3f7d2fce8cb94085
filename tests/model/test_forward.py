"""One forward pass serves PyTorch users, explanations and training alike."""

import numpy as np
import pytest
import torch

import partwise
from partwise.checkpoint.weights import read_network
from partwise.data import open_dataset
from partwise.features.extraction import Extractor


def test_tensors_in_give_what_explaining_and_training_get(toy_folder, toys, tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_PRECISION", "float32")
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path))
    model, samples = partwise.load(toy_folder), open_dataset(toys).test[::2]
    network = read_network(toy_folder, model.card)
    photos = torch.from_numpy(np.stack([sample.image() for sample in samples])).permute(0, 3, 1, 2) / 255
    output = network(photos)

    for sample, logits, weights in zip(samples, output.verdict.logits, output.verdict.weights, strict=True):
        explanation = model.explain(sample.source)
        assert explanation.probabilities == pytest.approx(logits.softmax(dim=0).numpy(), abs=1e-3)
        assert [concept.weight for concept in explanation.concepts] == pytest.approx(weights.tolist(), abs=1e-3)
    cached = Extractor(network).extract(samples, "some").table
    torch.testing.assert_close(cached.features.float(), output.features, atol=5e-3, rtol=0)
    assert len(set(output.verdict.logits.argmax(dim=1).tolist())) > 1
