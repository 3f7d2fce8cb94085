"""Random views of training images. An occurrence map given with them is warped the same way."""

from collections.abc import Sequence

import torch
from torch import Tensor

from partwise.data import Sample
from partwise.model.backbone import normalise, to_tensor
from partwise.model.framing import resample
from partwise.runtime import hardware

ZOOM = 0.15
SHIFT = 0.12
TURN = 0.22  # radians
LIGHT = 0.3


def noise(seeds: Tensor, stream: int, count: int) -> Tensor:
    """(samples, count) in 0..1, fixed by each sample's seed and the stream's number."""
    rows = [torch.rand(count, generator=torch.Generator().manual_seed(seed + stream)) for seed in seeds.tolist()]
    return torch.stack(rows).to(hardware.device())


def random_views(samples: Sequence[Sample], seeds: Tensor, size: int, strength: float) -> tuple[Tensor, Tensor]:
    """Normalised pixels (samples, 3, size, size), and the affine transforms (samples, 2, 3) that made them."""
    flip, zoom, turn, across, down, contrast, brightness = (noise(seeds, 0, 7) * 2 - 1).unbind(dim=1)
    scale, angle, mirror = (
        (zoom * ZOOM * strength).exp(),
        turn * TURN * strength,
        torch.where(flip < 0, -1.0, 1.0),
    )
    cos, sin = scale * angle.cos(), scale * angle.sin()
    entries = [mirror * cos, -sin, across * SHIFT * strength, mirror * sin, cos, down * SHIFT * strength]
    transforms = torch.stack(entries, dim=1).view(-1, 2, 3)
    pixels = torch.stack([to_tensor(sample.image(), size, size) for sample in samples]).to(hardware.device())
    pixels = resample(pixels, transforms, size, size)
    gain, offset = ((value * LIGHT * strength).view(-1, 1, 1, 1) for value in (contrast, brightness))
    return normalise(pixels.sub_(0.5).mul_(gain.exp()).add_(0.5 + offset / 3).clamp_(0, 1)), transforms
