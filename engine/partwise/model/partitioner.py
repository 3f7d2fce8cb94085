"""The first of the two passes: where in an image each concept lies."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor, nn

from partwise.model.backbone import Backbone
from partwise.model.objects import without_other_objects
from partwise.model.partition import Partition, at_least, with_background
from partwise.model.pixels import crop, normalise
from partwise.recipes.schema import PartitionSettings
from partwise.runtime import hardware


class Tokens(NamedTuple):
    """The partition pass, up to where the concepts come in."""

    tokens: Tensor  # (images, rows, columns, width)
    summary: Tensor
    aspect: Tensor


class Locations(NamedTuple):
    occurrence: Tensor  # (images, concepts + 1, rows, columns), with the background last
    peak: Tensor  # (images, concepts): how like each concept its best token is
    pooled: Tensor  # (images, concepts, width): what pooled experts read
    summary: Tensor  # (images, width), of the whole image: for the unfamiliar warning, never for the verdict
    aspect: Tensor  # (images,): width over height


class Partitioner(nn.Module):
    usual_peak: Tensor

    def __init__(self, backbone: Backbone, settings: PartitionSettings) -> None:
        super().__init__()
        self.backbone, self.settings = backbone, settings
        self.partition = Partition(backbone.width, settings)
        self.register_buffer("usual_peak", torch.zeros(settings.concepts))  # the median over training images

    @property
    def side(self) -> int:
        """Of an occurrence map, in tokens."""
        return -(-self.settings.size // self.backbone.patch)

    def tokens(self, images: Sequence[Image.Image], finer: int = 1) -> Tokens:
        """Each image is squeezed into a square, whose side may be `finer` times the usual one."""
        size = finer * self.settings.size
        pixels = torch.stack([crop(image, size, size) for image in images])
        with hardware.device_lock():
            tokens, summary = self.backbone(normalise(pixels.to(self.usual_peak.device)))
        aspect = torch.tensor([image.width / image.height for image in images], dtype=torch.float64)
        return Tokens(tokens.cpu(), summary.cpu(), aspect)

    def forward(self, tokens: Tokens) -> Locations:
        """The result is on the processor, and lists every concept."""
        with hardware.device_lock():
            parts = self.partition(tokens.tokens.to(self.usual_peak.device))
        return Locations(parts.occurrence.cpu(), parts.peak.cpu(), parts.pooled.cpu(), tokens.summary, tokens.aspect)

    def visible(self, locations: Locations) -> Locations:
        """With a concept that the image does not show, and any second object, as background.

        Eq. 1 gives every token to the nearest concept, however far that is. So a concept counts as visible only if
        its peak, beside its usual one, is nearly as high as that of the image's clearest concept.
        """
        occurrence = locations.occurrence
        if self.settings.least_foreground:
            occurrence = at_least(occurrence, self.settings.least_foreground)
        if self.settings.one_object:
            occurrence = torch.stack([without_other_objects(one) for one in occurrence])
        if self.settings.visibility:
            usual = self.usual_peak.cpu()
            clarity = torch.where(usual > 0, locations.peak / usual, 1)  # (images, concepts)
            visible = clarity >= self.settings.visibility * clarity.amax(dim=1, keepdim=True)
            occurrence = with_background(occurrence[:, :-1] * visible[..., None, None])
        return locations._replace(occurrence=occurrence)
