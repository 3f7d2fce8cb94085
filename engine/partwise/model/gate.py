"""The gate, the mixture that it weighs, and its loss: Eqs. 3 and 4 of the concept-experts paper."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SKETCH = 8  # numbers that the gate keeps of each concept's features
HIDDEN = 48


class Gate(nn.Module):
    """Weighs the concepts by how they look and how sure their experts are."""

    def __init__(self, concepts: int, width: int) -> None:
        super().__init__()
        self.sketch = nn.Parameter(torch.randn(concepts, width, SKETCH) * 0.1)
        self.hidden = nn.Linear(concepts * (SKETCH + 3), HIDDEN)
        self.scores = nn.Linear(HIDDEN, concepts)
        nn.init.zeros_(self.scores.weight)
        nn.init.zeros_(self.scores.bias)

    def forward(self, features: Tensor, logits: Tensor, kept: Tensor) -> Tensor:
        """Weights (batch, concepts). A concept that is not kept leaves both the input and the softmax."""
        sketch = torch.einsum("bkd,kds->bks", features, self.sketch) * features.shape[-1] ** -0.5
        probabilities = logits.detach().softmax(dim=-1)
        entropy = torch.special.entr(probabilities).sum(dim=-1) / torch.tensor(float(logits.shape[-1])).log()
        cues = torch.stack([probabilities.amax(dim=-1), entropy, torch.ones_like(entropy)], dim=-1)
        inputs = torch.where(kept[..., None], torch.cat([sketch.expand(len(kept), -1, -1), cues], dim=-1), 0.0)
        scores = self.scores(F.gelu(self.hidden(inputs.flatten(1))))
        return scores.masked_fill(~kept, -1e9).softmax(dim=-1) * kept


class Mixing(NamedTuple):
    """Eq. 3. Of logits, so that any log-odds split among the concepts; or of probabilities, as the paper writes it."""

    additive: bool  # whether the terms add up to logits

    def terms(self, weights: Tensor, logits: Tensor) -> Tensor:
        """(batch, concepts) and (batch, concepts, classes), to one term for each concept and class."""
        return weights[..., None] * (logits if self.additive else logits.softmax(dim=-1))

    def logits(self, terms: Tensor) -> Tensor:
        """(batch, classes); log-probabilities if not `additive`. With no concept left, all are equally likely."""
        total = terms.sum(dim=1)
        return total if self.additive else total.clamp(min=1e-30).log().log_softmax(dim=-1)


MIXINGS = {"logits": Mixing(additive=True), "probabilities": Mixing(additive=False)}


def gate_loss(mixed: Tensor, weights: Tensor, targets: Tensor, kept: Tensor, gamma: float) -> Tensor:
    """Eq. 4: cross-entropy, plus γ times the weights' mean squared distance from an equal share."""
    equal = kept / kept.sum(dim=1, keepdim=True).clamp(min=1)
    return F.cross_entropy(mixed, targets) + gamma * (weights - equal).square().mean()


def drop_concepts(present: Tensor, noise: Tensor, rate: float) -> Tensor:
    """Leave concepts out at random, so that the gate is at home with hidden ones. Never drops them all."""
    kept = present & (noise >= rate)
    return torch.where(kept.any(dim=1, keepdim=True), kept, present)
