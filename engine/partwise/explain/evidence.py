"""What the backbone took from a photo. Every later question is answered from this alone."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image
from torch import Tensor

from partwise.errors import PartwiseError
from partwise.faces.geometry import Offset, area, centre, turned_back
from partwise.images import Box
from partwise.model.framing import BACKGROUND, Frame
from partwise.model.partitioner import Locations

UNREAD = Tensor()


@dataclass(frozen=True, eq=False)
class Evidence:
    photo: Image.Image
    face: Box | None  # in the photo's pixels, for a model that reads faces
    region: Box  # what was partitioned: the whole photo, the face, or a closer look
    frame: Frame  # the crop, within that region
    seen: Image.Image  # the crop that the experts' patches were cut from
    assignment: np.ndarray  # (rows, columns) over the crop: each patch's concept, or -1
    features: Tensor  # (1, concepts, width)
    logits: Tensor  # (1, concepts, classes), from each expert
    present: Tensor  # (concepts,)
    unfamiliar: bool
    locations: Locations  # of the region, from the partition pass
    notes: tuple[str, ...] = ()  # what was done to the photo, or left out of it
    warnings: tuple[str, ...] = ()  # what keeps the subject from being read well
    angle: float = 0.0  # degrees anticlockwise by which the photo was turned about the region's centre, to level a face
    monochrome: bool = False  # whether the photo is grey or infrared
    pixels: Tensor = UNREAD  # (3, height, width) in bytes: the crop just as the backbone got it, to be read again
    background: int | None = None  # the concept that holds all the rest, for a model that can see it
    answers: dict[bytes, Tensor] = field(default_factory=dict)  # a wrapped classifier's, by the patches taken out

    @property
    def box(self) -> Box:
        """Where the crop lies in the photo, once that is turned by `angle`."""
        return within(self.region, self.frame.box)

    @property
    def middle(self) -> tuple[float, float]:
        """Of the crop, in the photo as it is."""
        return self._turned(*centre(self.box), self.angle)

    def area(self, concept: int) -> float:
        """The share of the photo that the concept's patches cover."""
        rows, columns = self.assignment.shape
        if self.angle:  # from points spread over each patch
            left, top, right, bottom = self.box
            x, y = _middles(left, right, 4 * columns)[None], _middles(top, bottom, 4 * rows)[:, None]
            x, y = self._turned(x, y, self.angle)
            in_photo = (x >= 0) & (x < self.photo.width) & (y >= 0) & (y < self.photo.height)
            owned = (self.assignment == concept).repeat(4, axis=0).repeat(4, axis=1)
            return float((owned & in_photo).mean() * area(self.box) / (self.photo.width * self.photo.height))
        widths = np.diff(np.linspace(self.box.left, self.box.right, columns + 1).clip(0, self.photo.width))
        heights = np.diff(np.linspace(self.box.top, self.box.bottom, rows + 1).clip(0, self.photo.height))
        return float(heights @ (self.assignment == concept) @ widths / (self.photo.width * self.photo.height))

    def mask(self) -> np.ndarray:
        """(height, width) of the photo: the concept whose expert read each pixel, or -1."""
        return self.at_pixels(self.assignment, outside=BACKGROUND)

    def at_pixels(self, values: np.ndarray, outside: int) -> np.ndarray:
        """From a value for each patch (rows, columns), to one for each pixel of the photo."""
        patches = self._patch_numbers()
        return np.where(patches < 0, outside, values.ravel()[patches])

    def assignment_from(self, mask: np.ndarray) -> np.ndarray:
        """Each patch goes to what most of its pixels have in an edited `mask`. Paint outside the crop is not read."""
        mask, concepts, shape = np.asarray(mask), len(self.present), self.photo.size[::-1]
        if mask.shape != shape:
            raise PartwiseError(f"The mask has the shape {mask.shape}, and needs that of Explanation.mask, {shape}.")
        if mask.dtype.kind not in "iuf" or not np.isin(mask, range(BACKGROUND, concepts)).all():
            raise PartwiseError(f"A mask holds whole numbers: a concept's index from 0 to {concepts - 1}, or -1.")
        patches, choices = self._patch_numbers(), concepts + 1
        ballots = (patches * choices + mask.astype(int) - BACKGROUND)[patches >= 0]
        votes = np.bincount(ballots, minlength=self.assignment.size * choices).reshape(*self.assignment.shape, choices)
        return np.where(votes.any(axis=-1), votes.argmax(axis=-1) + BACKGROUND, self.assignment)

    def _turned(self, x: Offset, y: Offset, clockwise: float) -> tuple[Offset, Offset]:
        if not clockwise:
            return x, y
        middle_x, middle_y = centre(self.region)
        right, down = turned_back(x - middle_x, y - middle_y, clockwise)
        return middle_x + right, middle_y + down

    def _patch_numbers(self) -> np.ndarray:
        """(height, width): the patch under each pixel's centre, counted along the rows, or -1 outside the crop."""
        (rows, columns), (left, top, right, bottom) = self.assignment.shape, self.box
        x, y = np.arange(self.photo.width)[None] + 0.5, np.arange(self.photo.height)[:, None] + 0.5
        x, y = self._turned(x, y, -self.angle)
        column, row = np.floor((x - left) / (right - left) * columns), np.floor((y - top) / (bottom - top) * rows)
        inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        return np.where(inside, row * columns + column, -1).astype(int)


def _middles(start: float, end: float, count: int) -> np.ndarray:
    return start + (np.arange(count) + 0.5) * (end - start) / count


def within(outer: Box, shares: tuple[float, float, float, float]) -> Box:
    width, height = outer.right - outer.left, outer.bottom - outer.top
    left, top, right, bottom = shares
    return Box(
        outer.left + left * width,
        outer.top + top * height,
        outer.left + right * width,
        outer.top + bottom * height,
    )
