"""Boxes, and cutting them out of a photo. Angles are degrees by which the photo is turned anticlockwise."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from PIL import Image

from partwise.images import Box

Offset = TypeVar("Offset", float, np.ndarray)


def square(centre_x: float, centre_y: float, side: float) -> Box:
    return Box(centre_x - side / 2, centre_y - side / 2, centre_x + side / 2, centre_y + side / 2)


def centre(box: Box) -> tuple[float, float]:
    return (box.left + box.right) / 2, (box.top + box.bottom) / 2


def is_centred_in(inner: Sequence[float], outer: Sequence[float]) -> bool:
    return all(outer[axis] < (inner[axis] + inner[axis + 2]) / 2 < outer[axis + 2] for axis in (0, 1))


def area(box: Box) -> float:
    return max(0.0, box.right - box.left) * max(0.0, box.bottom - box.top)


def side_of(box: Box) -> float:
    return math.sqrt(area(box))


def scaled(box: Box, factor: float) -> Box:
    """The same place, in a photo that is `factor` times as large."""
    return Box(*(edge * factor for edge in box))


def shared(a: Box, b: Box) -> float:
    return area(Box(max(a.left, b.left), max(a.top, b.top), min(a.right, b.right), min(a.bottom, b.bottom)))


def overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    return shared(a, b) / (area(a) + area(b) - shared(a, b))


def turned_back(right: Offset, down: Offset, angle: float) -> tuple[Offset, Offset]:
    """An offset in the turned photo, as an offset in the photo itself."""
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return right * cosine - down * sine, right * sine + down * cosine


def cut(image: Image.Image, box: Box, side: int, angle: float = 0.0) -> Image.Image:
    """The box in grey, turned about its centre and resampled to a square. Past the photo's edge, the edge repeats."""
    if angle:
        work = max(side, 128)  # turning blurs, so a small crop is turned large
        width, height, (x, y) = box.right - box.left, box.bottom - box.top, centre(box)
        reach, large = 1.5 * max(width, height), round(1.5 * work)
        level = cut(image, square(x, y, reach), large).rotate(angle, Image.Resampling.BICUBIC)
        inner = Box(reach - width, reach - height, reach + width, reach + height)
        return level.resize((side, side), Image.Resampling.LANCZOS, scaled(inner, large / reach / 2))
    left, top = math.floor(box.left), math.floor(box.top)
    rows = np.arange(top, math.ceil(box.bottom)).clip(0, image.height - 1)
    columns = np.arange(left, math.ceil(box.right)).clip(0, image.width - 1)
    inside = image.crop((int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)).convert("L")
    patch = Image.fromarray(np.asarray(inside)[rows - rows[0]][:, columns - columns[0]])
    within = box.left - left, box.top - top, box.right - left, box.bottom - top
    return patch.resize((side, side), Image.Resampling.LANCZOS, within)
