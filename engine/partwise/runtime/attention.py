"""Faster stand-ins for attention, on a processor."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

LENGTH_STEP = 16  # oneDNN compiles a kernel for each length that it meets, so lengths are rounded up to this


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
