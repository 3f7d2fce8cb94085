"""Random changes to one training image. All chance comes from the generator given."""

import math

import numpy as np
import torch
from torch import Tensor

from partwise.model.pixels import IMAGENET_MEAN
from partwise.recipes.schema import Schedule

# The largest changes, at a strength of 1.
ZOOM = 0.15
SHIFT = 0.12
TURN = 0.22  # radians
LIGHT = 0.3
ASPECT = 0.08
GAMMA = 0.4
SATURATION = 0.2
ERASED = (0.16, 0.46)  # a blanked rectangle's sides, as shares of the view's


def random_affine(rng: np.random.Generator, schedule: Schedule, aspect: float) -> Tensor:
    """(2, 3): from the view's coordinates to the crop's. `aspect` is their width over their height."""
    zoom, turn, across, down = rng.uniform(-1, 1, 4) * schedule.augment * (ZOOM, TURN, SHIFT, SHIFT)
    widening, mirror = rng.uniform(-1, 1) * schedule.distort * ASPECT, rng.choice((-1, 1))
    x, y = mirror * math.exp(zoom + widening), math.exp(zoom - widening)
    cos, sin = math.cos(turn), math.sin(turn)
    return torch.tensor([[x * cos, -y * sin / aspect, across], [x * sin * aspect, y * cos, down]], dtype=torch.float32)


def relight(pixels: Tensor, rng: np.random.Generator, schedule: Schedule) -> Tensor:
    """pixels: (3, height, width) in 0..1."""
    contrast, brightness = rng.uniform(-1, 1, 2) * schedule.augment * LIGHT
    gamma, fading = rng.uniform(-1, 1, 2) * schedule.distort * (GAMMA, SATURATION)
    pixels = pixels.lerp(pixels.mean(dim=0), fading).clamp(0, 1) ** math.exp(gamma)
    return ((pixels - 0.5) * math.exp(contrast) + 0.5 + brightness / 3).clamp(0, 1)


def erase(pixels: Tensor, rng: np.random.Generator) -> Tensor:
    """A rectangle, which may pass the edge, takes the colour that normalises to zero."""
    shape = np.array(pixels.shape[1:])
    centre, half = rng.uniform(0, 1, 2) * shape, rng.uniform(*ERASED, 2) * shape / 2
    (top, left), (bottom, right) = (centre - half).clip(min=0).astype(int), (centre + half).astype(int)
    erased = pixels.clone()
    erased[:, top:bottom, left:right] = pixels.new_tensor(IMAGENET_MEAN)[:, None, None]
    return erased
