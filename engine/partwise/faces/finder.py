"""Where the faces are. A lenient search proposes them, and a second look at each decides. Tuned on PublicTest.

An ordinary photo ends there. The slower searches run only when the first finds nothing, or hints at small faces.
"""

import itertools
import math
from typing import NamedTuple

from PIL import Image, ImageOps, ImageStat

from partwise.faces.crops import is_fer_image, is_tight_crop
from partwise.faces.detector import Detector, Face
from partwise.faces.geometry import area, scaled, shared, side_of
from partwise.images import Box, Enlarge

DETAIL_SIDE = 4096  # the most that is ever asked of a photo

_SEARCH_SIDE, _CLOSE_UP_SIDE, _FINE_SIDE, _TURNED_SIDE = 1024, 320, 2048, 480
_SMALLEST_FACE, _SMALL_FACE = 24, 40  # in pixels of a search
_TILE_OVERLAP = 2 * _SMALL_FACE + 16
_WORTH_TURNING, _ACCEPTED, _CERTAIN, _CERTAIN_IF_TURNED = 0.3, 0.7, 0.85, 0.89  # detector scores
_MAX_MISSES, _MAX_LOOKS, _MAX_TURNED, _MAX_TINY = 8, 40, 4, 4
_LOOKS_AT_CERTAIN = 10
_TINY_LOOK_SIDE = 96
_DARK = 64  # a median shade


class Search(NamedTuple):
    faces: list[Box]  # square frames, largest first
    too_small: bool = False  # whether there seem to be further faces, below the smallest size

    @property
    def note(self) -> str | None:
        """What a reader should know of the faces that are not listed."""
        if self.too_small:
            return "Some faces were too small to be looked for: try a closer crop, or a sharper photo."
        limit = f"{_SMALLEST_FACE} pixels, or {_SMALLEST_FACE / _FINE_SIDE:.0%} of the photo's length"
        return None if self.faces else f"A face under {limit}, is too small to be looked for."


def find_faces(image: Image.Image) -> list[Box]:
    """Square frames around the faces, largest first. A tight face crop gives the whole image."""
    return search(image).faces


def search(image: Image.Image, enlarge: Enlarge | None = None) -> Search:
    """The frames are in pixels of `image`, which may be a small copy of the photo that `enlarge` gives."""
    whole = Search([Box(0.0, 0.0, float(image.width), float(image.height))])
    if is_fer_image(image):
        return whole
    detector, grey = Detector(), image.convert("L")
    proposals, tiny = _propose(detector, grey)
    faces = _confirm(detector, grey, proposals)
    if is_tight_crop(image, _frames(faces)):
        return whole

    too_small = _has_tiny_face(detector, grey, tiny, faces)
    is_small = [side_of(face.frame) < _SMALL_FACE * max(grey.size) / _SEARCH_SIDE for face in faces]
    if too_small or any(is_small) or not faces:
        detail = enlarge(DETAIL_SIDE).convert("L") if enlarge and max(grey.size) >= _SEARCH_SIDE else grey
        if max(detail.size) > _SEARCH_SIDE:
            small, too_small = _search_finely(detector, detail, grey.width / detail.width)
            faces = _distinct(faces + small)
    if not faces and ImageStat.Stat(grey).median[0] < _DARK:  # as against a window
        lifted = ImageOps.equalize(grey)
        faces = _confirm(detector, grey, _propose(detector, lifted)[0])
    faces = faces or _search_turned(detector, grey, proposals)
    return whole if is_tight_crop(image, _frames(faces)) else Search(_frames(faces), too_small)


def _propose(detector: Detector, grey: Image.Image) -> tuple[list[Face], list[Face]]:
    """Possible faces; and apart from them, those that are too small to be sure of."""
    longest = min(_SEARCH_SIDE, max(*grey.size, _CLOSE_UP_SIDE))
    proposals, tiny = _scan(detector, grey, longest)
    close_ups = _scan(detector, grey, _CLOSE_UP_SIDE)[0] if longest > _CLOSE_UP_SIDE else []
    return _distinct(close_ups + proposals), tiny


def _scan(detector: Detector, grey: Image.Image, longest: int) -> tuple[list[Face], list[Face]]:
    """Tile by tile, which bounds the detector's memory. The second list holds the tiny faces."""
    view = _resized(grey, longest)
    scale = grey.width / view.width if grey.width >= grey.height else grey.height / view.height
    faces = []
    for (left, right), (top, bottom) in itertools.product(_spans(view.width), _spans(view.height)):
        faces += detector.detect(view.crop((left, top, right, bottom)), scaled(Box(left, top, right, bottom), scale))
    smallest = _SMALLEST_FACE * scale
    return [f for f in faces if side_of(f.frame) >= smallest], [f for f in faces if side_of(f.frame) < smallest]


def _spans(length: int) -> list[tuple[int, int]]:
    count = math.ceil(length / _SEARCH_SIDE)
    span = math.ceil((length + (count - 1) * _TILE_OVERLAP) / count)
    return [(start, min(start + span, length)) for start in range(0, length, max(span - _TILE_OVERLAP, 1))[:count]]


def _resized(grey: Image.Image, longest: int) -> Image.Image:
    scale = longest / max(grey.size)
    size = max(1, round(grey.width * scale)), max(1, round(grey.height * scale))
    return grey.resize(size, Image.Resampling.BILINEAR)


def _confirm(detector: Detector, grey: Image.Image, proposals: list[Face]) -> list[Face]:
    """Look again at the best proposals, until too many have come to nothing. The rest stand on their own score."""
    faces, looks, misses = [], 0, 0
    for rank, face in enumerate(proposals):
        is_certain = face.score >= _CERTAIN
        if misses < _MAX_MISSES and looks < _MAX_LOOKS and (rank < _LOOKS_AT_CERTAIN or not is_certain):
            second = detector.look(grey, face.frame)
            face = face if is_certain and second.score < _ACCEPTED else second
            looks, misses = looks + 1, misses + (face.score < _ACCEPTED)
        faces.append(face)
    return _distinct([face for face in faces if face.score >= _ACCEPTED])


def _has_tiny_face(detector: Detector, grey: Image.Image, tiny: list[Face], faces: list[Face]) -> bool:
    """The search is never sure of a tiny face, but a glance at it, enlarged, is."""
    doubtful = [face for face in _distinct(tiny) if _is_apart(face, faces)][:_MAX_TINY]
    return any(detector.look(grey, face.frame, side=_TINY_LOOK_SIDE).score >= _ACCEPTED for face in doubtful)


def _search_finely(detector: Detector, detail: Image.Image, scale: float) -> tuple[list[Face], bool]:
    """Only for faces that the first search could have missed. `scale` takes them to that search's pixels."""
    proposals, tiny = _scan(detector, detail, min(_FINE_SIDE, max(detail.size)))
    small = [face for face in proposals if side_of(face.frame) < 2 * _SMALL_FACE * max(detail.size) / _SEARCH_SIDE]
    faces = _confirm(detector, detail, _distinct(small))
    return [f._replace(frame=scaled(f.frame, scale)) for f in faces], _has_tiny_face(detector, detail, tiny, faces)


def _search_turned(detector: Detector, grey: Image.Image, proposals: list[Face]) -> list[Face]:
    """Faces on their side or upside down, as in a photo that has lost its orientation."""
    view, region = _resized(grey, _TURNED_SIDE), Box(0, 0, *grey.size)
    turned = [
        face for angle in (90, 180, 270) for face in detector.detect(view.rotate(angle, expand=True), region, angle)
    ]
    smallest = _SMALLEST_FACE * max(grey.size) / _SEARCH_SIDE
    likely = [face for face in proposals + turned if face.score >= _WORTH_TURNING and side_of(face.frame) >= smallest]
    faces: list[Face] = []
    for rank, proposal in enumerate(_distinct(likely)[:_MAX_LOOKS]):
        if rank - len(faces) >= _MAX_TURNED:
            break
        angle, face = detector.level(grey, proposal.frame)
        if angle and face.score >= _CERTAIN_IF_TURNED:
            faces.append(face)
    return _distinct(faces)


def _frames(faces: list[Face]) -> list[Box]:
    return sorted((face.frame for face in faces), key=area, reverse=True)


def _distinct(faces: list[Face]) -> list[Face]:
    """Best first, without those that lie mostly on a better one."""
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: face.score, reverse=True):
        if _is_apart(face, kept):
            kept.append(face)
    return kept


def _is_apart(face: Face, others: list[Face]) -> bool:
    return all(shared(face.frame, other.frame) < 0.6 * area(face.frame) for other in others)
