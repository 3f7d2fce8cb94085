"""How often a model is right, and whether it knows when: as it is, with concepts taken away, and at each fork."""

from collections import Counter

import torch
from torch import Tensor

from partwise.evaluation.report import BINS, Calibration, Comparison, Curves, ForkFigures, Sureness
from partwise.explain.attribution import by_weight, growing, split_fork
from partwise.hierarchy.rules import RULES, follow_rule
from partwise.hierarchy.tree import Tree
from partwise.model.gate import Mixing
from partwise.model.head import Head, Verdict

Z_95 = 1.96
RANDOM_REPEATS = 3


def share(values: Tensor) -> float:
    return float(values.double().mean())


def share_or_none(values: Tensor) -> float | None:
    return share(values) if len(values) else None


def by_class(values: Tensor, labels: Tensor, classes: int) -> list[float | None]:
    return [share_or_none(values[labels == label]) for label in range(classes)]


def confusion(labels: Tensor, predicted: Tensor) -> list[tuple[int, int, int]]:
    counts = Counter(zip(labels.tolist(), predicted.tolist(), strict=True))
    return [(true, guess, count) for (true, guess), count in sorted(counts.items())]


def calibration(confidence: Tensor, right: Tensor) -> Calibration:
    """Expected calibration error, over equally wide bins of confidence."""
    place = (confidence * BINS).long().clamp(max=BINS - 1)
    bins = [(share(confidence[place == b]), share(right[place == b]), int((place == b).sum())) for b in place.unique()]
    return Calibration(error=sum(abs(said - was) * count for said, was, count in bins) / len(right), bins=bins)


def compare(ours: Tensor, theirs: Tensor, method: str, equal_training: bool = True) -> Comparison:
    """Two models' rights and wrongs on the same images, with Bonett and Price's interval for paired shares."""
    images = len(ours) + 2
    wins, losses = (float((a & ~b).sum() + 1) / images for a, b in ((ours, theirs), (theirs, ours)))
    reach = Z_95 * ((wins + losses - (wins - losses) ** 2) / images) ** 0.5
    interval = (wins - losses - reach, wins - losses + reach)
    difference = share(ours) - share(theirs)
    return Comparison(
        accuracy=share(theirs), difference=difference, interval=interval, method=method, equal_training=equal_training
    )


@torch.no_grad()
def ablation_curves(
    head: Head, features: Tensor, present: Tensor, labels: Tensor, weights: Tensor, zeroed: bool
) -> dict[str, Curves]:
    """The paper's Figs. 4 and 6. `zeroed` takes a concept away as it does, by zeroing its features."""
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


def right_by_rule(tree: Tree, verdict: Verdict, labels: Tensor) -> dict[str, Tensor]:
    decided = verdict.weights.any(dim=1)
    return {rule: (follow_rule(rule, tree, verdict)[1] == labels) & decided for rule in RULES}


def rule_accuracy(tree: Tree, verdict: Verdict, labels: Tensor) -> dict[str, float]:
    return {rule: share(right) for rule, right in right_by_rule(tree, verdict, labels).items()}


def fork_figures(tree: Tree, verdict: Verdict, labels: Tensor, mixing: Mixing) -> list[ForkFigures]:
    turns = {
        name: follow_rule(rule, tree, verdict)[0].argmax(dim=-1)
        for name, rule in (("exact", "exact"), ("nbdt", "nbdt-soft"))
    }
    figures = []
    for fork, sides in enumerate(torch.from_numpy(tree.sides)):
        under = sides.any(dim=0)[labels]
        true_side = sides[1][labels[under]].long()
        shares = None
        if mixing.additive and under.any():
            pushes = split_fork(verdict.terms[under], sides)[0] * (1 - 2 * true_side)[:, None]
            helpful = pushes.mean(dim=0).clamp(min=0)
            shares = (helpful / helpful.sum().clamp(min=1e-9)).tolist()
        accuracy = {name: share_or_none(taken[under, fork] == true_side) for name, taken in turns.items()}
        figures.append(ForkFigures(images=int(under.sum()), accuracy=accuracy, concept_shares=shares))
    return figures
