"""Which training photos a part looks like, in the features that its expert is given."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from partwise.data import Dataset, Sample
from partwise.explain.evidence import Evidence
from partwise.model.experts import Experts

CANDIDATES = 12  # of each class; each costs as much as explaining a photo


def candidates(dataset: Dataset, label: int) -> list[Sample]:
    """The training photos of a class that are searched: always the same ones, evenly spread."""
    own = [sample for sample in dataset.train if sample.label == label]
    return own[:: max(len(own) // CANDIDATES, 1)][:CANDIDATES]


def nearest(experts: Experts, evidence: Evidence, concept: int, others: Sequence[Evidence]) -> list[int]:
    """The indices of those that show the concept, the most alike first. None, if the photo itself does not show it."""
    showing = [index for index, other in enumerate(others) if other.present[concept]]
    if not (showing and evidence.present[concept]):
        return []
    features = torch.cat([evidence.features, *(others[index].features for index in showing)])
    standardised = experts.standardise(features)[:, concept]
    likeness = F.cosine_similarity(standardised[:1], standardised[1:])
    return [showing[place] for place in likeness.argsort(descending=True)]
