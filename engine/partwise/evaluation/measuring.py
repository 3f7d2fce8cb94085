"""Measuring a trained model on a data set."""

from pathlib import Path

from partwise.checkpoint.card import Card
from partwise.checkpoint.splits import open_as_trained
from partwise.checkpoint.weights import read_network
from partwise.data import DataError
from partwise.evaluation import parts
from partwise.evaluation.report import Scores
from partwise.evaluation.scores import score
from partwise.features.extraction import Extractor
from partwise.hierarchy.tree import Tree
from partwise.runtime import hardware


def evaluate(folder: Path, card: Card, data: Path, split: str) -> Scores:
    hardware.keep_freed_memory(256)
    dataset = open_as_trained(data, folder, card)
    if not dataset.split(split):
        raise DataError(f"{data} has no {split} images for this model.")
    network = read_network(folder, card)
    extractor, known = Extractor(network), None
    if dataset.annotations is not None:
        occurrence = extractor.locate(dataset.val, "val").occurrence
        known = parts.landmarks(network.framing, dataset.annotations, dataset.val, occurrence)
    return score(network, Tree(card.merges), dataset, split, extractor.extract(dataset.split(split), split), known)
