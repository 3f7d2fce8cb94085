"""Pictures of what the model looked at."""

from collections.abc import Container

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from partwise.explain.evidence import Evidence
from partwise.explain.explanation import Explanation
from partwise.explain.overlay import painted, smooth_regions
from partwise.explain.zoom import cut_region
from partwise.images import Box, Enlarge

MAX_ZOOM = 2.2  # of a small part in its cut-out
GROUND = (233, 234, 240)
SPOT_CONTEXT = 1.9  # the side of a spot's picture, in the spot's
SPOT_PIXELS = 64  # the fewest of the crop's that it shows; a piece of a small face could not be recognised
FACE_CONTEXT = 0.45  # shown around a face, in its own sides
SUBJECT_CONTEXT = 1.1  # the side of a subject's picture, in the crop's
STRONG_TINT = 0.45  # at a thumbnail's size, outlines alone are too thin to tell the parts apart


def overlay(
    explanation: Explanation, longest: int = 640, enlarge: Enlarge | None = None, striped: Container[int] = ()
) -> Image.Image:
    """The photo, or the surroundings of a face or a small subject, with each concept outlined and the rest dimmed."""
    evidence = explanation.evidence
    return painted(evidence, unpainted(evidence, longest, enlarge), window(evidence), explanation.hidden, striped)


def spot(evidence: Evidence, marked: np.ndarray, side: int = 560) -> Image.Image:
    """The crop around some patches (rows, columns), enlarged. They are ringed in white, and the rest is dimmed."""
    rows, columns = marked.shape
    places = np.argwhere(marked)[:, ::-1]
    start, end = places.min(axis=0), places.max(axis=0) + 1
    least = max(rows, columns) * max(1 / MAX_ZOOM, SPOT_PIXELS / max(evidence.seen.size))
    reach = max(SPOT_CONTEXT * (end - start).max(), least)
    size = np.minimum(reach, (columns, rows))  # in patches
    corner = np.clip((start + end - size) / 2, 0, (columns, rows) - size)
    shares = np.concatenate([corner, corner + size]) / ((columns, rows) * 2)
    width, height = (side * size / size.max()).round().astype(int).tolist()

    def enlarged(image: Image.Image, resample: Image.Resampling) -> Image.Image:
        left, top, right, bottom = (shares.clip(0, 1) * (image.size * 2)).tolist()
        return image.resize((width, height), resample, (left, top, right, bottom))

    photo = enlarged(evidence.seen, Image.Resampling.BICUBIC).convert("RGB")
    inside = enlarged(smooth_regions(marked - 1, (32 * columns, 32 * rows)), Image.Resampling.NEAREST)
    inside = inside.point(lambda value: 255 * value).filter(ImageFilter.BoxBlur(1))
    ring = inside.filter(ImageFilter.BoxBlur(side / 140)).point(lambda value: min(6 * value, 255))
    picture = Image.composite(Image.new("RGB", photo.size, "white"), photo.point(lambda value: value * 3 // 5), ring)
    return Image.composite(photo, picture, inside)


def lit_parts(explanation: Explanation, side: int) -> list[Image.Image]:
    """The whole subject: as it is, with each part in turn outlined and the rest faded, and with all parts tinted."""
    evidence, concepts = explanation.evidence, set(range(len(explanation.concepts)))
    start, end = np.reshape(window(evidence), (2, 2))
    size = np.minimum(SUBJECT_CONTEXT * np.subtract(evidence.box[2:], evidence.box[:2]).max(), end - start)
    corner = np.clip(evidence.middle - size / 2, start, end - size)
    around = Box(*corner.tolist(), *(corner + size).tolist())
    photo = _enlarged(evidence, around, side, None)
    faded = photo.point(lambda value: round(150 + 0.41 * value))  # a dark part would be lost on a dimmed photo
    parts = [painted(evidence, photo, around, concepts - {k} | explanation.hidden, ground=faded) for k in concepts]
    return [photo, *parts, painted(evidence, photo, around, explanation.hidden, tint=STRONG_TINT, ground=faded)]


def cutout(evidence: Evidence, concept: int, side: int = 224) -> Image.Image:
    """Exactly the patches that one expert was given, in the middle of a square ground."""
    picture = Image.new("RGB", (side, side), GROUND)
    own = Image.fromarray(evidence.assignment == concept)
    if (bounds := own.getbbox()) is None:
        if evidence.present[concept]:  # a part that only some photos have, whose absence is evidence too
            font = ImageFont.load_default(side / 8)
            ImageDraw.Draw(picture).text((side / 2, side / 2), "nothing found", "#22232e", font, "mm")
        return picture
    patch = (evidence.seen.width / own.width, evidence.seen.height / own.height) * 2
    left, top, right, bottom = (edge * length for edge, length in zip(bounds, patch, strict=True))
    scale = 0.94 * side / max(right - left, bottom - top, max(evidence.seen.size) / MAX_ZOOM)
    size = (max(round((right - left) * scale), 1), max(round((bottom - top) * scale), 1))
    box = (left, top, min(right, evidence.seen.width), min(bottom, evidence.seen.height))
    part = evidence.seen.resize(size, Image.Resampling.BICUBIC, box)
    mask = own.crop(bounds).resize(size, Image.Resampling.NEAREST)
    picture.paste(part, ((side - size[0]) // 2, (side - size[1]) // 2), mask)
    return picture


def unpainted(evidence: Evidence, longest: int = 640, enlarge: Enlarge | None = None) -> Image.Image:
    """What `overlay` paints on."""
    return _enlarged(evidence, window(evidence), longest, enlarge)


def _enlarged(evidence: Evidence, region: Box, longest: int, enlarge: Enlarge | None) -> Image.Image:
    width, height = region.right - region.left, region.bottom - region.top
    scale = longest / max(width, height)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    return cut_region(evidence.photo, region, enlarge).resize(size, Image.Resampling.BICUBIC)


def window(evidence: Evidence) -> Box:
    """The part of the photo that `overlay` shows."""
    (width, height), face = evidence.photo.size, evidence.face
    if face is None:
        return evidence.region
    reach = FACE_CONTEXT * (face.right - face.left)
    return Box(
        max(face.left - reach, 0),
        max(face.top - reach, 0),
        min(face.right + reach, width),
        min(face.bottom + reach, height),
    )
