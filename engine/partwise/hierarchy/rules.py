"""Rules that turn class logits into decisions at the forks, and those into a class; and NBDT's losses on them.

`forks` is always log-probabilities of shape (batch, forks, 2).
"""

from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.hierarchy.tree import Tree


class Judged(Protocol):
    """What the rules read of a `Verdict`."""

    @property
    def logits(self) -> Tensor: ...

    @property
    def tree_terms(self) -> Tensor: ...


def sides(tree: Tree, like: Tensor) -> Tensor:
    return torch.from_numpy(tree.sides).to(like)


def exact_forks(tree: Tree, logits: Tensor) -> Tensor:
    """A node's probability is the sum of its leaves', so the tree regroups the verdict and never changes it."""
    probabilities = logits.double().softmax(dim=-1)
    mass = torch.einsum("bc,fsc->bfs", probabilities, sides(tree, probabilities))
    return mass.clamp(min=1e-300).log().log_softmax(dim=-1)


def nbdt_forks(tree: Tree, logits: Tensor) -> Tensor:
    """A node's weight is the mean of its leaves' weights, so its logit is the mean of their logits."""
    under = sides(tree, logits)
    return torch.einsum("bc,fsc->bfs", logits, under / under.sum(dim=-1, keepdim=True)).log_softmax(dim=-1)


def soft_inference(tree: Tree, forks: Tensor) -> Tensor:
    """(batch, classes): the log of the product of the probabilities on each leaf's path."""
    return torch.einsum("bfs,fsc->bc", forks, sides(tree, forks))


def hard_inference(tree: Tree, forks: Tensor) -> Tensor:
    """(batch,): the leaf reached by always taking the likelier child."""
    refused = F.one_hot(1 - forks.argmax(dim=-1), 2).to(forks)
    return soft_inference(tree, refused).argmin(dim=-1)  # the one leaf with no refused turn on its path


RULES = ("exact", "exact-hard", "nbdt-soft", "nbdt-hard")
TWINS = dict(zip(RULES, ("exact-hard", "exact", "nbdt-hard", "nbdt-soft"), strict=True))


def apply_rule(rule: str, tree: Tree, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The forks, and the chosen leaves, under one of RULES."""
    forks = (exact_forks if rule.startswith("exact") else nbdt_forks)(tree, logits)
    return forks, hard_inference(tree, forks) if rule.endswith("hard") else soft_inference(tree, forks).argmax(-1)


def follow_rule(rule: str, tree: Tree, verdict: Judged) -> tuple[Tensor, Tensor]:
    """`apply_rule` on a model's verdict. The exact rules read its logits, and NBDT's those of the tree's own layer."""
    return apply_rule(rule, tree, verdict.logits if rule.startswith("exact") else verdict.tree_terms.sum(dim=1))


def soft_tree_loss(tree: Tree, logits: Tensor, labels: Tensor) -> Tensor:
    """The negative log of the product of the fork probabilities on the true leaf's path."""
    return F.nll_loss(soft_inference(tree, nbdt_forks(tree, logits)), labels)


def hard_tree_loss(tree: Tree, logits: Tensor, labels: Tensor) -> Tensor:
    """The mean cross-entropy of the forks on the true leaf's path."""
    depths = sides(tree, logits).sum(dim=(0, 1))
    return F.nll_loss(soft_inference(tree, nbdt_forks(tree, logits)) / depths, labels)


def loss_weights(progress: float, final_weight: float) -> tuple[float, float]:
    """β, on the plain loss, falls from 1 to 1/2, while ω, on the tree loss, rises from 0. `progress` is 0..1."""
    return 1 - progress / 2, final_weight * progress


TREE_LOSSES = {"soft": soft_tree_loss, "hard": hard_tree_loss}
