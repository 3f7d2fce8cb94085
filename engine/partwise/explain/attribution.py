"""What a decision owes to each concept: its exact split among them, and masks of the sets of concepts to try."""

import torch
from torch import Tensor

SMALLEST_SHARE, SMALLEST_LIFT = 0.1, 0.03  # of a fork's evidence, for a concept to be named there


def split_fork(logit_terms: Tensor, sides: Tensor) -> tuple[Tensor, Tensor]:
    """A fork's log-odds, first child against second, as one term per concept and one shared term.

    A child's log-mass is the mean of its logits under their own softmax, plus that softmax's entropy.
    logit_terms: (batch, concepts, classes). sides: (2, classes). Returns (batch, concepts) and (batch,).
    For one image and many forks, the batch may be that of `sides`: (forks, 2, classes).
    """
    within = logit_terms.sum(dim=1)[:, None].masked_fill(~sides, -torch.inf).softmax(dim=-1)  # (batch, 2, classes)
    means, entropy = logit_terms @ within.mT, torch.special.entr(within).sum(dim=-1)
    return means[..., 0] - means[..., 1], entropy[:, 0] - entropy[:, 1]


def usual_shares(shares: Tensor) -> Tensor:
    """(forks, concepts) to (concepts,): the mean over the forks. A lone fork is compared with equal shares."""
    return shares.mean(dim=0) if len(shares) > 1 else torch.full_like(shares[0], 1 / shares.shape[1])


def standing_out(shares: Tensor, usual: Tensor) -> list[int]:
    """The one or two concepts whose share of a fork is furthest above their usual one. There may be none."""
    lifts = (shares - usual).masked_fill(shares < SMALLEST_SHARE, 0)
    leaders = lifts.argsort(descending=True, stable=True)[:2].tolist()
    return [concept for concept in leaders if lifts[concept] >= max(SMALLEST_LIFT, float(lifts.max()) / 2)]


def growing(order: Tensor) -> Tensor:
    """(..., concepts) to (concepts + 1, ..., concepts): masks that keep the first 0, 1, … concepts of each order."""
    rank = order.argsort(dim=-1)
    return torch.stack([rank < count for count in range(order.shape[-1] + 1)])


def by_weight(weights: Tensor) -> Tensor:
    return weights.argsort(dim=-1, descending=True, stable=True)


def subsets(kept: Tensor) -> Tensor:
    """Masks of every subset of the kept concepts but the empty one, where there is no verdict to keep or flip."""
    masks = (torch.arange(1, 2 ** len(kept))[:, None] >> torch.arange(len(kept)) & 1).bool()
    return masks[~(masks & ~kept).any(dim=1)]
