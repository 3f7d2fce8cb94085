"""The partition, drawn on the photo. Corners are rounded; no patch changes its part."""

import math
from collections.abc import Container, Iterable

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from partwise.explain.evidence import Evidence
from partwise.explain.palette import concept_colour
from partwise.images import Box

TINT = 0.03  # faint, since a part's own colours are what its expert judged
OUTLINE = 1 / 140  # of the picture's longer side
UNSEEN = 0.5  # how much of its brightness the background keeps
ROUNDING = 0.25  # of a patch; little enough that a lone patch keeps its middle


def painted(
    evidence: Evidence,
    photo: Image.Image,
    window: Box,
    hidden: Iterable[int] = (),
    striped: Container[int] = (),
    tint: float = TINT,
    ground: Image.Image | None = None,
) -> Image.Image:
    """`photo` shows `window` of the evidence's photo, at any size.

    Concepts are outlined. The rest is dimmed, or taken from `ground`.
    """
    scale = photo.width / (window.right - window.left)
    left, top, right, bottom = (
        round((edge - origin) * scale) for edge, origin in zip(evidence.box, window[:2] * 2, strict=True)
    )
    regions = Image.new("L", photo.size)
    size, corner = (max(right - left, 1), max(bottom - top, 1)), (left, top)
    crop = smooth_regions(evidence.assignment, size, evidence.background or -1)
    if evidence.angle:
        crop, (x, y) = crop.rotate(-evidence.angle, expand=True), evidence.middle
        corner = round((x - window.left) * scale - crop.width / 2), round((y - window.top) * scale - crop.height / 2)
    regions.paste(crop, corner)
    outline = OUTLINE * min(max(photo.size), 2 * max(right - left, bottom - top))
    picture = ground.copy() if ground else dimmed(photo)
    for concept in set(evidence.assignment.ravel().tolist()) - {-1, *hidden}:
        inside = regions.point([255 * (value == concept + 1) for value in range(256)])
        colour = Image.new("RGB", photo.size, concept_colour(concept))
        rim = inside.filter(ImageFilter.BoxBlur(max(outline, 1))).point(lambda value: min(6 * (255 - value), 255))
        if concept == evidence.background:  # a frame, since a second line round the subject would blur its parts' own
            rim = Image.new("L", photo.size)
            ImageDraw.Draw(rim).rectangle((left, top, right, bottom), outline=255, width=math.ceil(outline))
        if concept in striped:
            rim = ImageChops.lighter(rim, _stripes(photo.size, max(outline, 2)))
        part = Image.composite(colour, Image.blend(photo, colour, tint), rim)
        picture.paste(part, mask=inside.filter(ImageFilter.BoxBlur(0.5)))
    return picture


def dimmed(photo: Image.Image) -> Image.Image:
    return Image.blend(photo, photo.convert("L").convert("RGB"), 0.6).point(lambda value: round(value * UNSEEN))


def _stripes(size: tuple[int, int], width: float) -> Image.Image:
    """A mask of thin diagonal lines, between which the photo can still be seen."""
    diagonals = np.add.outer(np.arange(size[1]), np.arange(size[0])) % round(5 * width)
    return Image.fromarray(np.where(diagonals < 0.8 * width, 215, 0).astype(np.uint8))


def smooth_regions(assignment: np.ndarray, size: tuple[int, int], outside: int = -1) -> Image.Image:
    """Each pixel's concept plus one, or 0 for the background."""
    fine = 8
    padded = np.pad(assignment, 1, constant_values=outside).repeat(fine, axis=0).repeat(fine, axis=1)
    inner = (fine, fine, padded.shape[1] - fine, padded.shape[0] - fine)
    votes = [
        Image.fromarray((padded == concept).astype(np.uint8) * 255)
        .filter(ImageFilter.GaussianBlur(fine * ROUNDING))
        .resize(size, Image.Resampling.BILINEAR, box=inner)
        for concept in range(-1, int(padded.max()) + 1)
    ]
    return Image.fromarray(np.stack([np.asarray(vote) for vote in votes], axis=-1).argmax(axis=-1).astype(np.uint8))
