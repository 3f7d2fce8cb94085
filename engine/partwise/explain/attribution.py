"""Splitting a decision exactly among the concepts."""

import torch
from torch import Tensor


def split_fork(logit_terms: Tensor, sides: Tensor) -> tuple[Tensor, Tensor]:
    """A fork's log-odds, first child against second, as one term per concept and one shared term.

    A child's log-mass is the mean of its logits under their own softmax, plus that softmax's entropy.
    logit_terms: (batch, concepts, classes). sides: (2, classes). Returns (batch, concepts) and (batch,).
    """
    within = logit_terms.sum(dim=1)[:, None].masked_fill(~sides, -torch.inf).softmax(dim=-1)  # (batch, 2, classes)
    means, entropy = logit_terms @ within.mT, torch.special.entr(within).sum(dim=-1)
    return means[..., 0] - means[..., 1], entropy[:, 0] - entropy[:, 1]
