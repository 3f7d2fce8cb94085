"""Fitting the mixture: first the experts, and then the gate, with Eq. 4, on their logits."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.features.tables import FeatureTable
from partwise.model.gate import Gate, drop_concepts, gate_loss
from partwise.model.head import Head
from partwise.recipes.schema import GateSettings, Recipe
from partwise.training.descent import descend
from partwise.training.experts import Mixture, balanced_rows, best_scales, fit_scaled_experts, spread


def fit_mixture(head: Head, recipe: Recipe, train: FeatureTable) -> Mixture:
    """Fits the experts and the gate on frozen features, in place."""
    mixture = fit_scaled_experts(head.experts, recipe, train)
    rows = balanced_rows(train.label) if recipe.experts.balanced else None
    mixture.curves["Gate"] = {"loss": fit_gate(head, train, mixture.logits, recipe.gate, rows)}
    return mixture


def fit_gate(
    head: Head, table: FeatureTable, logits: Tensor, settings: GateSettings, rows: Tensor | None = None
) -> list[float]:
    """Trains a new gate for `head`, in place, on some rows of the table or on all."""

    def loss(some: Tensor, elapsed: float) -> Tensor:
        features, present, labels = table.rows(some)
        kept = drop_concepts(present, torch.rand(present.shape), settings.dropout)
        verdict = head(features, kept, logits[some])
        return gate_loss(verdict.logits, verdict.weights, labels, kept, settings.gamma)

    rows = torch.arange(len(logits)) if rows is None else rows
    head.gate = Gate(*head.experts.mean.shape)
    parameters = list(head.gate.parameters())
    # Mixed logits are flatter than each expert's. With a temperature to learn, the gate need not make up for it.
    if head.mixing.additive:
        few = rows[spread(rows)]
        equal = F.normalize(table.present[few].float(), p=1, dim=1)
        mixed = head.mixing.terms(equal, logits[few]).sum(dim=1, keepdim=True)
        everywhere = torch.ones(len(mixed), 1, dtype=torch.bool)
        head.log_temperature.data = -best_scales(mixed, table.label[few], everywhere).log().squeeze()
        parameters.append(head.log_temperature)
    return descend("Fitting the gate", parameters, loss, rows, settings)


def weights_by_gamma(
    head: Head, table: FeatureTable, logits: Tensor, test: FeatureTable, settings: GateSettings
) -> dict[str, list[float]]:
    """The paper's Table 4: the mean test weights of gates fitted with γ = 0 and with γ = 1."""
    means = {}
    for gamma in (0, 1):
        other = copy.deepcopy(head)
        fit_gate(other, table, logits, settings.model_copy(update={"gamma": gamma}))
        means[str(gamma)] = other.judge(test.features, test.present).weights.mean(dim=0).tolist()
    return means
