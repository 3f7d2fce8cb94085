"""What the backbone took from a photo. Every later question is answered from this alone."""

import logging
import math
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from partwise.checkpoint.network import Network
from partwise.faces import face_crop
from partwise.images import Box
from partwise.model.encoders import Crops
from partwise.model.pixels import prepare, square
from partwise.runtime import hardware

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Evidence:
    photo: Image.Image
    face: Box | None  # in the photo's pixels, for a model that reads faces
    seen: Image.Image  # the crop that the experts' patches were cut from
    box: Box  # where that crop lies in the photo
    owner: np.ndarray  # (rows, columns) over the crop: each patch's concept, or -1
    features: Tensor  # (1, concepts, width)
    logits: Tensor  # (1, concepts, classes), from each expert
    present: Tensor  # (concepts,)
    unfamiliar: bool

    def area(self, concept: int) -> float:
        """The share of the photo that the concept's patches cover."""
        rows, columns = self.owner.shape
        widths = np.diff(np.linspace(self.box.left, self.box.right, columns + 1).clip(0, self.photo.width))
        heights = np.diff(np.linspace(self.box.top, self.box.bottom, rows + 1).clip(0, self.photo.height))
        return float(heights @ (self.owner == concept) @ widths / (self.photo.width * self.photo.height))


@torch.no_grad()
def gather(network: Network, image: Image.Image, face: Box | None = None) -> Evidence:
    """The two backbone passes: all the real work."""
    log.debug("Running the backbone on a photo of %d × %d pixels.", *image.size)
    preparation, partitioner, framing = network.recipe.preparation, network.partitioner, network.framing
    subject = image if face is None else face_crop(image, face, equalise=preparation.equalise == "found faces")
    subject = prepare(subject, preparation)
    with hardware.device_lock():
        pixels, aspect = square(subject, partitioner.settings.size)
        locations = partitioner(pixels[None], aspect[None])
        occurrence = partitioner.visible_occurrence(locations)[0]
        frame = framing.frame(occurrence, float(aspect))
        owner = framing.owner(occurrence, frame)
        features, present = network.encoder(Crops(framing.pixels(subject, frame)[None], owner[None], locations.pooled))
    features = features.to(network.head.experts.weight)
    left, top, right, bottom = _within(Box(0, 0, *subject.size), frame.box)
    return Evidence(
        photo=image,
        face=face,
        seen=subject.crop((math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))),
        box=_within(face or Box(0, 0, *image.size), frame.box),
        owner=owner.numpy(),
        features=features,
        logits=network.head.experts(features),
        present=present[0],
        unfamiliar=bool(network.familiarity.unfamiliar(locations.summary)) or not present.any(),
    )


def _within(outer: Box, shares: tuple[float, float, float, float]) -> Box:
    width, height = outer.right - outer.left, outer.bottom - outer.top
    left, top, right, bottom = shares
    return Box(
        outer.left + left * width,
        outer.top + top * height,
        outer.left + right * width,
        outer.top + bottom * height,
    )
