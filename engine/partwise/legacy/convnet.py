"""A small convolutional network for tiny images, trained from scratch, that reads each concept by itself."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from partwise.legacy.sites import Sites
from partwise.model.backbone import Backbone
from partwise.recipes.schema import CELL
from partwise.runtime import hardware

STEP = 2  # pixels to the side of a first site
INPUTS = 3 * STEP**2 + 4  # its colours, and four numbers for where it is
CHANNELS = (32, 64, 128, 128, 128, 256, 256)
HALVING = (1, 4)  # the layers after whose filter the resolution halves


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
        self, pixels: Tensor, owner: Tensor, concepts: int, layers: int = 1, drop_path: Tensor | None = None
    ) -> Tensor:
        """As the transformer's: (batch, concepts, width), each of that concept's patches and nothing else."""
        fine = owner.repeat_interleave(CELL // STEP, dim=1).repeat_interleave(CELL // STEP, dim=2)
        sites = Sites(fine[:, None] == torch.arange(concepts, device=owner.device)[:, None, None])
        image, _, row, column = sites.places.T
        down, across = (row + 0.5) / fine.shape[1] * 2 - 1, (column + 0.5) / fine.shape[2] * 2 - 1
        where = torch.stack([down, across, across.abs() - 0.5, torch.ones_like(down)], dim=1)
        colours = F.pixel_unshuffle(pixels, STEP).permute(0, 2, 3, 1)[image, row, column]
        x = torch.cat([colours, where], dim=1).to(hardware.working_type(next(self.parameters())))
        for block in self.blocks:
            sites, x = block(sites, x)
        return self.summary(sites.summarise(x)).float()
