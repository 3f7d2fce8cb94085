"""The whole model, put together as a recipe says, and its forward pass: Figure 2 of the concept-experts paper."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor, nn

from partwise.errors import PartwiseError
from partwise.model.backbone import Backbone, for_inference
from partwise.model.convnet import ConvNet
from partwise.model.encoders import Encoder, IsolatedEncoder, PooledEncoder
from partwise.model.familiarity import Familiarity
from partwise.model.framing import Crop, Framing
from partwise.model.gate import MIXINGS
from partwise.model.head import Head, Verdict
from partwise.model.partitioner import Locations, Partitioner
from partwise.model.pixels import as_images, prepare
from partwise.model.pretrained import load_backbone
from partwise.recipes.schema import Recipe


class Output(NamedTuple):
    locations: Locations  # the partition
    crops: list[Crop]
    features: Tensor  # (batch, concepts, width)
    present: Tensor  # (batch, concepts)
    verdict: Verdict  # the gate's weights, each expert's logits, and their mixture


class Network(nn.Module):
    def __init__(self, recipe: Recipe, classes: int) -> None:
        super().__init__()
        backbone = load_backbone(recipe.backbone)
        self.familiarity = Familiarity(backbone.width, classes)
        self._assemble(recipe, backbone)

    def _assemble(self, recipe: Recipe, backbone: Backbone) -> None:
        self.recipe, classes = recipe, len(self.familiarity.means)
        self.partitioner = Partitioner(backbone, recipe.partition)
        self.encoder, self.framing = _experts_input(recipe, self.partitioner)
        self.head = Head(recipe.partition.concepts, self.encoder.width, classes, MIXINGS[recipe.gate.mixing])
        if recipe.partition.spots is True:
            self.head.experts.occurrence_logits = torch.zeros(2, classes)

    def repartition(self, recipe: Recipe) -> None:
        """Takes on a recipe with other settings for the partition, which keeps what it has learnt. The head is new."""
        learnt = self.partitioner.partition
        self._assemble(recipe, self.partitioner.backbone)
        self.partitioner.partition.marks = learnt.marks
        self.partitioner.partition.load_state_dict(learnt.state_dict(), strict=False)

    def forward(self, photos: Tensor | Sequence[Image.Image], locations: Locations | None = None) -> Output:
        """photos: (batch, 3, height, width) in 0..1, or RGB images of any sizes. `locations` spare step 1."""
        images = self.prepare(photos)

        # 1. The partition (Eq. 1): the backbone reads each whole image, and every token gets a concept.
        if locations is None:
            locations = self.partitioner.visible(self.partitioner(self.partitioner.tokens(images)))

        # 2. One vector of features for each concept, from its patches in a crop around the subject.
        crops = list(map(self.framing.crop, images, locations.occurrence))
        features, present = self.encoder(crops, locations.pooled)

        # 3. An expert judges each concept, and the gate weighs the experts (Eq. 3).
        features = features.to(self.head.experts.weight)
        return Output(locations, crops, features, present, self.head(features, present))

    def prepare(self, photos: Tensor | Sequence[Image.Image]) -> list[Image.Image]:
        images = as_images(photos) if isinstance(photos, Tensor) else photos
        return [prepare(image, self.recipe.preparation) for image in images]

    def for_inference(self, integers: bool = False) -> "Network":
        """In place. The two passes move to the best device; the small rest stays on the processor."""
        for_inference(nn.ModuleList([self.partitioner, self.encoder]), integers)
        return self


def untuned_backbone(recipe: Recipe) -> Backbone:
    """What tuning starts from. Tuned experts have a backbone of their own, so the partition stays as it was found."""
    return ConvNet() if recipe.expert_kind == "convolutional" else load_backbone(recipe.backbone, recipe.tuning.depth)


def _experts_input(recipe: Recipe, partitioner: Partitioner) -> tuple[Encoder, Framing]:
    experts, partition, shared = recipe.experts, recipe.partition, partitioner.backbone
    if recipe.expert_kind == "pooled":
        return PooledEncoder(shared), Framing(partitioner.side, recipe.partition.size / partitioner.side)
    if not shared.can_isolate:
        raise PartwiseError("Isolated experts need a DINOv2 backbone: set experts.isolated = false.")
    backbone = untuned_backbone(recipe) if recipe.tuned else shared
    side = experts.size // backbone.patch
    ignored = tuple(number - 1 for number in partition.ignored)
    framing = Framing(
        side, backbone.patch, experts.crop, experts.reach, experts.margin, experts.fewest_patches, ignored
    )
    encoder = IsolatedEncoder(backbone, partition.concepts, experts.layers, experts.mirror)
    encoder.may_be_empty = partition.spots is True and partition.concepts not in partition.ignored
    return encoder, framing
