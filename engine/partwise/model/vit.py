"""DINOv2, written out so that attention can be confined to one concept."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.model.backbone import Backbone
from partwise.model.framing import BACKGROUND
from partwise.recipes.schema import PATCH
from partwise.runtime import kernels

HEAD_WIDTH = 64

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]  # of queries, keys and values: (batch, heads, tokens, width)


def masked_attention(
    groups: Tensor, query_groups: Tensor | None = None, kernel: Callable[..., Tensor] = F.scaled_dot_product_attention
) -> Attention:
    """A query attends to the keys of its own group. groups: (batch, tokens). query_groups: (batch, queries)."""
    query_groups = groups if query_groups is None else query_groups
    attention_mask = query_groups[:, None, :, None] == groups[:, None, None, :]  # (batch, 1, queries, tokens)
    return partial(kernel, attn_mask=attention_mask)


def select(x: Tensor, indices: Tensor | None) -> Tensor:
    """The tokens of x (batch, tokens, width) at `indices` (batch, some), or all of them."""
    return x if indices is None else x[torch.arange(len(x), device=x.device)[:, None], indices]


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)
        self.scale1 = nn.Parameter(torch.ones(width))
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.mlp = nn.Sequential(
            OrderedDict(fc1=nn.Linear(width, 4 * width), gelu=nn.GELU(), fc2=nn.Linear(4 * width, width))
        )
        self.scale2 = nn.Parameter(torch.ones(width))

    def forward(
        self,
        x: Tensor,
        attention: Attention = F.scaled_dot_product_attention,
        queries: Tensor | None = None,
        drop_path: Tensor | None = None,
    ) -> Tensor:
        """x: (batch, tokens, width).

        queries: (batch, some), the only tokens to update and return.
        drop_path: (batch, 2), a factor on each of the two residual branches.
        """
        keep1, keep2 = (1, 1) if drop_path is None else drop_path[:, :, None, None].unbind(dim=1)
        q, k, v = self.qkv(self.norm1(x)).chunk(3, dim=-1)
        heads = [part.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2) for part in (select(q, queries), k, v)]
        attended = attention(*heads).transpose(1, 2).flatten(2)
        x = torch.addcmul(select(x, queries), self.proj(attended), self.scale1 * keep1)
        return torch.addcmul(x, self.mlp(self.norm2(x)), self.scale2 * keep2)


class VisionTransformer(Backbone):
    """A `truncated` one lacks the last blocks, in which a class token gathers, so it pools its patches instead."""

    patch, can_isolate, can_skip_blocks = PATCH, True, True
    positions: Tensor

    def __init__(self, width: int, depth: int, positions: int, truncated: bool = False) -> None:
        super().__init__()
        self.width, self.truncated = width, truncated
        self.patches = nn.Linear(3 * PATCH * PATCH, width)
        self.class_token = nn.Parameter(torch.zeros(width))
        self.register_buffer("positions", torch.zeros(1, width, positions, positions))
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self._position_cache: dict[tuple[object, ...], Tensor] = {}
        # On a processor, these three are replaced. None changes the result beyond rounding.
        self.attention: Attention = F.scaled_dot_product_attention
        self.grouped_attention: Callable[[Tensor], Attention] | None = None  # by default, `attention` with a mask
        self.length_step = 1

    def train_on_cpu(self) -> None:
        self.attention = kernels.attend

    def infer_on_cpu(self, integers: bool = False) -> None:
        self.attention, self.grouped_attention = kernels.attend, kernels.block_diagonal_attention
        self.length_step = kernels.LENGTH_STEP
        kernels.replace_linear_layers(self, integers)

    def forward(self, pixels: Tensor, drop_path: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Every patch sees the whole image. Returns tokens (batch, rows, columns, width), and a summary."""
        x = self.norm(self.through_blocks(pixels, drop_path)).float()
        return x[:, 1:].unflatten(1, (pixels.shape[-2] // PATCH, -1)), x[:, 0]

    def summarise(self, pixels: Tensor, drop_path: Tensor | None = None) -> Tensor:
        class_token = torch.zeros(len(pixels), 1, dtype=torch.long, device=pixels.device)
        return self.norm(self.through_blocks(pixels, drop_path, class_token))[:, 0].float()

    def through_blocks(self, pixels: Tensor, drop_path: Tensor | None = None, wanted: Tensor | None = None) -> Tensor:
        """The `wanted` tokens, or all, with the class token first. drop_path: (batch, blocks, 2)."""
        if self.frozen_blocks:
            done, x = self.frozen_blocks(pixels)
        else:
            done, x = 0, torch.cat([self.class_token.expand(len(pixels), 1, -1), self._embed(pixels)], dim=1)
        x = x.to(self.class_token.dtype)
        for number in range(done, len(self.blocks)):
            drop = None if drop_path is None else drop_path[:, number]
            x = self.blocks[number](x, self.attention, wanted if number == len(self.blocks) - 1 else None, drop)
        return x

    def isolated(
        self, pixels: Tensor, assignment: Tensor, concepts: int, layers: int = 1, drop_path: Tensor | None = None
    ) -> Tensor:
        """One summary per concept, of that concept's patches and nothing else.

        assignment: (batch, rows, columns), each patch's concept, or BACKGROUND for a patch that is left out.
        drop_path: (batch, blocks, 2), as `Block` takes it.
        Returns the summaries after each of the last `layers` blocks: (batch, concepts, layers * width).
        """
        # 1. Every concept gets a class token of its own.
        x, groups = self._embed(pixels), assignment.flatten(1)
        each_concept = torch.arange(concepts, device=assignment.device).expand(len(x), -1)
        if not self.truncated:
            x = torch.cat([self.class_token.expand(len(x), concepts, -1), x], dim=1)
            groups = torch.cat([each_concept, groups], dim=1)

        # 2. Sorted by concept, each class token leads its patches, and the background can be cut off the end.
        x, groups = self._sorted_foreground(x, groups)
        members = each_concept[:, :, None] == groups[:, None, :]  # (batch, concepts, tokens)
        class_tokens = members.byte().argmax(dim=-1)  # (batch, concepts): where they now lie

        # 3. Attention stays within each concept.
        attention = (self.grouped_attention or partial(masked_attention, kernel=self.attention))(groups)
        summaries, depth = [], len(self.blocks)
        for number, block in enumerate(self.blocks):
            drop = None if drop_path is None else drop_path[:, number]
            if number == depth - 1 and not self.truncated:  # nothing reads the last block's patches
                summaries.append(self.norm(block(x, masked_attention(groups, each_concept), class_tokens, drop)))
                break
            x = block(x, attention, None, drop)
            if number >= depth - layers:
                summaries.append(self._mean(x, members) if self.truncated else self.norm(select(x, class_tokens)))
        return torch.cat(summaries, dim=-1).float()

    def _sorted_foreground(self, x: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
        """Images with less foreground than others keep some background as padding. It is a group that nobody reads."""
        length: Any = (groups != BACKGROUND).sum(dim=1).max().clamp(min=1).item()  # `int` would fix it in an export
        length += -length % self.length_step
        tokens = groups.shape[1]
        order = (torch.arange(tokens, device=groups.device) - tokens * groups).argsort(dim=1)[:, :length]  # stable
        return select(x, order), groups.gather(1, order)

    def _mean(self, x: Tensor, members: Tensor) -> Tensor:
        shares = members / members.sum(dim=-1, keepdim=True).clamp(min=1)
        with torch.autocast(x.device.type, enabled=False):
            return shares @ self.norm(x).float()

    def _embed(self, pixels: Tensor) -> Tensor:
        """(batch, 3, height, width) to (batch, patches, width)."""
        rows, columns = pixels.shape[-2] // PATCH, pixels.shape[-1] // PATCH
        squares = pixels.to(self.positions.dtype).reshape(-1, 3, rows, PATCH, columns, PATCH)
        flat = squares.permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)  # (batch, patches, 3 * PATCH²)
        return self.patches(flat) + self._position_embeddings(rows, columns)

    def _position_embeddings(self, rows: int, columns: int) -> Tensor:
        def resized() -> Tensor:
            grid = F.interpolate(self.positions.float(), (rows, columns), mode="bicubic")
            return grid.flatten(2).mT.contiguous().to(self.positions.dtype)

        if torch.compiler.is_exporting():  # the rows and columns are symbols
            return resized()
        key = (rows, columns, self.positions.device, self.positions.dtype)
        if key not in self._position_cache:
            with torch.inference_mode(False):
                self._position_cache[key] = resized()
        return self._position_cache[key]
