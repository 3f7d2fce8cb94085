"""From an occurrence map to the patches that each expert is given."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from partwise.model.pixels import WHOLE, Shares, crop

BACKGROUND = -1  # assigned to a patch that no expert reads
MAX_ASPECT = 4.0


class Frame(NamedTuple):
    """The part of an image that the experts read, and the grid of patches laid over it."""

    box: Shares
    rows: int
    columns: int

    def affine(self) -> Tensor:
        """(2, 3): from the frame's coordinates to the image's, both of which run from -1 to 1."""
        start, end = torch.as_tensor(self.box, dtype=torch.float64).view(2, 2, 1)
        return torch.cat([torch.eye(2) * (end - start).float(), (start + end - 1).float()], dim=1)


class Crop(NamedTuple):
    """What the experts are given of one image."""

    frame: Frame
    pixels: Tensor  # (3, height, width) in 0..1
    assignment: Tensor  # (rows, columns): each patch's concept, or BACKGROUND


@dataclass(frozen=True)
class Framing:
    """How a model frames its images: in training, for its black box, and when it explains."""

    side: int  # a frame has about side² patches
    patch: float  # pixels to a patch's side
    around_object: bool = False  # or else around the whole image
    reach: float = 0.5
    margin: float = 0.25  # around the object, in partition tokens
    fewest_patches: int = 1  # that make a concept visible
    ignored: tuple[int, ...] = ()  # concepts that are never read

    def resized(self, size: int) -> "Framing":
        return replace(self, side=round(size / self.patch))

    def bounds(self, occurrence: Tensor, aspect: Tensor) -> Tensor:
        """A frame's box, rows and columns, as six numbers. `aspect` is the image's width / height."""
        whole = aspect.new_tensor([*WHOLE, self.side, self.side])
        if not self.around_object:
            return whole
        inside = (occurrence[-1] < 0.5).float()
        neighbours = F.conv2d(inside[None, None], inside.new_ones(1, 1, 3, 3), padding=1)[0, 0]
        solid = (inside > 0) & (neighbours >= 3)  # a stray token must not stretch the box
        (top, bottom), (left, right) = (_extent(solid.any(dim=across), self.margin) for across in (1, 0))
        ratio = (aspect * (right - left) / (bottom - top)).clamp(1 / MAX_ASPECT, MAX_ASPECT)
        rows = (self.side / ratio.sqrt()).round()
        return torch.stack([left, top, right, bottom, rows, (self.side**2 / rows).round()]).where(solid.any(), whole)

    def frame(self, occurrence: Tensor, aspect: float) -> Frame:
        """The whole image, or the foreground's bounding box under about side² square patches."""
        ratio = occurrence.new_tensor(aspect, dtype=torch.float64)
        left, top, right, bottom, rows, columns = self.bounds(occurrence, ratio).tolist()
        return Frame((left, top, right, bottom), int(rows), int(columns))

    def pixels(self, image: Image.Image, frame: Frame) -> Tensor:
        return crop(image, round(frame.columns * self.patch), round(frame.rows * self.patch), frame.box)

    def assign(self, occurrence: Tensor, frame: Frame) -> Tensor:
        """(rows, columns): whose each patch of the frame is."""
        framed = resample(occurrence, frame.affine(), frame.rows, frame.columns)
        assignment = without_slivers(assign(framed, self.reach), self.fewest_patches)
        for concept in self.ignored:
            assignment = assignment.masked_fill(assignment == concept, BACKGROUND)
        return assignment

    def crop(self, image: Image.Image, occurrence: Tensor) -> Crop:
        frame = self.frame(occurrence, image.width / image.height)
        return Crop(frame, self.pixels(image, frame), self.assign(occurrence, frame))


def _extent(occupied: Tensor, margin: float) -> Tensor:
    """From the first that is occupied to the end of the last, as shares."""
    size, flags = len(occupied), occupied.float()
    first, end = flags.argmax().double(), size - flags.flip(0).argmax().double()
    return torch.stack([first - margin, end + margin]).clamp(0, size) / size


def assign(occurrence: Tensor, reach: float = 0.5) -> Tensor:
    """The likeliest concept at each position of (..., concepts + 1, rows, columns), or BACKGROUND."""
    likeliest = occurrence[..., :-1, :, :].argmax(dim=-3)
    return likeliest.masked_fill(occurrence[..., -1, :, :] > reach, BACKGROUND)


def without_slivers(assignment: Tensor, fewest: int) -> Tensor:
    """A concept with fewer patches than that becomes background. A part that is not there often claims one or two."""
    alike = (assignment[..., None] == assignment.flatten()).sum(dim=-1)
    return assignment.masked_fill(alike < fewest, BACKGROUND)


def resample(maps: Tensor, affine: Tensor, rows: int, columns: int, mode: str = "bilinear") -> Tensor:
    """(channels, height, width), seen through an affine (2, 3) transform. Past the edge, the edge repeats."""
    y, x = ((2 * torch.arange(count).to(maps) + 1) / count - 1 for count in (rows, columns))
    across, down, shift = affine.to(maps).T
    grid = x[None, :, None] * across + y[:, None, None] * down + shift  # an export would fix `affine_grid`'s size
    return F.grid_sample(maps[None], grid[None], mode, "border", align_corners=False)[0]


def presence(assignment: Tensor, concepts: int) -> Tensor:
    """(..., concepts): which concepts own at least one patch."""
    return (assignment.flatten(-2)[..., None] == torch.arange(concepts, device=assignment.device)).any(dim=-2)
