"""The second of the two passes: from a crop and its partition, to the features that each expert is given."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from partwise.model.backbone import Backbone
from partwise.model.framing import presence
from partwise.model.pixels import normalise


class Crops(NamedTuple):
    """A batch of images that share a grid of patches."""

    pixels: Tensor  # (images, 3, height, width) in 0..1
    owner: Tensor  # (images, rows, columns): each patch's concept, or BACKGROUND
    pooled: Tensor  # (images, concepts, width), from the partition pass


class Encoded(NamedTuple):
    features: Tensor  # (images, concepts, width)
    present: Tensor  # (images, concepts)


class Encoder(nn.Module):
    """One kind of expert. It takes tensors on any device, and answers on the processor."""

    width: int  # of each concept's features

    def forward(self, crops: Crops) -> Encoded:
        raise NotImplementedError


class PooledEncoder(Encoder):
    """The paper's experts read what the partition pass pooled. Soft pooling gives every concept something."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, crops: Crops) -> Encoded:
        return Encoded(crops.pooled, torch.ones(crops.pooled.shape[:2], dtype=torch.bool))


class IsolatedEncoder(Encoder):
    """Each concept's features come from its own patches alone."""

    def __init__(self, backbone: Backbone, concepts: int, layers: int, mirror: bool) -> None:
        super().__init__()
        self.backbone, self.concepts, self.layers, self.mirror = backbone, concepts, layers, mirror
        self.width = backbone.width * layers

    def extra_repr(self) -> str:
        return f"concepts={self.concepts}, layers={self.layers}, mirror={self.mirror}"

    def read(self, pixels: Tensor, owner: Tensor, drop_path: Tensor | None = None) -> Encoded:
        """One view of each image, on the backbone's device. This is what training differentiates."""
        features = self.backbone.isolated(normalise(pixels), owner, self.concepts, self.layers, drop_path)
        return Encoded(features, presence(owner, self.concepts))

    def forward(self, crops: Crops) -> Encoded:
        device, images = next(self.parameters()).device, len(crops.pixels)
        views = [crops.pixels.to(device), crops.owner.to(device)]
        if self.mirror:
            views = [torch.cat([view, view.flip(-1)]) for view in views]
        features, present = self.read(*views)
        return Encoded(features.unflatten(0, (-1, images)).mean(dim=0).cpu(), present[:images].cpu())


class PlainEncoder(IsolatedEncoder):
    """A black box's: all is one concept. With `foreground_only`, it gets just the patches that the experts share."""

    def __init__(self, backbone: Backbone, layers: int, mirror: bool, foreground_only: bool = False) -> None:
        super().__init__(backbone, 1, layers, mirror)
        self.foreground_only = foreground_only

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, foreground_only={self.foreground_only}"

    def read(self, pixels: Tensor, owner: Tensor, drop_path: Tensor | None = None) -> Encoded:
        as_one = owner.clamp(max=0) if self.foreground_only else torch.zeros_like(owner)
        features = super().read(pixels, as_one, drop_path).features
        return Encoded(features, torch.ones_like(features[..., 0], dtype=torch.bool))
