"""Where a person's time helps most: the photos to label next, and the labels to check."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from partwise.checkpoint.card import read_card
from partwise.checkpoint.weights import read_network
from partwise.data import Sample
from partwise.data.copies import distinct
from partwise.evaluation.report import Suspect
from partwise.features.extraction import Extractor

SUSPECTS = 50  # at most


def most_instructive(samples: Sequence[Sample], logits: Tensor) -> list[Sample]:
    """Margin sampling: the photos by their guess's lead over its rival, least first, and one of each burst."""
    first, second = logits.topk(2, dim=1).values.T
    return distinct([samples[row] for row in (first - second).argsort(stable=True)])


def offers(folder: Path, samples: Sequence[Sample]) -> list[Sample]:
    """`most_instructive` for the model in `folder`. The features are cached, so the next run need not read them."""
    network = read_network(folder, read_card(folder))
    features, present, _ = Extractor(network).extract(samples, "new photos").table
    return most_instructive(samples, network.head.judge(features, present).logits)


def find_suspects(samples: Sequence[Sample], logits: Tensor) -> list[Suspect]:
    """The photos that are taken for another class, most clearly first. logits: (samples, classes), out of fold."""
    probabilities, guesses = logits.softmax(dim=1).max(dim=1)
    leads = logits.amax(dim=1) - logits[range(len(samples)), [sample.label for sample in samples]]
    rows = [row for row in leads.argsort(descending=True, stable=True)[:SUSPECTS] if leads[row] > 0]
    return [Suspect(photo=samples[n].name, guess=int(guesses[n]), probability=float(probabilities[n])) for n in rows]
