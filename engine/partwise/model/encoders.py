"""The second of the two passes: from a crop and its partition, to the features that each expert is given."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from partwise.model.backbone import Backbone
from partwise.model.framing import Crop, presence
from partwise.model.pixels import normalise
from partwise.runtime import hardware


class Encoded(NamedTuple):
    features: Tensor  # (images, concepts, width)
    present: Tensor  # (images, concepts)


class Encoder(nn.Module):
    """One kind of expert. It takes tensors on any device, and answers on the processor."""

    width: int  # of each concept's features
    backbone: Backbone  # that the features come from

    def forward(self, crops: Sequence[Crop], pooled: Tensor) -> Encoded:
        """pooled: (images, concepts, width), from the partition pass."""
        raise NotImplementedError

    def read(self, pixels: Tensor, assignment: Tensor, drop_path: Tensor | None = None) -> Encoded:
        """One view of each image, on the backbone's device. This is what tuning differentiates."""
        raise NotImplementedError


class PooledEncoder(Encoder):
    """The paper's experts read what the partition pass pooled. Soft pooling gives every concept something."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone, self.width = backbone, backbone.width

    def forward(self, crops: Sequence[Crop], pooled: Tensor) -> Encoded:
        return Encoded(pooled, torch.ones(pooled.shape[:2], dtype=torch.bool))


class IsolatedEncoder(Encoder):
    """Each concept's features come from its own patches alone."""

    # Whether the last concept is the spots. Finding none is evidence too, so it stays present, with features of 0.
    may_be_empty = False

    def __init__(self, backbone: Backbone, concepts: int, layers: int, mirror: bool) -> None:
        super().__init__()
        self.backbone, self.concepts, self.layers, self.mirror = backbone, concepts, layers, mirror
        self.width = backbone.width * layers

    def extra_repr(self) -> str:
        return f"concepts={self.concepts}, layers={self.layers}, mirror={self.mirror}"

    def read(self, pixels: Tensor, assignment: Tensor, drop_path: Tensor | None = None) -> Encoded:
        features = self.backbone.isolated(normalise(pixels), assignment, self.concepts, self.layers, drop_path)
        present = presence(assignment, self.concepts)
        if not self.may_be_empty:
            return Encoded(features, present)
        with_spots = torch.cat([present[:, :-1], present.any(dim=1, keepdim=True)], dim=1)
        return Encoded(features * present[..., None], with_spots)

    def forward(self, crops: Sequence[Crop], pooled: Tensor) -> Encoded:
        batches = [
            self._batched(list(alike)) for _, alike in itertools.groupby(crops, lambda crop: crop.assignment.shape)
        ]
        return Encoded(*map(torch.cat, zip(*batches, strict=True)))

    def _batched(self, crops: Sequence[Crop]) -> Encoded:
        device, images = next(self.parameters()).device, len(crops)
        _, pixels, assignments = zip(*crops, strict=True)
        views = [torch.stack(pixels).to(device), torch.stack(assignments).to(device)]
        if self.mirror:
            views = [torch.cat([view, view.flip(-1)]) for view in views]
        with hardware.device_lock():
            features, present = self.read(*views)
        return Encoded(features.unflatten(0, (-1, images)).mean(dim=0).cpu(), present[:images].cpu())


class PlainEncoder(IsolatedEncoder):
    """A black box's: all is one concept. With `foreground_only`, it gets just the patches that the experts share."""

    def __init__(self, backbone: Backbone, layers: int, mirror: bool, foreground_only: bool = False) -> None:
        super().__init__(backbone, 1, layers, mirror)
        self.foreground_only = foreground_only

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, foreground_only={self.foreground_only}"

    def read(self, pixels: Tensor, assignment: Tensor, drop_path: Tensor | None = None) -> Encoded:
        as_one = assignment.clamp(max=0) if self.foreground_only else torch.zeros_like(assignment)
        features = super().read(pixels, as_one, drop_path).features
        return Encoded(features, torch.ones_like(features[..., 0], dtype=torch.bool))


class SummaryEncoder(IsolatedEncoder):
    """The black box beside pooled experts: the backbone's own summary of the whole image."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone, concepts=1, layers=1, mirror=False)

    def read(self, pixels: Tensor, assignment: Tensor, drop_path: Tensor | None = None) -> Encoded:
        features = self.backbone.summarise(normalise(pixels), drop_path)[:, None]
        return Encoded(features, torch.ones_like(features[..., 0], dtype=torch.bool))
