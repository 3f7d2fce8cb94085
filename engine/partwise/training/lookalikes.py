"""Training masks for aligned images, borrowed from their lookalikes: far cheaper than the partition pass."""

import dataclasses
import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.data import Sample
from partwise.model.pixels import crop
from partwise.recipes.schema import TuningSettings
from partwise.training.pipeline import TrainingSet

SAMPLE = 2_000  # training images that lend their masks, and that are read again after tuning
SIDE = 16
NEIGHBOURS = 6
SLICE = 1024


def sample_stride(samples: Sequence[Sample]) -> int:
    return math.ceil(len(samples) / SAMPLE)


def as_scheduled(images: TrainingSet, schedule: TuningSettings) -> TrainingSet:
    """A stage that borrows masks does so even if a later one needs them all, so adding a stage changes no earlier."""
    if not schedule.borrow_masks or (stride := sample_stride(images.samples)) == 1:
        return images
    return dataclasses.replace(images, occurrence=borrowed_masks(images.samples, images.occurrence[::stride], stride))


def thumbnails(samples: Sequence[Sample]) -> Tensor:
    """(samples, SIDE, SIDE): grey, with the slow changes of light taken out."""
    grey = torch.stack([crop(sample.image(), SIDE, SIDE).mean(dim=0) for sample in samples])
    return grey - F.avg_pool2d(grey, 7, stride=1, padding=3, count_include_pad=False)


def borrowed_masks(samples: Sequence[Sample], known: Tensor, stride: int) -> Tensor:
    """Every sample's occurrence map, given those of every `stride`th. Mirror images count as lookalikes too."""
    lenders = thumbnails(samples[::stride])
    looks = F.normalize(torch.cat([lenders, lenders.flip(-1)]).flatten(1))
    offered, masks = torch.cat([known, known.flip(-1)]), known.new_empty(len(samples), *known.shape[1:])
    for start in range(0, len(samples), SLICE):
        likeness = thumbnails(samples[start : start + SLICE]).flatten(1) @ looks.T
        masks[start : start + SLICE] = offered[likeness.topk(min(NEIGHBOURS, len(looks))).indices].mean(dim=1)
    masks[::stride] = known
    return masks
