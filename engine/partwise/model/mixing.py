"""Eq. 3 of the concept-experts paper: the experts' answers, mixed by the gate's weights."""

from typing import NamedTuple

from torch import Tensor


class Mixing(NamedTuple):
    """Of logits, which lets any log-odds be split among the concepts; or of probabilities, as the paper writes it."""

    additive: bool  # whether the terms add up to logits

    def terms(self, weights: Tensor, logits: Tensor) -> Tensor:
        """(batch, concepts) and (batch, concepts, classes), to one term for each concept and class."""
        return weights[..., None] * (logits if self.additive else logits.softmax(dim=-1))

    def logits(self, terms: Tensor) -> Tensor:
        """(batch, classes); log-probabilities if not `additive`. With no concept left, all are equally likely."""
        total = terms.sum(dim=1)
        return total if self.additive else total.clamp(min=1e-30).log().log_softmax(dim=-1)


MIXINGS = {"logits": Mixing(additive=True), "probabilities": Mixing(additive=False)}
