"""One expert per concept: section 2.2 of the concept-experts paper."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Experts(nn.Module):
    """Linear classifiers side by side, each on its own concept's standardised features."""

    mean: Tensor
    scale: Tensor
    nuisance: Tensor | None  # (concepts, directions, width), orthonormal: how a shortcut moves each concept's features
    occurrence_logits: Tensor | None  # (2, classes): the last expert's evidence from finding no spots, and some

    def __init__(self, concepts: int, width: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(concepts, classes, width))
        self.bias = nn.Parameter(torch.zeros(concepts, classes))
        self.register_buffer("mean", torch.zeros(concepts, width))
        self.register_buffer("scale", torch.ones(concepts, width))
        self.register_buffer("nuisance", None)
        self.register_buffer("occurrence_logits", None)

    @torch.no_grad()
    def adapt(self, features: Tensor, present: Tensor) -> None:
        """Take the standardisation from a sample: features (batch, concepts, width), present (batch, concepts)."""
        share = (present / present.sum(dim=0).clamp(min=1))[..., None]
        self.mean[:] = (features * share).sum(dim=0)
        spread = ((features - self.mean).square() * share).sum(dim=0).sqrt()
        self.scale[:] = spread + 0.1 * spread.mean() + 1e-6

    @torch.no_grad()
    def rescale(self, factors: Tensor) -> None:
        """factors: (concepts, 1)."""
        self.weight.mul_(factors[..., None])
        self.bias.mul_(factors)

    def standardise(self, features: Tensor) -> Tensor:
        """Whatever lies along the nuisance directions is removed, so neither the experts nor the gate can follow it."""
        standard = (features - self.mean) / self.scale
        if self.nuisance is None:
            return standard
        along = torch.einsum("bkd,knd->bkn", standard, self.nuisance)
        return standard - torch.einsum("bkn,knd->bkd", along, self.nuisance)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, concepts, width) to logits (batch, concepts, classes), centred over classes."""
        logits = torch.einsum("bkd,kcd->bkc", self.standardise(features), self.weight) + self.bias
        if self.occurrence_logits is not None:
            found = (features[:, -1:] != 0).any(dim=-1, keepdim=True)
            of_spots = torch.where(found, logits[:, -1:] + self.occurrence_logits[1], self.occurrence_logits[0])
            logits = torch.cat([logits[:, :-1], of_spots], dim=1)
        return logits - logits.mean(dim=-1, keepdim=True)

    def class_rows(self) -> Tensor:
        """(classes, concepts * width): the last layer, with all experts' rows side by side."""
        rows = self.weight.detach().transpose(0, 1).flatten(1)
        return rows - rows.mean(dim=0)


def expert_loss(logits: Tensor, targets: Tensor, present: Tensor) -> Tensor:
    """The paper's l_ept: each expert's cross-entropy, summed over the concepts that are there, averaged over images.

    targets: labels (batch,), or probabilities (batch, classes).
    """
    for_each_expert = targets[..., None].expand(*targets.shape, present.shape[1])
    each = F.cross_entropy(logits.mT, for_each_expert, reduction="none")
    return (each * present).sum(dim=1).mean()
