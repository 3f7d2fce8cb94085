"""Filters that never cross a concept's edge.

They compute only at sites: places that a concept occupies. Where concepts share a coarse place, each has its own site.
Features are rows of one matrix, (sites, channels), in the order of image, concept, row and column.
"""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

SLICE = 2**20  # numbers gathered at once, on a CPU: they stay in its cache


class Sites:
    """The occupied places of (images, concepts, rows, columns), numbered from 1. Number 0 is "nothing there"."""

    def __init__(self, occupied: Tensor) -> None:
        numbers = occupied.flatten().cumsum(dim=0).view_as(occupied) * occupied
        self.occupied, self._numbers = occupied, F.pad(numbers, (1, 1, 1, 1)).contiguous()
        self.places = occupied.nonzero()
        self._around = self._window(self.places, torch.arange(-1, 2))

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        """A 3×3 filter. weight: (outputs, 9 * inputs), by row, column and input."""
        return _Convolve.apply(x, weight.to(x.dtype), self._around)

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


class _Convolve(torch.autograd.Function):
    """Neighbourhood is mutual, so the gradient can gather too, where autograd would scatter, which is slow."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, around: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight, around)
        out = x.new_empty(len(x), len(weight))
        for some, near in _neighbourhoods(x, around):
            torch.mm(near, weight.T, out=out[some])
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor, None]:
        x, weight, around = ctx.saved_tensors
        if not ctx.needs_input_grad[0]:
            of_weight = torch.zeros_like(weight, dtype=torch.float32)
            for some, near in _neighbourhoods(x, around):
                of_weight += grad[some].T @ near
            return None, of_weight, None
        turned = weight.unflatten(1, (9, -1)).flip(1).transpose(0, 1).flatten(0, 1)  # (9 * outputs, inputs)
        of_x, of_turned = torch.empty_like(x), torch.zeros_like(turned, dtype=torch.float32)
        for some, near in _neighbourhoods(grad, around):
            torch.mm(near, turned, out=of_x[some])
            of_turned += near.T @ x[some]
        return of_x, of_turned.unflatten(0, (9, -1)).flip(0).transpose(0, 1).flatten(1), None


def _neighbourhoods(x: Tensor, around: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Slices of the sites, each site with its nine neighbours' features side by side."""
    width = 9 * x.shape[1]
    padded, step = F.pad(x, (0, 0, 1, 0)), SLICE // width if x.is_cpu else max(len(x), 1)
    for start in range(0, len(x), step):
        some = slice(start, start + step)
        yield some, padded.index_select(0, around[some].flatten()).view(-1, width)
