"""Faster stand-ins for linear layers and for attention, on a processor."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.runtime.hardware import supports

USUAL_TOKENS = 256
WORTH_ROUNDING = 400_000  # weights; in a smaller layer, rounding the tokens costs what integers save
WEIGHT_STEPS = 63  # 7 bits: AVX2 adds pairs of products in 16 bits, which 8 would overflow
TOKEN_STEPS = 255
LENGTH_STEP = 16  # oneDNN compiles a kernel for each length that it meets, so lengths are rounded up to this


class PackedLinear(nn.Module):
    """For inference: weights laid out for oneDNN once, and not in every call. It can apply the next GELU, too."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias, self.activation = layer.weight, layer.bias, "none"
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), USUAL_TOKENS)

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self._packed, self.bias, self.activation, [], "none")


def packing_pays(weight: Tensor) -> bool:
    """With AVX2 alone, torch's own layer is as fast."""
    return weight.is_cpu and supports("avx512" if weight.dtype == torch.float32 else "avx512_bf16")


def replace_linear_layers(network: nn.Module, integers: bool) -> None:
    """In place. A layer stays as it is where no stand-in is faster, or where this torch lacks the stand-in's calls."""
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if not isinstance(layer, nn.Linear):
                continue
            if integers and layer.weight.numel() >= WORTH_ROUNDING and works(IntegerLinear):
                setattr(parent, name, IntegerLinear(layer))
            elif packing_pays(layer.weight) and works(PackedLinear):
                setattr(parent, name, PackedLinear(layer))
        if isinstance(parent, nn.Sequential):
            for (_, layer), (name, following) in pairwise(list(parent.named_children())):
                if isinstance(layer, PackedLinear) and isinstance(following, nn.GELU):
                    layer.activation = "gelu"
                    setattr(parent, name, nn.Identity())


@cache
@torch.no_grad()
def works(stand_in: Callable[[nn.Linear], nn.Module]) -> bool:
    """A small trial, since private calls may change in any release of torch."""
    with torch.random.fork_rng(devices=[]):
        layer, x = nn.Linear(64, 64), torch.randn(1, 16, 64)
    try:
        return torch.allclose(stand_in(layer)(x), layer(x), atol=0.1)
    except (AttributeError, RuntimeError, TypeError):
        return False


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


def block_diagonal_attention(groups: Tensor) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """Attention within groups of tokens, with the forbidden pairs never computed. For inference.

    groups: (batch, tokens), sorted. The result takes and gives (batch, heads, tokens, width).
    """
    run_lengths = [row.unique_consecutive(return_counts=True)[1].tolist() for row in groups]

    def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        runs = []
        for image, lengths in enumerate(run_lengths):
            pieces = (part[image : image + 1].split(lengths, dim=2) for part in (q, k, v))
            # Fused even in bfloat16: plain products would have oneDNN compile two kernels for each new length.
            runs += [F.scaled_dot_product_attention(*run).transpose(1, 2) for run in zip(*pieces, strict=True)]
        return torch.cat(runs, dim=1).view(*groups.shape, q.shape[1], -1).transpose(1, 2)

    return attention


def attend(q: Tensor, k: Tensor, v: Tensor, attn_mask: Tensor | None = None) -> Tensor:
    """As torch's fused kernel, which in bfloat16 takes twice as long as plain products on AMD's processors."""
    if q.dtype == torch.float32:
        return F.scaled_dot_product_attention(q, k, v, attn_mask)
    scores = (q * q.shape[-1] ** -0.5) @ k.contiguous().mT  # copying it as it lies is quicker than transposed
    if attn_mask is not None:
        scores = scores + scores.new_zeros(()).where(attn_mask, -torch.inf)
    return scores.softmax(dim=-1) @ v
