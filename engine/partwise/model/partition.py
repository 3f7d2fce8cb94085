"""The concept partition: section 2.1 of the concept-experts paper."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.recipes.schema import PartitionSettings

DELTA = 1e-5


def occurrence_map(tokens: Tensor, centres: Tensor, smoothing: Tensor) -> Tensor:
    """Eq. 1: how likely each concept is at each position.

    tokens: (batch, rows, columns, width). centres: (concepts, width). smoothing: (concepts,).
    Returns (batch, concepts, rows, columns), summing to one over concepts.
    """
    squared = tokens.square().sum(-1, keepdim=True) - 2 * tokens @ centres.T + centres.square().sum(-1)
    return (-squared / smoothing.square() / 2).softmax(dim=-1).permute(0, 3, 1, 2)


def residual_pool(tokens: Tensor, occurrence: Tensor, centres: Tensor, smoothing: Tensor) -> Tensor:
    """The paper's Z: each concept's mean offset from its centre, at unit length. (batch, concepts, width)."""
    mass = occurrence.sum(dim=(-2, -1))[..., None]
    offsets = torch.einsum("bkhw,bhwd->bkd", occurrence, tokens) - mass * centres
    return F.normalize(offsets / mass.clamp(min=DELTA) / smoothing[:, None], dim=-1)


def gaussian_blur(maps: Tensor) -> Tensor:
    """A 3×3 binomial kernel on each channel of (batch, channels, rows, columns)."""
    taps = maps.new_tensor([0.25, 0.5, 0.25])
    kernel = torch.outer(taps, taps).expand(maps.shape[1], 1, 3, 3)
    return F.conv2d(F.pad(maps, (1, 1, 1, 1), mode="replicate"), kernel, groups=maps.shape[1])


def occurrence_loss(occurrence: Tensor) -> Tensor:
    """Eq. 2: every concept should appear somewhere in every image."""
    peak = gaussian_blur(occurrence).amax(dim=(-2, -1))  # (batch, concepts)
    return (peak + DELTA).log().abs().mean()


def with_background(parts: Tensor) -> Tensor:
    """(..., concepts, rows, columns), and as a last channel all that they leave."""
    return torch.cat([parts, 1 - parts.sum(dim=-3, keepdim=True)], dim=-3)


def at_least(occurrence: Tensor, share: float) -> Tensor:
    """Where an image has less foreground than that share, the foreground's odds are raised all over it until it has."""
    parts = occurrence[:, :-1]
    foreground = parts.sum(dim=1, keepdim=True).clamp(1e-30, 1 - 1e-6)  # (batch, 1, rows, columns)
    odds = foreground / (1 - foreground)
    last_in = odds.flatten(1).quantile(1 - share, dim=1)[:, None, None, None]
    raised = odds / last_in.clamp(max=1)
    return with_background(parts / foreground * (1 - 1 / (1 + raised)))


def marked(tokens: Tensor, marks: Tensor) -> Tensor:
    """(batch, rows, columns): where any of these linear tests fires, and at the four tokens beside it."""
    strongest = F.linear(tokens, marks[:, :-1], marks[:, -1]).amax(dim=-1)
    across, down = F.max_pool2d(strongest, (1, 3), 1, (0, 1)), F.max_pool2d(strongest, (3, 1), 1, (1, 0))
    return (across > 0) | (down > 0)


class Parts(NamedTuple):
    occurrence: Tensor  # (batch, concepts + 1, rows, columns)
    peak: Tensor  # (batch, concepts): the cosine between each centre and the foreground token most like it
    pooled: Tensor  # (batch, concepts, width): the paper's Z


class Partition(nn.Module):
    """Tokens to concepts. In every occurrence map that it returns, the last channel is the background."""

    position: Tensor | None
    # Linear tests on tokens, each a weight followed by a bias.
    spots: Tensor | None  # (width + 1,): for the last concept
    marks: Tensor | None  # (marks, width + 1): for stickers and watermarks that are never read

    def __init__(self, width: int, settings: PartitionSettings) -> None:
        super().__init__()
        self.settings = settings
        clusters = settings.clusters + (settings.background == "cluster")
        self.centres = nn.Parameter(torch.randn(clusters, width) * (2 / width) ** 0.5)
        self.smoothing_logit = nn.Parameter(torch.zeros(clusters))
        has_probe = settings.background in ("probe", "salient")
        self.probe = nn.Linear(width, 1).requires_grad_(False) if has_probe else None
        directions = settings.position_directions
        self.register_buffer("position", torch.zeros(directions, width) if directions else None)  # orthonormal rows
        self.register_buffer("spots", torch.zeros(width + 1) if settings.spots is True else None)
        self.register_buffer("marks", None)

    @property
    def smoothing(self) -> Tensor:
        return self.smoothing_logit.sigmoid()  # the paper keeps α between 0 and 1

    def blurred(self, tokens: Tensor) -> Tensor:
        """What the probe and Eq. 1 are given."""
        if not self.settings.blur:
            return tokens
        return tokens.lerp(gaussian_blur(tokens.permute(0, 3, 1, 2)).permute(0, 2, 3, 1), self.settings.blur)

    def foreground(self, tokens: Tensor) -> Tensor:
        """(batch, rows, columns, 1): how likely each token is to lie on the object, and on no mark."""
        inside = torch.ones_like(tokens[..., :1]) if self.probe is None else self.probe(self.blurred(tokens)).sigmoid()
        return inside if self.marks is None else inside * ~marked(tokens, self.marks)[..., None]

    def describe(self, tokens: Tensor) -> Tensor:
        """What Eq. 1 compares. Without its image's own mean, a token tells the part and not the class."""
        if not self.settings.seeded:
            return self.blurred(tokens) if self.settings.start == "random" else F.normalize(tokens, dim=-1)
        tokens, share = self.blurred(tokens), self.foreground(tokens)
        mean = (tokens * share).sum((1, 2), keepdim=True) / share.sum((1, 2), keepdim=True).clamp(min=DELTA)
        offsets = tokens - mean
        if self.position is not None:
            offsets = offsets - offsets @ self.position.T @ self.position
        return F.normalize(offsets, dim=-1)

    def forward(self, tokens: Tensor) -> Parts:
        count, described, foreground = self.settings.clusters, self.describe(tokens), self.foreground(tokens)
        centres, inside = self.centres[:count], foreground.permute(0, 3, 1, 2)
        parts = occurrence_map(described, self.centres, self.smoothing)[:, :count] * inside
        pooled = residual_pool(described, parts, centres, self.smoothing[:count])
        cosines = F.normalize(described, dim=-1) @ F.normalize(centres, dim=-1).T
        peak = cosines.masked_fill(foreground < 0.5, -1).amax(dim=(1, 2))
        if self.spots is not None:
            spots = (tokens @ self.spots[:-1] + self.spots[-1]).sigmoid()[:, None]
            parts = torch.cat([parts * (1 - spots), inside * spots], dim=1)
            peak, pooled = F.pad(peak, (0, 1)), F.pad(pooled, (0, 0, 0, 1))
        return Parts(with_background(parts), peak, pooled)
