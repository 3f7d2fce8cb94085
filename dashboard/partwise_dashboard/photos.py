"""Photos as the dashboard keeps them: small, and with what a model has read in them, so that it reads once."""

import dataclasses
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from PIL import Image

from partwise import Explanation, Model
from partwise.explain.evidence import Evidence
from partwise.explain.model import NoFaceError
from partwise.images import Box, encode, load_photo
from partwise.images import Photo as Source
from partwise_dashboard.models import in_turn

_PACKED = Image.new("RGB", (1, 1))  # stands in for an image that is held as a file's bytes


@dataclass(frozen=True)
class Reading:
    """Evidence, with its pictures packed away."""

    evidence: Evidence
    seen: bytes

    @staticmethod
    def of(evidence: Evidence) -> "Reading":
        seen = encode(evidence.seen, "PNG" if evidence.face else "JPEG")
        return Reading(dataclasses.replace(evidence, photo=_PACKED, seen=_PACKED), seen)


@dataclass(frozen=True, eq=False)
class Photo:
    key: str  # a sample's name, or for an upload a token that nobody can guess
    name: str
    jpeg: bytes
    subjects: tuple[Box | None, ...]  # each face, or None for the whole photo
    credit: str = ""
    links: Mapping[str, str] = field(default_factory=dict)  # that go with the credit, by their text
    readings: dict[tuple[str, int], Reading] = field(default_factory=dict)  # by the model's weights, and the subject

    def image(self) -> Image.Image:
        return Image.open(io.BytesIO(self.jpeg))  # decoded only if its pixels are asked for

    @property
    def faces(self) -> list[Box]:
        return [face for face in self.subjects if face]

    @property
    def size_in_bytes(self) -> int:
        return len(self.jpeg) + sum(len(reading.seen) for reading in list(self.readings.values()))

    def is_read(self, model: Model, subject: int) -> bool:
        return (model.fingerprint, subject) in self.readings

    def reading(self, model: Model, subject: int) -> Reading:
        """Each face waits for a turn of its own, and only once it is asked for."""
        if not self.is_read(model, subject):
            reading = in_turn(lambda: Reading.of(model.look(self.image(), self.subjects[subject])))
            self.readings[model.fingerprint, subject] = reading
        return self.readings[model.fingerprint, subject]

    def unpacked(self, reading: Reading) -> Evidence:
        return dataclasses.replace(reading.evidence, photo=self.image(), seen=Image.open(io.BytesIO(reading.seen)))

    def explain(self, model: Model, subject: int = 0, hidden: Iterable[int] = ()) -> Explanation:
        return Explanation(model, self.unpacked(self.reading(model, subject)), hidden)


def read(model: Model, key: str, name: str, source: Source, credit: str = "", links: Mapping[str, str] = {}) -> Photo:
    """Finds the subjects, and reads the first. A photo with no face has none."""

    def work() -> Photo:
        image = load_photo(source)
        try:
            subjects = tuple(model.subjects(image))
        except NoFaceError:
            return Photo(key, name, encode(image), (), credit, links)
        first = Reading.of(model.look(image, subjects[0]))
        return Photo(key, name, encode(image), subjects, credit, links, {(model.fingerprint, 0): first})

    return in_turn(work)
