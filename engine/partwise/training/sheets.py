"""Sheets of partitions, painted from the occurrence maps that training has computed anyway."""

import dataclasses
import random
from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor

from partwise.charts import pictures
from partwise.checkpoint.network import Network
from partwise.data import Sample
from partwise.explain.evidence import Evidence
from partwise.explain.painting import smooth_regions
from partwise.explain.palette import concept_colour
from partwise.images import Box
from partwise.model.partitioner import Locations
from partwise.model.pixels import prepare

SIDE, TINT = 240, 0.45


def draw(samples: Sequence[Sample], count: int, seed: int) -> list[int]:
    """The indices of images that nobody picked."""
    return random.Random(seed).sample(range(len(samples)), min(count, len(samples)))


def painted(network: Network, samples: Sequence[Sample], locations: Locations, rows: list[int]) -> list[Image.Image]:
    return [_paint(network, samples[row], locations.occurrence[row], float(locations.aspect[row])) for row in rows]


def _paint(network: Network, sample: Sample, occurrence: Tensor, aspect: float) -> Image.Image:
    """Exactly the patches that the experts are given. Painting needs nothing that they make of them."""
    photo = prepare(sample.image(SIDE), network.recipe.preparation)
    frame, unread = network.framing.frame(occurrence, aspect), torch.empty(0)
    evidence = Evidence(
        photo=photo,
        face=None,
        region=Box(0, 0, *photo.size),
        frame=frame,
        seen=photo,
        owner=network.framing.owner(occurrence, frame).numpy(),
        features=unread,
        logits=unread,
        present=unread,
        unfamiliar=False,
        locations=Locations(occurrence[None], unread, unread, unread, unread),
    )
    return pictures.paint(dataclasses.replace(evidence, photo=_tinted(evidence)), SIDE)


def _tinted(evidence: Evidence) -> Image.Image:
    """At a thumbnail's size, outlines alone are too thin to tell the parts apart."""
    photo, (left, top, right, bottom) = evidence.photo.copy(), map(round, evidence.box)
    regions = smooth_regions(evidence.owner, (max(right - left, 1), max(bottom - top, 1)))
    for concept in range(int(evidence.owner.max()) + 1):
        strength = regions.point([round(255 * TINT) * (value == concept + 1) for value in range(256)])
        photo.paste(concept_colour(concept), (left, top), strength)
    return photo
