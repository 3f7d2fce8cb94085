"""Pictures of what the model looked at."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from partwise.charts.theme import ACCENT, concept_colour
from partwise.explain.evidence import Evidence
from partwise.explain.explanation import Explanation
from partwise.explain.painting import painted
from partwise.explain.zoom import cut_region
from partwise.images import Box, Enlarge

MAX_ZOOM = 2.2  # of a small part in its cut-out
GROUND = (233, 234, 240)
FACE_CONTEXT = 0.45  # shown around a face, in its own sides


def overlay(explanation: Explanation, longest: int = 640, enlarge: Enlarge | None = None) -> Image.Image:
    """The photo, or the surroundings of a face or a small subject, with each concept outlined and the rest dimmed."""
    return paint(explanation.evidence, longest, explanation.hidden, enlarge)


def paint(evidence: Evidence, longest: int, hidden: Iterable[int] = (), enlarge: Enlarge | None = None) -> Image.Image:
    return painted(evidence, unpainted(evidence, longest, enlarge), _window(evidence), hidden)


def cutout(explanation: Explanation, concept: int, side: int = 224) -> Image.Image:
    return patches(explanation.evidence, concept, side)


def patches(evidence: Evidence, concept: int, side: int) -> Image.Image:
    """Exactly the patches that one expert was given, in the middle of a square ground."""
    picture = Image.new("RGB", (side, side), GROUND)
    own = Image.fromarray(evidence.owner == concept)
    if (bounds := own.getbbox()) is None:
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
    """What `paint` paints on."""
    window = _window(evidence)
    width, height = window.right - window.left, window.bottom - window.top
    scale = longest / max(width, height)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    return cut_region(evidence.photo, window, enlarge).resize(size, Image.Resampling.BICUBIC)


def marked(photo: Image.Image, boxes: Sequence[Box], chosen: int = 0, longest: int = 480) -> Image.Image:
    """The photo with a numbered frame around each face."""
    picture = ImageOps.contain(photo, (longest, longest))
    draw, scale, font = (
        ImageDraw.Draw(picture),
        picture.width / photo.width,
        ImageFont.load_default(longest // 16),
    )
    for index, box in enumerate(boxes):
        left, top, right, bottom = (edge * scale for edge in box)
        draw.rectangle((left, top, right, bottom), outline=ACCENT if index == chosen else "white", width=longest // 120)
        corner = (max(left, 0) + 8, max(top, 0) + 4)
        draw.text(corner, str(index + 1), "white", font, stroke_width=2, stroke_fill="black")
    return picture


def usual_place(occurrence: Sequence[Sequence[float]], concept: int, side: int = 224) -> Image.Image:
    """A concept's mean occurrence map, at full colour where it is most often."""
    values = np.array(occurrence)
    strength = Image.fromarray((255 * values / max(values.max(), 1e-9)).astype(np.uint8))
    colour = ImageColor.getrgb(concept_colour(concept))
    return ImageOps.colorize(strength.resize((side, side), Image.Resampling.BICUBIC), GROUND, colour)


def _window(evidence: Evidence) -> Box:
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
