"""Fitting the gate with Eq. 4, on experts' logits that stay fixed."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.model.gate import Gate, drop_concepts, gate_loss, mix_logits
from partwise.model.head import Head
from partwise.recipes.schema import GateSettings
from partwise.training.cache import Tensors
from partwise.training.experts import best_scales, spread
from partwise.training.fitting import descend


def fit_gate(head: Head, table: Tensors, logits: Tensor, settings: GateSettings) -> list[float]:
    """Trains a new gate for `head`, in place."""

    def loss(some: Tensor, progress: float) -> Tensor:
        present = table["present"][some]
        kept = drop_concepts(present, torch.rand(present.shape), settings.dropout)
        verdict = head(table["features"][some].float(), kept, logits[some])
        return gate_loss(verdict.logits, verdict.weights, table["label"][some], kept, settings.gamma)

    head.gate = Gate(*head.experts.mean.shape)
    # Mixed logits are flatter than each expert's. With a temperature to learn, the gate need not make up for it.
    if head.additive:
        few = spread(logits)
        even = mix_logits(F.normalize(table["present"][few].float(), p=1, dim=1), logits[few])[:, None]
        everywhere = {"label": table["label"][few], "present": torch.ones(len(even), 1, dtype=torch.bool)}
        head.log_temperature.data = -best_scales(even, everywhere).log().squeeze()
    parameters = [*head.gate.parameters(), *[head.log_temperature] * head.additive]
    return descend("Fitting the gate", parameters, loss, torch.arange(len(logits)), settings)


def weights_by_gamma(
    head: Head, table: Tensors, logits: Tensor, test: Tensors, settings: GateSettings
) -> dict[str, list[float]]:
    """The paper's Table 4: the mean test weights of gates fitted with γ = 0 and with γ = 1."""
    means = {}
    for gamma in (0, 1):
        other = copy.deepcopy(head)
        fit_gate(other, table, logits, settings.model_copy(update={"gamma": gamma}))
        means[str(gamma)] = other.judge(test["features"], test["present"]).weights.mean(dim=0).tolist()
    return means
