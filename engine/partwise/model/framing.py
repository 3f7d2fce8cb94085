"""From an occurrence map to the patches that each expert is given."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from partwise.model.pixels import WHOLE, Shares, crop

BACKGROUND = -1  # the owner of a patch that no expert reads
MAX_ASPECT = 4.0


class Frame(NamedTuple):
    """The part of an image that the experts read, and the grid of patches laid over it."""

    box: Shares
    rows: int
    columns: int

    def affine(self) -> Tensor:
        """(2, 3): from the frame's coordinates to the image's, both of which run from -1 to 1."""
        left, top, right, bottom = self.box
        return torch.tensor([[right - left, 0, left + right - 1], [0, bottom - top, top + bottom - 1]])


class Crop(NamedTuple):
    """What the experts are given of one image."""

    frame: Frame
    pixels: Tensor  # (3, height, width) in 0..1
    owner: Tensor  # (rows, columns): each patch's concept, or BACKGROUND


@dataclass(frozen=True)
class Framing:
    """How a model frames its images: in training, for its black box, and when it explains."""

    side: int  # a frame has about side² patches
    patch: float  # pixels to a patch's side
    around_object: bool = False  # or else around the whole image
    reach: float = 0.5
    margin: float = 0.25  # around the object, in partition tokens
    fewest_patches: int = 1  # that make a concept visible

    def resized(self, size: int) -> "Framing":
        return replace(self, side=round(size / self.patch))

    def frame(self, occurrence: Tensor, aspect: float) -> Frame:
        if not self.around_object:
            return whole_frame(self.side)
        return object_frame(occurrence, aspect, self.side, self.margin)

    def pixels(self, image: Image.Image, frame: Frame) -> Tensor:
        return crop(image, round(frame.columns * self.patch), round(frame.rows * self.patch), frame.box)

    def owner(self, occurrence: Tensor, frame: Frame) -> Tensor:
        return without_slivers(patch_owners(occurrence, frame, self.reach), self.fewest_patches)

    def crop(self, image: Image.Image, occurrence: Tensor) -> Crop:
        frame = self.frame(occurrence, image.width / image.height)
        return Crop(frame, self.pixels(image, frame), self.owner(occurrence, frame))


def whole_frame(side: int) -> Frame:
    return Frame(WHOLE, side, side)


def object_frame(occurrence: Tensor, aspect: float, side: int, margin: float = 0.25) -> Frame:
    """The foreground's bounding box, under about side² square patches. `aspect` is the image's width / height."""
    inside = (occurrence[-1] < 0.5).float()
    neighbours = F.avg_pool2d(inside[None], 3, stride=1, padding=1, divisor_override=1)[0]
    solid = (inside > 0) & (neighbours >= 3)  # a stray token must not stretch the box
    if not solid.any():
        return whole_frame(side)
    (top, bottom), (left, right) = _extent(solid.any(dim=1), margin), _extent(solid.any(dim=0), margin)
    ratio = min(max(aspect * (right - left) / (bottom - top), 1 / MAX_ASPECT), MAX_ASPECT)
    rows = round(side / ratio**0.5)
    return Frame((left, top, right, bottom), rows, round(side**2 / rows))


def _extent(occupied: Tensor, margin: float) -> tuple[float, float]:
    where, size = occupied.nonzero().flatten().tolist(), len(occupied)
    return max(where[0] - margin, 0) / size, min(where[-1] + 1 + margin, size) / size


def owners(occurrence: Tensor, reach: float = 0.5) -> Tensor:
    """The likeliest concept at each position of (..., concepts + 1, rows, columns), or BACKGROUND."""
    likeliest = occurrence[..., :-1, :, :].argmax(dim=-3)
    return likeliest.masked_fill(occurrence[..., -1, :, :] > reach, BACKGROUND)


def patch_owners(occurrence: Tensor, frame: Frame, reach: float = 0.5) -> Tensor:
    """(rows, columns): whose each patch of the frame is."""
    return owners(resample(occurrence, frame.affine(), frame.rows, frame.columns), reach)


def without_slivers(owner: Tensor, fewest: int) -> Tensor:
    """A concept with fewer patches than that becomes background. A part that is not there often claims one or two."""
    slots = owner - BACKGROUND
    return owner.masked_fill(slots.flatten().bincount()[slots] < fewest, BACKGROUND)


def resample(maps: Tensor, affine: Tensor, rows: int, columns: int, mode: str = "bilinear") -> Tensor:
    """(channels, height, width), seen through an affine (2, 3) transform. Past the edge, the edge repeats."""
    grid = F.affine_grid(affine[None].to(maps), [1, 1, rows, columns], align_corners=False)
    return F.grid_sample(maps[None], grid, mode, "border", align_corners=False)[0]


def presence(owner: Tensor, concepts: int) -> Tensor:
    """(..., concepts): which concepts own at least one patch."""
    return (owner.flatten(-2)[..., None] == torch.arange(concepts, device=owner.device)).any(dim=-2)
