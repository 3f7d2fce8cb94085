"""Sheets of partitions, painted from the occurrence maps that training has computed anyway."""

import random
from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor

from partwise.charts import pictures
from partwise.checkpoint.network import Network
from partwise.data import Sample
from partwise.explain import overlay
from partwise.explain.evidence import Evidence
from partwise.images import Box
from partwise.model.partitioner import Locations
from partwise.model.pixels import prepare
from partwise.runtime import hardware

SIDE = 240
TINT = 0.45  # at a thumbnail's size, outlines alone are too thin to tell the parts apart


def draw(samples: Sequence[Sample], count: int, seed: int) -> list[int]:
    """The indices of images that nobody picked."""
    return random.Random(seed).sample(range(len(samples)), min(count, len(samples)))


def painted(network: Network, samples: Sequence[Sample], locations: Locations, rows: list[int]) -> list[Image.Image]:
    def paint(row: int) -> Image.Image:
        evidence = patches(network, samples[row].image(SIDE), locations.occurrence[row], float(locations.aspect[row]))
        return overlay.painted(evidence, pictures.unpainted(evidence, SIDE), evidence.region, tint=TINT)

    return list(hardware.on_every_core(paint, rows))


def patches(network: Network, image: Image.Image, occurrence: Tensor, aspect: float) -> Evidence:
    """Exactly the patches that the experts are given, without anything that they make of them."""
    photo = prepare(image, network.recipe.preparation)
    frame, unread = network.framing.frame(occurrence, aspect), torch.empty(0)
    return Evidence(
        photo=photo,
        face=None,
        region=Box(0, 0, *photo.size),
        frame=frame,
        seen=photo,
        assignment=network.framing.assign(occurrence, frame).numpy(),
        features=unread,
        logits=unread,
        present=unread,
        unfamiliar=False,
        locations=Locations(occurrence[None], unread, unread, unread, unread),
    )
