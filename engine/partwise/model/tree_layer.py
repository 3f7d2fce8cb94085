"""The last layer that NBDT's rules read. The verdict does not, so supervising it with the tree costs no accuracy."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class TreeLayer(nn.Module):
    """Each expert answers each fork's question in two ways, and the fork weighs the two.

    It has no bias, so a fork's log-odds are the sum of one term for each concept.
    """

    sides: Tensor

    def __init__(self, sides: Tensor) -> None:
        """sides: (forks, 2, classes), which classes lie under each child of each fork."""
        super().__init__()
        self.register_buffer("sides", sides)
        self.weight = nn.Parameter(torch.zeros(len(sides), 2), requires_grad=False)

    def forward(self, weights: Tensor, calibrated: Tensor) -> Tensor:
        """(batch, concepts) and (batch, concepts, classes), to one term for each concept and class."""
        return self.class_logits((self.answers(weights, calibrated) * self.weight).sum(dim=-1))

    def answers(self, weights: Tensor, calibrated: Tensor) -> Tensor:
        """(batch, concepts, forks, 2): each expert's log-odds for the first child, times the gate's weight.

        The first answer compares the children's mean logits, as NBDT does. In a mean, the many classes that do not fit
        drown the one that does, so the second compares the children's summed probabilities.
        """
        means = F.normalize(self.sides.to(calibrated), p=1, dim=-1)
        by_mean = calibrated @ (means[:, 0] - means[:, 1]).T
        probabilities = calibrated.double().softmax(dim=-1).clamp(min=1e-300)
        first, second = (probabilities @ side.T for side in self.sides.double().unbind(dim=1))
        by_sum = (first.log() - second.log()).to(calibrated)
        return weights[..., None, None] * torch.stack([by_mean, by_sum], dim=-1)

    def class_logits(self, log_odds: Tensor) -> Tensor:
        """(..., forks) to (..., classes): the centred logits from which NBDT's rule gets just these log-odds.

        Each fork moves its two children apart, and keeps their joint mean, so that no fork above it notices.
        """
        sides = self.sides.to(log_odds)
        shares = F.normalize(sides.sum(dim=-1, keepdim=True), p=1, dim=1)  # (forks, 2, 1)
        return log_odds @ (sides[:, 0] * shares[:, 1] - sides[:, 1] * shares[:, 0])
