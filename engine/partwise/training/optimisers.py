"""A schedule's optimisers. Each parameter group remembers its `peak` learning rate."""

from typing import Any

import torch
from torch import nn

from partwise.recipes.schema import Schedule
from partwise.training.muon import Muon

MUON_OTHERS = 0.25  # beside Muon, the backbone's embeddings, norms and biases learn at this share of the rate


def make_optimisers(whole: nn.Module, backbone: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    pretrained = {name: weight for name, weight in backbone.named_parameters() if weight.requires_grad}
    known = set(pretrained.values())
    new = [weight for weight in whole.parameters() if weight.requires_grad and weight not in known]
    matrices = [weight for name, weight in pretrained.items() if weight.ndim == 2 and not name.startswith("patches")]
    others = [weight for weight in pretrained.values() if all(weight is not matrix for matrix in matrices)]

    def groups(*boosted: tuple[list[nn.Parameter], float]) -> list[dict[str, Any]]:
        return [{"params": some, "peak": schedule.learning_rate * boost} for some, boost in boosted if some]

    decay, head = schedule.weight_decay, (new, schedule.head_boost)
    if schedule.optimiser == "sgd":
        return [torch.optim.SGD(groups((matrices + others, 1), head), momentum=0.9, weight_decay=decay)]
    if schedule.optimiser == "adamw" or not matrices:
        return [torch.optim.AdamW(groups((matrices + others, 1), head), weight_decay=decay, fused=True)]
    return [
        Muon(groups((matrices, 1)), weight_decay=decay),
        torch.optim.AdamW(groups((others, MUON_OTHERS), head), weight_decay=0, fused=True),
    ]
