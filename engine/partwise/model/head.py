"""From the concepts' features to a verdict. A few small matrix products, so any "what if" is cheap."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from partwise.model.experts import Experts
from partwise.model.gate import MIXINGS, Gate, Mixing
from partwise.model.tree_layer import TreeLayer


@dataclass(frozen=True, eq=False)
class Verdict:
    weights: Tensor  # (batch, concepts)
    expert_logits: Tensor  # (batch, concepts, classes)
    calibrated: Tensor  # those logits, over the temperature
    terms: Tensor  # (batch, concepts, classes): each concept's contribution to each class
    logits: Tensor  # (batch, classes); log-probabilities where probabilities are mixed
    head: "Head"

    @cached_property
    def tree_terms(self) -> Tensor:
        """(batch, concepts, classes): each concept's contribution to the logits that NBDT's rules read.

        A model with no tree layer gives them the verdict's own logits.
        """
        if self.head.tree_layer is not None:
            return self.head.tree_layer(self.weights, self.calibrated)
        return self.terms if self.head.mixing.additive else self.weights[..., None] * self.logits[:, None]


class Head(nn.Module):
    # Training's last stages add these two, and models from before version 3 have neither.
    subset_log_temperatures: Tensor | None  # (2 ** concepts,): added to `log_temperature`, by `subset_index`
    tree_layer: TreeLayer | None

    def __init__(self, concepts: int, width: int, classes: int, mixing: Mixing = MIXINGS["logits"]) -> None:
        super().__init__()
        self.mixing = mixing
        self.experts = Experts(concepts, width, classes)
        self.gate = Gate(concepts, width)
        self.log_temperature = nn.Parameter(torch.zeros(()))
        self.register_buffer("subset_log_temperatures", None)
        self.tree_layer = None

    def forward(self, features: Tensor, kept: Tensor, logits: Tensor | None = None) -> Verdict:
        """features: (batch or 1, concepts, width). kept: (batch, concepts). logits: the experts', if known."""
        logits = self.experts(features) if logits is None else logits
        return self._mix(self.gate(self.experts.standardise(features), logits, kept), logits, kept)

    @torch.no_grad()
    def judge(self, features: Tensor, kept: Tensor) -> Verdict:
        """`forward` on a data set's cached features, a slice at a time."""
        weights, logits = [], []
        for some, mask in zip(map(Tensor.float, features.split(512)), kept.split(512), strict=True):
            logits.append(self.experts(some))
            weights.append(self.gate(self.experts.standardise(some), logits[-1], mask))
        return self._mix(torch.cat(weights), torch.cat(logits), kept)

    def _mix(self, weights: Tensor, logits: Tensor, kept: Tensor) -> Verdict:
        log_temperature: Tensor = self.log_temperature
        if self.subset_log_temperatures is not None:
            log_temperature = log_temperature + self.subset_log_temperatures[subset_index(kept), None, None]
        calibrated = logits / log_temperature.exp()
        terms = self.mixing.terms(weights, calibrated)
        return Verdict(weights, logits, calibrated, terms, self.mixing.logits(terms), self)


def subset_index(kept: Tensor) -> Tensor:
    """(..., concepts) to (...): a set of concepts as a binary number, with the first as its lowest bit."""
    return (kept * 2 ** torch.arange(kept.shape[-1], device=kept.device)).sum(dim=-1)
