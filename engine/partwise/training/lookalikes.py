"""Training masks for aligned images, borrowed from their lookalikes: far cheaper than the partition pass."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.data import Sample
from partwise.model.pixels import crop

SIDE = 16
NEIGHBOURS = 6
SLICE = 1024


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
