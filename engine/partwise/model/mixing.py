"""Eq. 3 of the concept-experts paper: the experts' answers, mixed by the gate's weights."""

from typing import Protocol

from torch import Tensor


class Mixing(Protocol):
    additive: bool  # whether the terms add up to logits, which lets any log-odds be split among the concepts

    def terms(self, weights: Tensor, logits: Tensor) -> Tensor:
        """(batch, concepts) and (batch, concepts, classes), to one term for each concept and class."""

    def logits(self, terms: Tensor) -> Tensor:
        """(batch, classes). With no concept left, every class is equally likely."""


class LogitMixing:
    additive = True

    def terms(self, weights: Tensor, logits: Tensor) -> Tensor:
        return weights[..., None] * logits

    def logits(self, terms: Tensor) -> Tensor:
        return terms.sum(dim=1)


class ProbabilityMixing:
    """As the paper writes it. Its logits are log-probabilities."""

    additive = False

    def terms(self, weights: Tensor, logits: Tensor) -> Tensor:
        return weights[..., None] * logits.softmax(dim=-1)

    def logits(self, terms: Tensor) -> Tensor:
        return terms.sum(dim=1).clamp(min=1e-30).log().log_softmax(dim=-1)


MIXINGS: dict[str, Mixing] = {"logits": LogitMixing(), "probabilities": ProbabilityMixing()}
