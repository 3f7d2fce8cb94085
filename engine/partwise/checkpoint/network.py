"""Everything with weights, put together as a recipe says. This is the one place that chooses the kind of expert."""

from torch import nn

from partwise.errors import PartwiseError
from partwise.model.backbone import Backbone
from partwise.model.backend import for_inference
from partwise.model.convnet import ConvNet
from partwise.model.encoders import Encoder, IsolatedEncoder, PooledEncoder
from partwise.model.familiarity import Familiarity
from partwise.model.framing import Framing
from partwise.model.head import Head
from partwise.model.mixing import MIXINGS
from partwise.model.partitioner import Partitioner
from partwise.model.pretrained import load_backbone
from partwise.model.vit import VisionTransformer
from partwise.recipes.schema import Recipe


class Network(nn.Module):
    """image ─ partitioner ─► occurrence ─ framing ─► crop, owner ─ encoder ─► features ─ head ─► verdict"""

    def __init__(self, recipe: Recipe, classes: int) -> None:
        super().__init__()
        self.recipe = recipe
        self.partitioner = Partitioner(load_backbone(recipe.backbone), recipe.partition)
        self.encoder, self.framing = _experts_input(recipe, self.partitioner)
        self.head = Head(recipe.partition.concepts, self.encoder.width, classes, MIXINGS[recipe.gate.mixing])
        self.familiarity = Familiarity(self.partitioner.backbone.width, classes)

    @property
    def expert_backbone(self) -> Backbone:
        """The one that the experts' features come from."""
        return self.encoder.backbone if isinstance(self.encoder, IsolatedEncoder) else self.partitioner.backbone

    def for_inference(self, integers: bool = False) -> "Network":
        """In place. The two passes move to the best device; the small rest stays on the processor."""
        for_inference(nn.ModuleList([self.partitioner, self.encoder]), integers)
        return self


def untuned_backbone(recipe: Recipe) -> Backbone:
    """What tuning starts from. Tuned experts have a backbone of their own, so the partition stays as it was found."""
    return ConvNet() if recipe.expert_kind == "convolutional" else load_backbone(recipe.backbone, recipe.tuning.depth)


def _experts_input(recipe: Recipe, partitioner: Partitioner) -> tuple[Encoder, Framing]:
    experts, shared = recipe.experts, partitioner.backbone
    if recipe.expert_kind == "pooled":
        return PooledEncoder(shared.width), Framing(partitioner.side, recipe.partition.size / partitioner.side)
    if not isinstance(shared, VisionTransformer):
        raise PartwiseError("Isolated experts need a DINOv2 backbone: set experts.isolated = false.")
    backbone = untuned_backbone(recipe) if recipe.tuned else shared
    side = experts.size // backbone.patch
    framing = Framing(side, backbone.patch, experts.crop, experts.reach, experts.margin, experts.fewest_patches)
    return IsolatedEncoder(backbone, recipe.partition.concepts, experts.layers, experts.mirror), framing
