"""DINOv2, written out so that attention can be confined to one concept."""

from collections.abc import Callable, Mapping
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.model.dense import Dense
from partwise.recipes.schema import PATCH

HEAD_WIDTH = 64
BACKGROUND = -1
LENGTH_STEP = 16

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]  # of queries, keys and values: (batch, heads, tokens, width)


def attend(q: Tensor, k: Tensor, v: Tensor, barred: Tensor | None = None) -> Tensor:
    """barred: (batch, 1, queries, keys), -inf where attention is forbidden."""
    if q.dtype == torch.float32 and not q.requires_grad:
        return F.scaled_dot_product_attention(q, k, v, barred)
    scores = (q * HEAD_WIDTH**-0.5) @ k.mT  # on a CPU the fused kernel is slower in bfloat16, and in training
    return (scores if barred is None else scores + barred.to(scores.dtype)).softmax(dim=-1) @ v


def masked(asking: Tensor, group: Tensor) -> Attention:
    """Attention from queries to the keys of their own group. Both arguments: (batch, tokens)."""
    return partial(attend, barred=torch.where(asking[:, None, :, None] == group[:, None, None, :], 0.0, -torch.inf))


def confined(group: Tensor) -> Attention:
    """Attention within each sorted group. Where all images share one layout, forbidden pairs are never computed."""
    if torch.is_grad_enabled() or not (group == group[0]).all():
        return masked(group, group)
    lengths = group[0].unique_consecutive(return_counts=True)[1].tolist()

    def attention(*qkv: Tensor) -> Tensor:
        runs = zip(*(part.split(lengths, dim=2) for part in qkv), strict=True)
        return torch.cat([attend(*run).transpose(1, 2) for run in runs], dim=1).transpose(1, 2)

    return attention


def pick(x: Tensor, places: Tensor | None) -> Tensor:
    """The tokens of x (batch, tokens, width) at `places` (batch, some), or all of them."""
    return x if places is None else x[torch.arange(len(x), device=x.device)[:, None], places]


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.qkv = Dense(width, 3 * width)
        self.out = Dense(width, width)
        self.scale1 = nn.Parameter(torch.ones(width))
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.fc1 = Dense(width, 4 * width, gelu=True)
        self.fc2 = Dense(4 * width, width)
        self.scale2 = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor, attention: Attention = attend, only: Tensor | None = None) -> Tensor:
        """x: (batch, tokens, width). With `only` (batch, some), just those tokens are updated and returned."""
        q, k, v = self.qkv(self.norm1(x)).chunk(3, dim=-1)
        heard = attention(*(part.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2) for part in (pick(q, only), k, v)))
        x = torch.addcmul(pick(x, only), self.out(heard.transpose(1, 2).flatten(2)), self.scale1)
        return torch.addcmul(x, self.fc2(self.fc1(self.norm2(x))), self.scale2)


class VisionTransformer(nn.Module):
    positions: Tensor

    def __init__(self, width: int, depth: int, positions: int, cut_short: bool = False) -> None:
        super().__init__()
        self.width, self.cut_short = width, cut_short
        self.patches = nn.Linear(3 * PATCH * PATCH, width)
        self.class_token = nn.Parameter(torch.zeros(width))
        self.register_buffer("positions", torch.zeros(1, width, positions, positions))
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self._resized: dict[tuple[object, ...], Tensor] = {}  # position embeddings, by grid

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Every patch sees the whole image. Returns tokens (batch, rows, columns, width), and a summary."""
        x = torch.cat([self.class_token.expand(len(pixels), 1, -1), self._embed(pixels)], dim=1)
        for block in self.blocks:
            x = block(x)
        x = self.norm(x).float()
        return x[:, 1:].unflatten(1, (pixels.shape[-2] // PATCH, -1)), x[:, 0]

    def whole(self, pixels: Tensor, layers: int = 1) -> Tensor:
        """What a black box reads: the summary of an image that is all one concept."""
        owner = torch.zeros_like(pixels[:, 0, ::PATCH, ::PATCH], dtype=torch.long)
        return self.isolated(pixels, owner, 1, layers)[:, 0]

    def isolated(self, pixels: Tensor, owner: Tensor, concepts: int, layers: int = 1) -> Tensor:
        """One summary per concept, of that concept's patches and nothing else.

        owner: (batch, rows, columns), each patch's concept, or BACKGROUND for a patch that is left out.
        Returns the summaries after each of the last `layers` blocks: (batch, concepts, layers * width).
        """
        x, owner = self._embed(pixels), owner.flatten(1)
        each = torch.arange(concepts, device=owner.device).expand(len(x), -1)
        if not self.cut_short:  # every concept gets a class token of its own, which leads its patches
            x = torch.cat([self.class_token.expand(len(x), concepts, -1), x], dim=1)
            owner = torch.cat([each, owner], dim=1)
        most = max(int((owner != BACKGROUND).sum(dim=1).max()), 1)
        if not torch.is_grad_enabled():  # each new length costs a compilation, so background patches round it up
            most += -most % LENGTH_STEP
        group, order = (part[:, :most] for part in owner.sort(dim=1, descending=True, stable=True))
        x, attention, belongs = pick(x, order), confined(group), each[:, :, None] == group[:, None, :]
        leaders, summaries = belongs.byte().argmax(dim=-1), []
        for remaining, block in zip(range(len(self.blocks), 0, -1), self.blocks, strict=True):
            if remaining == 1 and not self.cut_short:
                summaries.append(self.norm(block(x, masked(each, group), leaders)))
                break
            x = block(x, attention)
            if remaining <= layers:
                summaries.append(self._mean(x, belongs) if self.cut_short else self.norm(pick(x, leaders)))
        return torch.cat(summaries, dim=-1).float()

    def _mean(self, x: Tensor, belongs: Tensor) -> Tensor:
        """A class token only gathers in the last blocks, so a network without them takes its patches' mean."""
        with torch.autocast(x.device.type, enabled=False):
            return belongs / belongs.sum(dim=-1, keepdim=True).clamp(min=1) @ self.norm(x).float()

    def _embed(self, pixels: Tensor) -> Tensor:
        rows, columns = pixels.shape[-2] // PATCH, pixels.shape[-1] // PATCH
        squares = pixels.to(self.positions.dtype).reshape(-1, 3, rows, PATCH, columns, PATCH)
        key = (rows, columns, squares.device, squares.dtype)
        if key not in self._resized:
            with torch.inference_mode(False):
                resized = F.interpolate(self.positions.float(), (rows, columns), mode="bicubic")
                self._resized[key] = resized.flatten(2).mT.contiguous().to(squares.dtype)
        return self.patches(squares.permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)) + self._resized[key]


def from_published(weights: Mapping[str, Tensor], depth: int | None = None) -> VisionTransformer:
    """Build the first `depth` blocks from weights named as Hugging Face's `Dinov2Model` names them."""
    positions = weights["embeddings.position_embeddings"][0]
    side, width = round((len(positions) - 1) ** 0.5), positions.shape[1]
    published = sum(name.endswith("norm1.weight") for name in weights)
    depth = min(depth or published, published)
    state = {
        "patches.weight": weights["embeddings.patch_embeddings.projection.weight"].flatten(1),
        "patches.bias": weights["embeddings.patch_embeddings.projection.bias"],
        "class_token": weights["embeddings.cls_token"].flatten() + positions[0],
        "positions": positions[1:].T.reshape(1, width, side, side),
        "norm.weight": weights["layernorm.weight"],
        "norm.bias": weights["layernorm.bias"],
    }
    renamed = {
        "norm1": ["norm1"],
        "qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
        "out": ["attention.output.dense"],
        "norm2": ["norm2"],
        "fc1": ["mlp.fc1"],
        "fc2": ["mlp.fc2"],
    }
    for index in range(depth):
        ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
        for name, sources in renamed.items():
            for kind in ("weight", "bias"):
                state[f"{ours}.{name}.{kind}"] = torch.cat([weights[f"{theirs}.{s}.{kind}"] for s in sources])
        for n in (1, 2):
            state[f"{ours}.scale{n}"] = weights[f"{theirs}.layer_scale{n}.lambda1"]
    with torch.device("meta"):
        network = VisionTransformer(width, depth, side, cut_short=depth < published)
    network.load_state_dict(state, assign=True)
    return network
