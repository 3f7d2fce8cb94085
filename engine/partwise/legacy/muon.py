"""Muon: momentum whose steps are made orthogonal. torch's own always computes in bfloat16, which many CPUs lack."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from partwise.runtime import hardware

MOMENTUM = 0.9
QUINTIC = (3.4445, -4.7750, 2.0315)  # Jordan et al. (2024): it drives every singular value towards 1
ROUNDS = 5
ADAM_LIKE = 0.2  # the root mean square of a step, so that AdamW's learning rates carry over


def orthogonal(matrix: Tensor) -> Tensor:
    """Nearly UVᵀ of the matrix's singular value decomposition, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T
    linear, cubic, quintic = QUINTIC
    x = (matrix / matrix.norm().clamp(min=1e-7)).to(hardware.precision())
    for _ in range(ROUNDS):
        square = x @ x.T
        x = x.addmm(square.addmm(square, square, beta=cubic, alpha=quintic), x, beta=linear)
    return x


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                mean = self.state[weight].setdefault("mean", torch.zeros_like(weight))
                ahead = weight.grad.lerp(mean.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(orthogonal(ahead), alpha=group["lr"] * ADAM_LIKE * max(weight.shape) ** 0.5)
