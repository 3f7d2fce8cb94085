"""The transformer's linear layer, with fast paths for x86 processors."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.model.integers import IntegerProduct

USUAL_TOKENS = 256
WORTH_ROUNDING = 400_000  # weights; in a smaller layer, rounding the tokens costs what integers save


class Dense(nn.Linear):
    """A linear layer, with or without a GELU after it."""

    def __init__(self, inputs: int, outputs: int, gelu: bool = False) -> None:
        super().__init__(inputs, outputs)
        self.gelu = gelu
        self._packed: Tensor | None = None
        self._integers: IntegerProduct | None = None

    def pack(self, integers: bool = False) -> None:
        """For inference: lay the weights out for oneDNN once, and not in every call, as torch.compile would."""
        wide = self.weight.dtype == torch.float32
        if integers and self.weight.numel() >= WORTH_ROUNDING:
            self._integers = IntegerProduct(self.weight.detach(), self.bias.detach(), USUAL_TOKENS)
        elif self.weight.is_cpu and (
            torch.cpu._is_avx512_supported() if wide else torch.cpu._is_avx512_bf16_supported()
        ):
            self._packed = torch.ops.mkldnn._reorder_linear_weight(self.weight, USUAL_TOKENS)

    def forward(self, x: Tensor) -> Tensor:
        if self._packed is None:
            y = super().forward(x) if self._integers is None else self._integers(x)
            return F.gelu(y) if self.gelu else y
        after = "gelu" if self.gelu else "none"
        return torch.ops.mkldnn._linear_pointwise(x, self._packed, self.bias, after, [], "none")
