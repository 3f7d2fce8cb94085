"""Photos as the dashboard keeps them: small, and with what a model has read in them, so that it reads once."""

import dataclasses
import io
import secrets
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import streamlit as st
from PIL import Image

from partwise import Explanation, Model
from partwise.errors import PartwiseError
from partwise.explain.evidence import Evidence
from partwise.explain.model import NoFaceError, enlarger
from partwise.explain.spot import Erasure, Spot, SpotQuestion
from partwise.explain.zoom import LARGEST, box_in_pixels
from partwise.faces.geometry import is_centred_in
from partwise.images import Box, encode, load_photo
from partwise.images import Photo as Source
from partwise_dashboard.server.turns import in_turn
from partwise_dashboard.session.address import Shares, Strokes

KEPT_AS_IT_IS = 4_000_000  # bytes; a larger file is kept as a JPEG
TINY = 128  # pixels; JPEG would blur so small a picture
SEEN = 720  # pixels of a crop that are kept

_PACKED = Image.new("RGB", (1, 1))  # stands in for an image that is held as a file's bytes
_searches = ThreadPoolExecutor(2)  # a crowd's faces take seconds to find, which must not hold up everyone else


def erasing(patches: np.ndarray) -> Strokes:
    return tuple((int(patch), -1) for patch in np.flatnonzero(patches))


@dataclass(frozen=True)
class Reading:
    """Evidence, with its pictures packed away."""

    evidence: Evidence
    seen: bytes
    spots: dict[SpotQuestion, Erasure | None] = field(default_factory=dict)

    @staticmethod
    def of(evidence: Evidence) -> "Reading":
        seen = evidence.seen.copy()
        seen.thumbnail((SEEN, SEEN))
        return Reading(dataclasses.replace(evidence, photo=_PACKED, seen=_PACKED), _file_of(seen))

    def unpacked(self, photo: Image.Image = _PACKED) -> Evidence:
        return dataclasses.replace(self.evidence, photo=photo, seen=Image.open(io.BytesIO(self.seen)))

    def knows_spot(self, explanation: Explanation, rival: int) -> bool:
        return explanation.spot_question(rival) in self.spots

    def erases_spot(self, paint: Strokes) -> bool:
        return any(spot and erasing(spot.patches) == paint for spot in list(self.spots.values()))

    def spot(self, explanation: Explanation, rival: int) -> Spot | None:
        """Of an explanation of this reading. It is looked for once."""
        find = partial(explanation.spot_against, rival, self.spots)
        return find() if self.knows_spot(explanation, rival) else in_turn(find)


@dataclass(eq=False)
class Photo:
    key: str  # a sample's name, or for an upload a token that nobody can guess
    name: str
    small: bytes  # as it was loaded, for showing
    subjects: tuple[Box | None, ...]  # each face, or None for the whole photo
    credit: str = ""
    links: Mapping[str, str] = field(default_factory=dict)  # that go with the credit, by their text
    full: bytes = b""  # for a closer look, unless it had to make room
    notes: tuple[str, ...] = ()  # on faces that were too small to be looked for
    readings: dict[tuple[str, int], Reading] = field(default_factory=dict)  # by the model's weights, and the subject
    token: str = field(default_factory=secrets.token_hex)  # names this very picture in the caches that visitors share

    def image(self) -> Image.Image:
        return Image.open(io.BytesIO(self.small))  # decoded only if its pixels are asked for

    def enlarged(self, longest: int) -> Image.Image:
        return load_photo(self.source, longest)

    @property
    def source(self) -> bytes:
        return self.full or self.small

    @property
    def faces(self) -> list[Shares]:
        """Those that the model found."""
        width, height = self.image().size
        found = filter(None, self.subjects)
        return [(left / width, top / height, right / width, bottom / height) for left, top, right, bottom in found]

    def face_in(self, box: Shares) -> int | None:
        """The largest found face whose centre lies in the box, which is the one that the model would read."""
        return next((number for number, face in enumerate(self.faces) if is_centred_in(face, box)), None)

    @property
    def size_in_bytes(self) -> int:
        crops = sum(len(each.seen) + each.evidence.pixels.nbytes for each in list(self.readings.values()))
        return len(self.small) + len(self.full) + crops

    def is_read(self, model: Model, subject: int) -> bool:
        return (model.fingerprint, subject) in self.readings

    def reading(self, model: Model, subject: int, box: Shares | None = None, paint: Strokes = ()) -> Reading:
        """Each face waits for a turn of its own, and only once it is asked for."""
        if box or paint:
            return _corrected((model.fingerprint, self.token, subject), box, paint, model, self, subject)
        if not self.is_read(model, subject):
            face, source = self.subjects[subject], self.source
            self.readings[model.fingerprint, subject] = in_turn(
                lambda: Reading.of(model.look(load_photo(source), face, enlarger(source), self.notes))
            )
        return self.readings[model.fingerprint, subject]


def read(model: Model, key: str, name: str, source: Source, credit: str = "", links: Mapping[str, str] = {}) -> Photo:
    """Finds the subjects, and reads the first. A photo with no face has none."""
    image, full = in_turn(lambda: (load_photo(source), _full_copy(source)))
    photo = Photo(key, name, _file_of(image), (), credit, links, full)
    find = partial(model.find, image, enlarger(source))
    try:
        subjects, photo.notes = _searches.submit(find).result() if model.reads_faces else find()
    except NoFaceError as error:
        photo.notes = (error.note,)
        return photo
    photo.subjects = tuple(subjects)
    first = in_turn(lambda: model.look(image, photo.subjects[0], enlarger(source), photo.notes))
    photo.readings[model.fingerprint, 0] = Reading.of(first)
    return photo


def for_model(photo: Photo, model: Model, read_by: Model) -> Photo:
    """The same photo for another model. One that looks for other subjects has to find them first."""
    if model.reads_faces == read_by.reads_faces:
        return photo
    return _read_again((model.fingerprint, photo.token), model, photo)


@st.cache_resource(show_spinner=False, max_entries=20, ttl=600)
def _read_again(identity: tuple[str, str], _model: Model, _photo: Photo) -> Photo:
    return read(_model, _photo.key, _photo.name, _photo.source, _photo.credit, _photo.links)


@st.cache_resource(show_spinner=False, max_entries=200, ttl=600)
def _corrected(
    identity: tuple[object, ...], box: Shares | None, paint: Strokes, _model: Model, _photo: Photo, _subject: int
) -> Reading:
    source = _photo.source
    if box and not paint:
        image = in_turn(lambda: load_photo(source))
        return in_turn(lambda: Reading.of(_model.look_in(image, box_in_pixels(box, image), enlarger(source))))
    before = _photo.reading(_model, _subject, box)
    assignment = before.evidence.assignment.copy()
    if paint[-1][0] >= assignment.size:
        raise PartwiseError("It was painted on another crop.")
    assignment.flat[[patch for patch, _ in paint]] = [concept for _, concept in paint]
    return in_turn(lambda: Reading.of(_model.repaint(before.unpacked(), assignment)))


def _file_of(image: Image.Image) -> bytes:
    return encode(image, "PNG" if max(image.size) <= TINY else "JPEG")


def _full_copy(source: Source) -> bytes:
    contents = source.read_bytes() if isinstance(source, Path) else source
    if not isinstance(contents, bytes):
        return b""
    return contents if len(contents) <= KEPT_AS_IT_IS else encode(load_photo(contents, LARGEST))
