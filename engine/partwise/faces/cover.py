"""Where a face is covered, as by a mask, sunglasses or a hand. scripts/train_cover.py made the network's weights."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from partwise.faces.crops import finish

WEIGHTS = Path(__file__).with_name("cover.safetensors")
GRID = 12

# Rows and columns of the grid, where FER-2013's framing puts them.
_LEFT_EYE, _RIGHT_EYE, _MOUTH = np.s_[4:6, 3:5], np.s_[4:6, 7:9], np.s_[8:10, 4:8]
_MAX_LIFT = 2  # rows; the detector frames a face in sunglasses too low
_SURE = 0.7  # the mean probability over one of those; chosen on PublicTest


class CoverNet(nn.Module):
    """Small enough to cost nothing, and its last cells see most of the face."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.near = nn.Sequential(_layer(1, width // 2, stride=2), _layer(width // 2, width, stride=2))
        self.place = nn.Parameter(torch.zeros(width, GRID, GRID))  # plain skin is no cover, except on a mouth
        self.far = nn.ModuleList(_layer(width, width, dilation=dilation) for dilation in (1, 2, 3))
        self.out = nn.Conv2d(width, 1, 1)

    def forward(self, shades: Tensor) -> Tensor:
        """(batch, 48, 48) equalised shades from 0 to 255 → (batch, GRID, GRID) logits."""
        features = self.near(shades[:, None] / 127.5 - 1) + self.place
        for layer in self.far:
            features = features + layer(features)
        return self.out(features)[:, 0]


class Cover(NamedTuple):
    cells: np.ndarray  # (GRID, GRID) over the crop: True where it is covered
    what: str  # as in "the mouth"

    @property
    def warning(self) -> str:
        return f"Something seems to cover {self.what}, so trust the verdict less."

    def over(self, rows: int, columns: int, shares: tuple[float, ...] = (0, 0, 1, 1)) -> np.ndarray:
        """The cells on another grid, which spans those shares of the crop."""
        left, top, right, bottom = np.clip(shares, 0, 1) * GRID
        cells = Image.fromarray(self.cells.astype(np.float32))
        return np.asarray(cells.resize((columns, rows), Image.Resampling.BOX, (left, top, right, bottom))) >= 0.5


@torch.no_grad()
def find_cover(crop: Image.Image) -> Cover | None:
    """For a crop from `face_crop`. None unless an eye or the mouth is covered."""
    shades = np.array(finish(crop.convert("L"), equalise=True).convert("L"), np.float32)
    covered = _network()(torch.from_numpy(shades)[None])[0].sigmoid().numpy()
    lifted = [np.roll(covered, rows, axis=0) for rows in range(_MAX_LIFT + 1)]
    eyes = [[view[eye].mean() > _SURE for eye in (_LEFT_EYE, _RIGHT_EYE)] for view in lifted]
    parts = ["the eyes"] if any(map(all, eyes)) else ["an eye"] if any(eyes[0]) else []
    parts += ["the mouth"] if covered[_MOUTH].mean() > _SURE else []
    return Cover(covered > 0.5, " and ".join(parts)) if parts else None


@cache
def _network() -> CoverNet:
    network = CoverNet()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval()


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=dilation, dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())
