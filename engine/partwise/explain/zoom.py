"""Where to look in a photo: in a box that the user gave, or around a subject that is small in it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor

from partwise.checkpoint.network import Network
from partwise.images import Box, Enlarge, PhotoError
from partwise.model.objects import find_objects
from partwise.model.partitioner import Locations
from partwise.runtime import hardware

SMALL = 0.35  # a subject whose width and height are both under this share of the photo's
ROOMY = 3  # times the partition's size: a smaller photo has no detail to zoom into
MARGIN = 1.7  # the closer look's side, in the subject's
FEWEST_TOKENS = 2.5  # across a subject, since a map that shows less may have missed most of it
SHARP = 640  # pixels across a region, which is about what the data sets' photos have
LARGEST = 4096
SMALLEST_BOX = 4  # pixels of the loaded photo
FINER = 2  # the search's resolution, in the partition's
PLACES = 2  # that the search tries
PLACE_SIDE = 0.25  # of the photo's longer side
CLEARLY_NEARER = 0.75  # a place's novelty, in the whole photo's; a piece of an unfamiliar subject seldom gets there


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


class Located(NamedTuple):
    """One region of a photo, after the partition pass."""

    region: Box
    cut: Image.Image  # that region
    locations: Locations
    novelty: float  # its distance from the training images


def locate(network: Network, cut: Image.Image, region: Box) -> Located:
    locations = network.partitioner(network.partitioner.tokens(network.prepare([cut])))
    return Located(region, cut, locations, float(network.familiarity(locations.summary)))


def zoom_in(network: Network, whole: Located, image: Image.Image, enlarge: Enlarge | None) -> Located:
    """The look that is most like the training images. For an ordinary photo that is `whole`, at no further cost."""
    if max(image.size) < ROOMY * network.recipe.partition.size:
        return whole

    def look(region: Box) -> Located:
        return locate(network, cut_region(image, region, enlarge), region)

    def closer(seen: Located, largest: float) -> Located:
        region = _closer_look(seen.locations.occurrence[0], seen.region, image.size, largest)
        return min(seen, look(region), key=lambda each: each.novelty) if region else seen

    best, places = closer(whole, SMALL), _places(network, whole)
    while best.novelty > network.familiarity.threshold and (place := next(places, None)):
        found = closer(look(place), largest=1)
        if found.novelty < min(best.novelty, CLEARLY_NEARER * whole.novelty):
            best = found
    return best


def _places(network: Network, whole: Located) -> Iterator[Box]:
    """Where a finer pass finds foreground that is also like the training images, as a flower is not."""
    partitioner = network.partitioner
    tokens = partitioner.tokens(network.prepare([whole.cut]), FINER).tokens[0]
    assert partitioner.partition.probe is not None
    with hardware.device_lock():
        log_odds = partitioner.partition.probe(tokens.to(hardware.device())).cpu()[..., 0]  # these do not saturate
    promise = _standardised(log_odds) + _standardised(network.familiarity.likeness(tokens))
    side, (width, height) = len(promise), whole.region[2:]
    rows, columns = torch.meshgrid(*[(torch.arange(side) + 0.5) / side] * 2, indexing="ij")
    for _ in range(PLACES):
        x, y = (float(axis.flatten()[promise.argmax()]) for axis in (columns, rows))
        yield _square_at(x * width, y * height, PLACE_SIDE * max(width, height), (width, height))
        promise = promise.masked_fill(torch.maximum((columns - x).abs(), (rows - y).abs()) < PLACE_SIDE / 2, -torch.inf)


def _standardised(values: Tensor) -> Tensor:
    return (values - values.mean()) / values.std().clamp(min=1e-6)


def _closer_look(occurrence: Tensor, region: Box, photo_size: tuple[float, float], largest: float) -> Box | None:
    """Around the subject of a region, if it spans under that share of it. With none, around what is most nearly so."""
    subject, background = find_objects(occurrence).main, occurrence[-1]
    places = (subject if subject.any() else background == background.min()).nonzero().flip(1)  # (tokens, x and y)
    start, end = places.amin(dim=0) / len(background), (places.amax(dim=0) + 1) / len(background)
    if (end - start).max() >= largest:
        return None
    corner = torch.tensor(region[:2])
    size = torch.tensor(region[2:]) - corner
    longer = max(((end - start) * size).max(), FEWEST_TOKENS * size.min() / len(background))
    x, y = (corner + (start + end) / 2 * size).tolist()
    return _square_at(x, y, MARGIN * float(longer), photo_size)


def _square_at(x: float, y: float, side: float, photo_size: tuple[float, float]) -> Box:
    """In whole pixels, and moved or cut to lie inside the photo."""
    width, height = (round(min(max(side, SMALLEST_BOX), length)) for length in photo_size)
    left = min(max(round(x - width / 2), 0), photo_size[0] - width)
    top = min(max(round(y - height / 2), 0), photo_size[1] - height)
    return Box(left, top, left + width, top + height)
