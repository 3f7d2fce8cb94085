"""Where to look in a photo: in a box that the user gave, or around a subject that is small."""

import math
from collections.abc import Callable, Sequence

import torch
from PIL import Image
from torch import Tensor

from partwise.images import Box, PhotoError
from partwise.model.objects import find_objects

Enlarge = Callable[[int], Image.Image]  # the same photo, with up to that many pixels on its longer side

SMALL = 0.35  # a subject whose width and height are both under this share of the photo's
ROOMY = 3  # times the partition's size: a smaller photo has no detail to zoom into
MARGIN = 1.7  # the closer look's side, in the subject's
FEWEST_TOKENS = 2.5  # across a subject, since a map that shows less may have missed most of it
SHARP = 640  # pixels across a region, which is about what the data sets' photos have
LARGEST = 4096
SMALLEST_BOX = 4  # pixels of the loaded photo


def box_in_pixels(shares: Sequence[float], image: Image.Image) -> Box:
    try:
        left, top, right, bottom = map(float, () if isinstance(shares, str) else shares)
    except (TypeError, ValueError):
        raise PhotoError("A box is four numbers: left, top, right and bottom.") from None
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise PhotoError(
            "A box is left, top, right and bottom, as shares of the photo from 0 to 1, "
            "with left before right and top before bottom."
        )
    box = Box(left * image.width, top * image.height, right * image.width, bottom * image.height)
    if min(box.right - box.left, box.bottom - box.top) < SMALLEST_BOX:
        raise PhotoError("The box is too small to show anything.")
    return box


def cut_region(image: Image.Image, region: Box, enlarge: Enlarge | None) -> Image.Image:
    """From a larger copy of the photo, if `image` has too few pixels there."""
    width, height = region.right - region.left, region.bottom - region.top
    if region == (0, 0, *image.size):
        return image
    source = image
    if enlarge and max(width, height) < SHARP:
        source = enlarge(min(math.ceil(max(image.size) * SHARP / max(width, height)), LARGEST))
    across, down = source.width / image.width, source.height / image.height
    right, bottom = min(region.right * across, source.width), min(region.bottom * down, source.height)
    size = (math.ceil(width * across), math.ceil(height * down))
    return source.resize(size, Image.Resampling.BICUBIC, (region.left * across, region.top * down, right, bottom))


def closer_look(occurrence: Tensor, image: Image.Image, partition_size: int) -> Box | None:
    """A region around the subject, if that is small. With no foreground, around what is most nearly so."""
    if max(image.size) < ROOMY * partition_size:
        return None
    subject, background = find_objects(occurrence).main, occurrence[-1]
    places = (subject if subject.any() else background == background.min()).nonzero().flip(1)  # (tokens, x and y)
    start, end, tokens = places.amin(dim=0), places.amax(dim=0) + 1, len(background)
    if ((end - start) / tokens).max() >= SMALL:
        return None
    size = torch.tensor(image.size)
    longer = max(((end - start) * size).max(), FEWEST_TOKENS * size.min()) / tokens
    sides = size.clamp(max=round(MARGIN * float(longer)))
    corner = ((start + end) * size / tokens - sides).div(2).round().clamp(min=0).minimum(size - sides)
    return Box(*corner.tolist(), *(corner + sides).tolist())
