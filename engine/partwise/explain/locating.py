"""The partition pass on a region of a photo, and the search for a subject that is small in it."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor

from partwise.checkpoint.network import Network
from partwise.explain.zoom import ROOMY, SMALL, closer_look, cut_region, square_at
from partwise.images import Box, Enlarge
from partwise.model.partitioner import Locations
from partwise.model.pixels import prepare, square
from partwise.runtime import hardware

FINER = 2  # the search's resolution, in the partition's
SPOTS = 2
SPOT_SIDE = 0.25  # of the photo's longer side
CLEARLY_NEARER = 0.75  # a spot's novelty, in the whole photo's; a piece of an unfamiliar subject seldom gets there


class Located(NamedTuple):
    """One region of a photo, after the partition pass."""

    region: Box
    subject: Image.Image  # that region, prepared
    locations: Locations
    novelty: float  # its distance from the training images


def locate(network: Network, cut: Image.Image, region: Box) -> Located:
    subject = prepare(cut, network.recipe.preparation)
    pixels, aspect = square(subject, network.recipe.partition.size)
    with hardware.device_lock():
        locations = network.partitioner(pixels[None], aspect[None])
    return Located(region, subject, locations, float(network.familiarity(locations.summary)))


def zoom_in(network: Network, whole: Located, image: Image.Image, enlarge: Enlarge | None) -> Located:
    """The look that is most like the training images. For an ordinary photo that is `whole`, at no further cost."""
    if max(image.size) < ROOMY * network.recipe.partition.size:
        return whole

    def look(region: Box) -> Located:
        return locate(network, cut_region(image, region, enlarge), region)

    def closer(seen: Located, largest: float) -> Located:
        region = closer_look(seen.locations.occurrence[0], seen.region, image.size, largest)
        return min(seen, look(region), key=lambda each: each.novelty) if region else seen

    best, spots = closer(whole, SMALL), _spots(network, whole)
    while best.novelty > network.familiarity.threshold and (spot := next(spots, None)):
        found = closer(look(spot), largest=1)
        if found.novelty < min(best.novelty, CLEARLY_NEARER * whole.novelty):
            best = found
    return best


def _spots(network: Network, whole: Located) -> Iterator[Box]:
    """Where a finer pass finds foreground that is also like the training images, as a flower is not."""
    partitioner = network.partitioner
    with hardware.device_lock():
        tokens = partitioner.tokens(square(whole.subject, FINER * partitioner.settings.size)[0][None])[0][0]
        assert partitioner.partition.probe is not None
        foreground = partitioner.partition.probe(tokens).cpu()[..., 0]  # log-odds, which do not saturate
    promise = _standardised(foreground) + _standardised(network.familiarity.likeness(tokens.cpu()))
    side, (width, height) = len(promise), whole.region[2:]
    rows, columns = torch.meshgrid(*[(torch.arange(side) + 0.5) / side] * 2, indexing="ij")
    for _ in range(SPOTS):
        x, y = (float(places.flatten()[promise.argmax()]) for places in (columns, rows))
        yield square_at(x * width, y * height, SPOT_SIDE * max(width, height), (width, height))
        promise = promise.masked_fill(torch.maximum((columns - x).abs(), (rows - y).abs()) < SPOT_SIDE / 2, -torch.inf)


def _standardised(values: Tensor) -> Tensor:
    return (values - values.mean()) / values.std().clamp(min=1e-6)
