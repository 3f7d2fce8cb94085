"""Filling in the per-image table, from a split's cached features."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F

from partwise.checkpoint.network import Network
from partwise.data import Sample
from partwise.evaluation import matching
from partwise.evaluation.table import ImageTable
from partwise.features.tables import SplitFeatures


@torch.no_grad()
def tabulate(network: Network, samples: Sequence[Sample], extracted: SplitFeatures) -> ImageTable:
    locations, (features, present, true) = extracted
    judged = network.head.judge(features, present)
    weights, terms, logits = judged.weights, judged.terms, judged.logits
    rows, probabilities, verdict = torch.arange(len(true)), logits.softmax(dim=1), logits.argmax(dim=1)
    rival = logits.scatter(1, true[:, None], -torch.inf).argmax(dim=1)
    scores = logits if network.head.mixing.additive else probabilities
    columns = {
        "true": true.int(),
        "verdict": verdict.int(),
        "rival": rival.int(),
        "probability": probabilities[rows, verdict],
        "true_probability": probabilities[rows, true],
        "rival_probability": probabilities[rows, rival],
        "margin": scores[rows, rival] - scores[rows, true],
        "unfamiliar": network.familiarity.warns(locations.summary, present),
        "weight": weights,
        "share": F.normalize(terms[rows, :, verdict], p=1, dim=1) + 0.0,  # never -0.0
        "blame": terms[rows, :, rival] - terms[rows, :, true] + 0.0,
    }
    return ImageTable(
        names=tuple(sample.name for sample in samples),
        digest=np.stack([matching.digest(sample) for sample in samples]),
        perceptual_hash=np.stack([matching.perceptual_hash(sample) for sample in samples]),
        **{name: column.numpy() for name, column in columns.items()},
    )
