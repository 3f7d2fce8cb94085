"""Gradient descent for the small layers, on cached features. A batch at a time, so memory stays flat."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from partwise.recipes.schema import Fitting
from partwise.runtime import progress

BATCH = 128
MIN_STEPS = 150  # a handful of images is one batch, and a few epochs of it would teach nothing


def descend(
    stage: str,
    parameters: Iterable[nn.Parameter],
    loss: Callable[[Tensor, float], Tensor],
    rows: Tensor,
    settings: Fitting,
) -> list[float]:
    """Minimise `loss(some rows, elapsed share)`, and return its mean in each epoch."""
    weights, rate = list(parameters), settings.learning_rate
    optimiser = (
        torch.optim.SGD(weights, rate, momentum=0.9, weight_decay=settings.weight_decay)
        if settings.optimiser == "sgd"
        else torch.optim.AdamW(weights, rate, weight_decay=settings.weight_decay, fused=True)
    )
    batches = math.ceil(len(rows) / BATCH)
    epochs, curve = max(settings.epochs, math.ceil(MIN_STEPS / batches)), []
    for epoch in range(epochs):
        total = 0.0
        for number, some in enumerate(rows[torch.randperm(len(rows))].tensor_split(batches)):
            elapsed = (epoch + number / batches) / epochs
            if settings.optimiser == "adamw":  # the paper's SGD keeps its rate
                optimiser.param_groups[0]["lr"] = rate * (1 - elapsed)
            value = loss(some, elapsed)
            value.backward(inputs=weights)
            optimiser.step()
            optimiser.zero_grad()
            total += value.item() / batches
        curve.append(total)
        progress.report(stage, epoch + 1, epochs)
    return curve
