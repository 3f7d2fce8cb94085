"""Gradient descent for the small layers, on cached features. A batch at a time, so memory stays flat."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from partwise.recipes.schema import Fitting
from partwise.runtime import progress

BATCH = 128
MIN_STEPS = 150  # a handful of images is one batch, and a few epochs of it would teach nothing

# Takes the gradients and the elapsed share. Torch's optimiser classes would spend seconds importing its compiler,
# which is a fifth of a short run, so their functions are used.
Step = Callable[[list[Tensor], float], None]


def descend(
    stage: str,
    parameters: Iterable[nn.Parameter],
    loss: Callable[[Tensor, float], Tensor],
    rows: Tensor,
    settings: Fitting,
) -> list[float]:
    """Minimise `loss(some rows, elapsed share)`, and return its mean in each epoch."""
    weights: list[Tensor] = list(parameters)
    step = (_sgd if settings.optimiser == "sgd" else _adamw)(weights, settings)
    batches = math.ceil(len(rows) / BATCH)
    epochs, curve = max(settings.epochs, math.ceil(MIN_STEPS / batches)), []
    for epoch in range(epochs):
        total = 0.0
        for number, some in enumerate(rows[torch.randperm(len(rows))].tensor_split(batches)):
            elapsed = (epoch + number / batches) / epochs
            value = loss(some, elapsed)
            gradients = torch.autograd.grad(value, weights)
            with torch.no_grad():
                step([gradient.contiguous() for gradient in gradients], elapsed)
            total += value.item() / batches
        curve.append(total)
        progress.report(stage, epoch + 1, epochs)
    return curve


def _sgd(weights: list[Tensor], settings: Fitting) -> Step:
    """As in the paper, the rate stays as it is."""
    momenta: list[Tensor | None] = [None] * len(weights)
    update = partial(sgd, momentum=0.9, dampening=0, nesterov=False, weight_decay=settings.weight_decay, maximize=False)
    return lambda gradients, _: update(weights, gradients, momenta, lr=settings.learning_rate)


def _adamw(weights: list[Tensor], settings: Fitting) -> Step:
    """The rate falls to zero."""
    means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    steps = [torch.zeros(()) for _ in weights]
    update = partial(adamw, fused=True, amsgrad=False, beta1=0.9, beta2=0.999, eps=1e-8, maximize=False)

    def step(gradients: list[Tensor], elapsed: float) -> None:
        rate = settings.learning_rate * (1 - elapsed)
        update(weights, gradients, means, squares, [], steps, lr=rate, weight_decay=settings.weight_decay)

    return step
