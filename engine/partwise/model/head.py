"""From the concepts' features to a verdict. A few small matrix products, so any "what if" is cheap."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from partwise.model.experts import Experts
from partwise.model.gate import Gate
from partwise.model.mixing import MIXINGS, Mixing


@dataclass(frozen=True, eq=False)
class Verdict:
    weights: Tensor  # (batch, concepts)
    opinions: Tensor  # (batch, concepts, classes): the experts' logits over the temperature
    terms: Tensor  # (batch, concepts, classes): each concept's contribution to each class
    logits: Tensor  # (batch, classes); log-probabilities where probabilities are mixed
    head: "Head"

    @cached_property
    def tree_terms(self) -> Tensor:
        """(batch, concepts, classes): each concept's contribution to the logits that NBDT's rules read."""
        return self.terms if self.head.mixing.additive else self.weights[..., None] * self.logits[:, None]


class Head(nn.Module):
    def __init__(self, concepts: int, width: int, classes: int, mixing: Mixing = MIXINGS["logits"]) -> None:
        super().__init__()
        self.mixing = mixing
        self.experts = Experts(concepts, width, classes)
        self.gate = Gate(concepts, width)
        self.log_temperature = nn.Parameter(torch.zeros(()))

    def forward(self, features: Tensor, kept: Tensor, logits: Tensor | None = None) -> Verdict:
        """features: (batch or 1, concepts, width). kept: (batch, concepts). logits: the experts', if known."""
        logits = self.experts(features) if logits is None else logits
        return self.mix(self.gate(self.experts.standardise(features), logits, kept), logits)

    def mix(self, weights: Tensor, logits: Tensor) -> Verdict:
        opinions = logits / self.log_temperature.exp()
        terms = self.mixing.terms(weights, opinions)
        return Verdict(weights, opinions, terms, self.mixing.logits(terms), self)

    @torch.no_grad()
    def judge(self, features: Tensor, kept: Tensor) -> Verdict:
        """`forward` on a data set's cached features, a slice at a time."""
        weights, logits = [], []
        for some, mask in zip(features.split(512), kept.split(512), strict=True):
            logits.append(self.experts(some := some.float()))
            weights.append(self.gate(self.experts.standardise(some), logits[-1], mask))
        return self.mix(torch.cat(weights), torch.cat(logits))
