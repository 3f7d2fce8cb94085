"""Accuracy as concepts are added and removed: the paper's Figs. 4 and 6."""

import torch
from torch import Tensor

from partwise.evaluation.accuracy import share
from partwise.evaluation.report import Curves, Sureness
from partwise.explain.ablation import by_weight, growing
from partwise.model.head import Head

RANDOM_REPEATS = 3


@torch.no_grad()
def ablation_curves(
    head: Head, features: Tensor, present: Tensor, labels: Tensor, weights: Tensor, zeroed: bool
) -> dict[str, Curves]:
    """`zeroed` takes a concept away as the paper does, by zeroing its features, and not by dropping it."""
    own, generator = by_weight(weights), torch.Generator().manual_seed(0)
    orders = {
        "fixed": [by_weight(weights.mean(dim=0)).expand_as(own)],
        "own": [own],
        "reverse": [own.flip(1)],
        "random": [by_weight(torch.rand(weights.shape, generator=generator)) for _ in range(RANDOM_REPEATS)],
    }
    rights: dict[str, list[Tensor]] = {name: [] for name in orders}
    for rows in torch.arange(len(labels)).split(512):
        some, there = features[rows].float(), present[rows]
        logits = head.experts(some)
        for name, repeats in orders.items():
            for order in repeats:
                top = growing(order[rows])
                verdicts = (
                    head(some * kept[..., None], there) if zeroed else head(some, kept & there, logits)
                    for kept in torch.cat([top, ~top])
                )
                rights[name].append(torch.stack([expected_right(verdict.logits, labels[rows]) for verdict in verdicts]))
    halves = {name: torch.cat(right, dim=1).chunk(2) for name, right in rights.items()}
    return {
        name: Curves(add=list(map(share, add)), remove=list(map(share, remove)))
        for name, (add, remove) in halves.items()
    }


def expected_right(logits: Tensor, labels: Tensor) -> Tensor:
    """1 if right and 0 if wrong; a tie among n classes, the true one included, counts 1/n."""
    best = logits >= logits.amax(dim=1, keepdim=True)
    return best[torch.arange(len(labels)), labels] / best.sum(dim=1)


@torch.no_grad()
def sureness(head: Head, features: Tensor, kept: Tensor, labels: Tensor, logits: Tensor) -> Sureness | None:
    """With only the concepts that are `kept`. `logits` are the experts'. None if no image has any of them."""
    if not (decided := kept.any(dim=1)).any():
        return None
    slices = torch.arange(len(labels))[decided].split(512)
    mixed = torch.cat([head(features[rows].float(), kept[rows], logits[rows]).logits for rows in slices])
    confidence, predicted = mixed.softmax(dim=1).max(dim=1)
    return Sureness(confidence=share(confidence), accuracy=share(predicted == labels[decided]))
