"""The last layer that NBDT's rules read. The verdict does not, so supervising it with the tree costs no accuracy."""

import torch
from torch import Tensor, nn


class TreeLayer(nn.Module):
    """One linear layer, shared by all concepts. It has no bias, so the concepts' terms leave nothing over."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(classes, 2 * classes))

    def forward(self, weights: Tensor, opinions: Tensor) -> Tensor:
        """(batch, concepts) and (batch, concepts, classes), to one term for each concept and class."""
        return tree_inputs(weights, opinions) @ self.weight.T


def tree_inputs(weights: Tensor, opinions: Tensor) -> Tensor:
    """(batch, concepts, 2 * classes): each expert's logits and the roots of its probabilities, times its weight.

    A fork asks whether any class on one side fits. In a mean of logits, the many that do not fit drown the one that
    does. Their probabilities are near zero, so in a sum of those it stands out.
    """
    roots = (opinions.log_softmax(dim=-1) / 2).exp()
    return weights[..., None] * torch.cat([opinions, roots - roots.mean(dim=-1, keepdim=True)], dim=-1)
