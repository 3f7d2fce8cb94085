"""A small convolutional network for tiny images, trained from scratch, that reads each concept by itself.

Its filters never cross a concept's edge. They compute only at sites: places that a concept occupies. Where concepts
share a coarse place, each has its own site. Features are rows of one matrix, (sites, channels), in the order of image,
concept, row and column.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.model.backbone import Backbone
from partwise.recipes.schema import CELL
from partwise.runtime import hardware

STEP = 2  # pixels to the side of a first site
INPUTS = 3 * STEP**2 + 4  # its colours, and four numbers for where it is
CHANNELS = (32, 64, 128, 128, 128, 256, 256)
HALVING = (1, 4)  # the layers after whose filter the resolution halves


class Sites:
    """The occupied places of (images, concepts, rows, columns), numbered from 1. Number 0 is "nothing there"."""

    def __init__(self, occupied: Tensor) -> None:
        numbers = occupied.flatten().cumsum(dim=0).view_as(occupied) * occupied
        self.occupied, self._numbers = occupied, F.pad(numbers, (1, 1, 1, 1)).contiguous()
        self.places = occupied.nonzero()
        self._around = self._window(self.places, torch.arange(-1, 2))

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        """A 3×3 filter. weight: (outputs, 9 * inputs), by row, column and input."""
        neighbours = F.embedding(self._around, F.pad(x, (0, 0, 1, 0)))  # (sites, 9, inputs)
        return F.linear(neighbours.flatten(1), weight.to(x.dtype))

    def halve(self, x: Tensor) -> tuple["Sites", Tensor]:
        """The sites at half the resolution, each with the largest of its children's features."""
        coarse = Sites(F.max_pool2d(self.occupied.float(), 2, ceil_mode=True) > 0)
        children = self._window(coarse.places * coarse.places.new_tensor([1, 1, 2, 2]), torch.arange(2))
        children = torch.where(children > 0, children, children.amax(dim=1, keepdim=True))
        four = x.index_select(0, children.flatten() - 1).view(-1, 2, 2, x.shape[1])
        return coarse, F.max_pool2d(four.permute(0, 3, 1, 2), 2).flatten(1)

    def summarise(self, x: Tensor) -> Tensor:
        """(images, concepts, 2 * channels): each concept's mean and largest features, or zeros where it is absent."""
        counts = self.occupied.flatten(2).sum(dim=2).flatten()
        every, starts = torch.arange(len(x), device=x.device), counts.cumsum(dim=0) - counts
        both = [F.embedding_bag(every, x.float(), starts, mode=mode) for mode in ("mean", "max")]
        return torch.cat(both, dim=1).unflatten(0, self.occupied.shape[:2]).to(x.dtype)

    def _window(self, places: Tensor, offsets: Tensor) -> Tensor:
        """(places, offsets²): the numbers of the same concept's sites near each place."""
        strides, padded = places.new_tensor(self._numbers.stride()), offsets.to(places) + 1
        steps = padded[:, None] * strides[2] + padded
        return self._numbers.flatten()[(places * strides).sum(dim=1, keepdim=True) + steps.flatten()]


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, halves: bool) -> None:
        super().__init__()
        self.halves, self.skips = halves, inputs == outputs and not halves
        self.filter = nn.Parameter(torch.randn(outputs, 9 * inputs) * (27 * inputs) ** -0.5)
        self.norm = nn.LayerNorm(outputs)  # of each site alone: batch statistics would leak between concepts

    def forward(self, sites: Sites, x: Tensor) -> tuple[Sites, Tensor]:
        y = sites.convolve(x, self.filter)
        if self.halves:
            sites, y = sites.halve(y)
        y = self.norm(F.relu(y)).to(x.dtype)
        return sites, x + y if self.skips else y


class ConvNet(Backbone):
    width, patch = 384, CELL

    def __init__(self) -> None:
        super().__init__()
        pairs = enumerate(pairwise((INPUTS, *CHANNELS)))
        self.blocks = nn.ModuleList(Layer(*pair, halves=number in HALVING) for number, pair in pairs)
        pooled = 2 * CHANNELS[-1]
        self.summary = nn.Sequential(nn.LayerNorm(pooled), nn.Linear(pooled, self.width), nn.GELU())

    def isolated(
        self, pixels: Tensor, assignment: Tensor, concepts: int, layers: int = 1, drop_path: Tensor | None = None
    ) -> Tensor:
        """As the transformer's: (batch, concepts, width), each of that concept's patches and nothing else."""
        fine = assignment.repeat_interleave(CELL // STEP, dim=1).repeat_interleave(CELL // STEP, dim=2)
        sites = Sites(fine[:, None] == torch.arange(concepts, device=assignment.device)[:, None, None])
        image, _, row, column = sites.places.T
        down, across = (row + 0.5) / fine.shape[1] * 2 - 1, (column + 0.5) / fine.shape[2] * 2 - 1
        where = torch.stack([down, across, across.abs() - 0.5, torch.ones_like(down)], dim=1)
        colours = F.pixel_unshuffle(pixels, STEP).permute(0, 2, 3, 1)[image, row, column]
        x = torch.cat([colours, where], dim=1).to(hardware.working_type(next(self.parameters())))
        for block in self.blocks:
            sites, x = block(sites, x)
        return self.summary(sites.summarise(x)).float()
