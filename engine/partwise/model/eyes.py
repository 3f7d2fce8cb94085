"""All that touches pixels: the partition pass, then the experts' pass."""

import copy
from typing import NamedTuple, Self

import torch
from PIL import Image
from torch import Tensor, nn

from partwise.errors import PartwiseError
from partwise.model.backbone import Backbone, load_backbone, normalise, to_tensor
from partwise.model.convnet import ConvNet
from partwise.model.dense import Dense
from partwise.model.framing import Frame, object_frame, owners, patch_owners, presence, whole_frame
from partwise.model.partition import Partition
from partwise.model.vit import VisionTransformer
from partwise.recipes.schema import Recipe
from partwise.runtime import hardware

Reader = Backbone | ConvNet


class Location(NamedTuple):
    """What the partition pass found in one image."""

    occurrence: Tensor  # (concepts + 1, rows, columns)
    summary: Tensor  # (width,), of the whole image: for the unfamiliar warning, never for the verdict
    pooled: Tensor  # (concepts, width)


class Sight(NamedTuple):
    """What the experts were given."""

    frame: Frame
    owner: Tensor  # (rows, columns) of the frame: each patch's concept, or BACKGROUND
    features: Tensor  # (concepts, features)
    present: Tensor  # (concepts,)


class Eyes(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.backbone = load_backbone(recipe.backbone)
        if recipe.experts.isolated and not isinstance(self.backbone, VisionTransformer):
            raise PartwiseError("Isolated experts need a DINOv2 backbone: set experts.isolated = false.")
        self.partition = Partition(self.backbone.width, recipe.partition)
        # Tuned experts read with a network of their own, so that the partition stays as it was found.
        self.tuned: Reader | None = None
        if recipe.tuning.network == "convolutional":
            self.tuned = ConvNet()
        elif recipe.tuning.epochs:
            self.tuned = load_backbone(recipe.backbone, recipe.tuning.depth)

    @property
    def reader(self) -> Reader:
        return self.backbone if self.tuned is None else self.tuned

    @property
    def feature_width(self) -> int:
        return self.reader.width * self.recipe.experts.layers

    def ready(self, integers: bool = False) -> Self:
        """For inference, on this machine's best device and precision. Rounds the backbones' weights."""
        self.requires_grad_(False).to(hardware.device())
        self.backbone.to(hardware.precision())
        self.reader.to(hardware.precision())
        for layer in self.modules():
            if isinstance(layer, Dense):
                layer.pack(integers)
        return self

    def ready_copy(self) -> Self:
        return copy.deepcopy(self).ready()

    @torch.no_grad()
    def tokens(self, image: Image.Image) -> tuple[Tensor, Tensor]:
        size = self.recipe.partition.size
        return self.backbone(self._batch(to_tensor(image, size, size)))

    @torch.no_grad()
    def locate(self, image: Image.Image) -> Location:
        tokens, summary = self.tokens(image)
        occurrence, pooled = self.partition(tokens)
        return Location(occurrence[0].cpu(), summary[0].cpu(), pooled[0].cpu())

    def frame(self, image: Image.Image, occurrence: Tensor) -> Frame:
        experts = self.recipe.experts
        if not experts.isolated:
            return whole_frame(occurrence.shape[-1])
        side = experts.size // self.recipe.patch
        return object_frame(occurrence, image.width / image.height, side) if experts.crop else whole_frame(side)

    def pixels(self, image: Image.Image, frame: Frame) -> Tensor:
        """(1, 3, height, width): the frame as the experts' backbone, or a black box, takes it."""
        if not self.recipe.experts.isolated:
            return self._batch(to_tensor(image, self.recipe.partition.size, self.recipe.partition.size))
        patch = self.recipe.patch
        return self._batch(to_tensor(image, frame.columns * patch, frame.rows * patch, frame.box))

    @torch.no_grad()
    def read(self, image: Image.Image, location: Location) -> Sight:
        concepts, frame = self.recipe.partition.concepts, self.frame(image, location.occurrence)
        if not self.recipe.experts.isolated:  # soft pooling gives every concept something to read
            return Sight(frame, owners(location.occurrence), location.pooled, torch.ones(concepts, dtype=torch.bool))
        owner = patch_owners(location.occurrence, frame, self.recipe.experts.reach)
        return Sight(frame, owner, self.isolate(self.pixels(image, frame), owner), presence(owner, concepts))

    def isolate(self, pixels: Tensor, owner: Tensor) -> Tensor:
        """(concepts, features), each row from one concept's patches alone."""
        assert isinstance(self.reader, VisionTransformer | ConvNet)
        concepts, layers = self.recipe.partition.concepts, self.recipe.experts.layers
        owner = self._views(owner[None].to(pixels.device))
        return self.reader.isolated(self._views(pixels), owner, concepts, layers).mean(dim=0).cpu()

    @torch.no_grad()
    def read_whole(self, image: Image.Image, occurrence: Tensor, own: Reader | None = None) -> Tensor:
        """(1, features): the same frame with no isolation, as a black box reads it.

        With the experts' network, it gets the very patches that they share. One of its `own` has learnt to read all.
        """
        frame = self.frame(image, occurrence)
        if own is None and self.recipe.experts.isolated:
            as_one = patch_owners(occurrence, frame, self.recipe.experts.reach).clamp(max=0)
            return self.isolate(self.pixels(image, frame), as_one)[:1]
        pixels = self._views(self.pixels(image, frame))
        return (own or self.reader).whole(pixels, self.recipe.experts.layers).mean(dim=0, keepdim=True).cpu()

    def _views(self, batch: Tensor) -> Tensor:
        return torch.cat([batch, batch.flip(-1)]) if self.recipe.experts.mirror else batch

    def _batch(self, pixels: Tensor) -> Tensor:
        return normalise(pixels)[None].to(self.partition.centres.device)
