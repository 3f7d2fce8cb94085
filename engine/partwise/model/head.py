"""From the concepts' features to a verdict. A few small matrix products, so any "what if" is cheap."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from partwise.model.experts import Experts
from partwise.model.gate import Gate
from partwise.model.mixing import MIXINGS, Mixing


class Verdict(NamedTuple):
    weights: Tensor  # (batch, concepts)
    opinions: Tensor  # (batch, concepts, classes): the experts' logits over the temperature
    terms: Tensor  # (batch, concepts, classes): each concept's contribution to each class
    logits: Tensor  # (batch, classes); log-probabilities where probabilities are mixed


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
        weights = self.gate(self.experts.standardise(features), logits, kept)
        opinions = logits / self.log_temperature.exp()
        terms = self.mixing.terms(weights, opinions)
        return Verdict(weights, opinions, terms, self.mixing.logits(terms))

    @torch.no_grad()
    def judge(self, features: Tensor, kept: Tensor) -> Verdict:
        """`forward` on a data set's cached features, a slice at a time."""
        parts = [self(some.float(), mask) for some, mask in zip(features.split(512), kept.split(512), strict=True)]
        return Verdict(*map(torch.cat, zip(*parts, strict=True)))
