"""A schedule's optimisers. Each parameter group remembers its `peak` learning rate."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from partwise.model.backbone import Backbone
from partwise.recipes.schema import Schedule

MUON_OTHERS = 0.25  # beside Muon, the backbone's embeddings, norms and biases learn at this share of the rate


def make_optimisers(whole: nn.Module, backbone: Backbone, schedule: Schedule) -> list[torch.optim.Optimizer]:
    named = {name: weight for name, weight in backbone.named_parameters() if weight.requires_grad}
    last = len(backbone.blocks) - 1
    scales = {weight: schedule.layer_decay ** (last - backbone.level(name)) for name, weight in named.items()}
    learning = [weight for weight in whole.parameters() if weight.requires_grad]
    new = {weight: schedule.head_boost for weight in learning if weight not in scales}

    def groups(scaled: Mapping[nn.Parameter, float]) -> list[dict[str, Any]]:
        by_scale = defaultdict(list)
        for weight, scale in scaled.items():
            by_scale[scale].append(weight)
        return [{"params": some, "peak": schedule.learning_rate * scale} for scale, some in by_scale.items()]

    if schedule.optimiser == "sgd":
        return [torch.optim.SGD(groups(scales | new), momentum=0.9, weight_decay=schedule.weight_decay)]
    matrices = {weight: scales[weight] for name, weight in named.items() if weight.ndim == 2 and "patches" not in name}
    if schedule.optimiser == "adamw" or not matrices:
        return [torch.optim.AdamW(groups(scales | new), weight_decay=schedule.weight_decay, fused=True)]
    others = {weight: MUON_OTHERS * scale for weight, scale in scales.items() if weight not in matrices}
    return [
        torch.optim.Muon(
            groups(matrices), weight_decay=schedule.weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(groups(others | new), weight_decay=0, fused=True),
    ]
