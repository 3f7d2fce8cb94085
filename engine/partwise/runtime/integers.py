"""A linear layer's product in 8-bit integers, for x86 processors with AVX2."""

import torch
from torch import Tensor, nn

WEIGHT_STEPS = 63  # 7 bits: AVX2 adds pairs of products in 16 bits, which 8 would overflow
TOKEN_STEPS = 255


class IntegerLinear(nn.Module):
    """Each token is rounded on a scale of its own. A shared scale would carry news of one concept to another."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias, weight = layer.weight, layer.bias, layer.weight.detach()
        self.scales = weight.abs().amax(dim=1).clamp(min=1e-12) / WEIGHT_STEPS
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        rounded = (weight / self.scales[:, None]).round()
        self.packed = torch.ops.onednn.qlinear_prepack(rounded.to(torch.int8), None)
        self.sums = rounded.sum(dim=1) * self.scales

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(0, -2)
        low = tokens.amin(dim=1, keepdim=True)
        step = (tokens.amax(dim=1, keepdim=True) - low).clamp(min=1e-12) / TOKEN_STEPS
        rounded = (tokens - low).div_(step).add_(0.5).int().byte()  # two casts are faster than one
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 0, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, product, step).addcmul_(low, self.sums).unflatten(0, x.shape[:-1])
