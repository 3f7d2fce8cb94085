"""A trained model, ready to explain photos."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from partwise.checkpoint.names import named_card
from partwise.checkpoint.weights import read_network
from partwise.explain.evidence import Evidence
from partwise.explain.explanation import Explanation, concept_indices
from partwise.explain.inference import gather, repaint
from partwise.explain.listing import Photos
from partwise.explain.many import Explanations
from partwise.explain.zoom import box_in_pixels
from partwise.faces.finder import search
from partwise.hierarchy.tree import Tree
from partwise.images import Box, Enlarge, Photo, PhotoError, load_photo, reusable
from partwise.runtime import hardware


class NoFaceError(PhotoError):
    """A model of faces was given a photo without one."""

    def __init__(self, note: str) -> None:
        super().__init__(note)
        self.note = note  # on faces that are too small

    def __str__(self) -> str:
        return f"No face was found in the photo. {self.note}"


class Found(NamedTuple):
    subjects: list[Box | None]  # each face, or None for the whole image
    notes: tuple[str, ...] = ()  # on faces that were too small


class Model:
    """What `partwise.load` returns. One copy can serve many threads."""

    def __init__(self, folder: Path, integers: bool | None = None) -> None:
        """`integers` overrules PARTWISE_PRECISION=int8."""
        self.folder = folder
        self.card = named_card(folder)
        self.tree = Tree(self.card.merges)
        self.network = read_network(folder, self.card)
        self.network.for_inference(hardware.explains_in_integers() if integers is None else integers)
        self.network.head.double()  # it is small, and then the sums that an explanation promises are exact

    @property
    def fingerprint(self) -> str:
        return self.card.weights_sha256

    @property
    def reads_faces(self) -> bool:
        return self.card.recipe.finder == "faces"

    @property
    def node_names(self) -> tuple[str, ...]:
        return self.card.labels + self.card.nodes

    def explain(
        self,
        photo: Photo,
        hide: Iterable[str] = (),
        box: Sequence[float] | None = None,
        mask: np.ndarray | None = None,
    ) -> Explanation:
        """Explain anything that `load_photo` takes; with a model of faces, the largest face in it.

        `box` says where to look: left, top, right and bottom, as shares of the upright photo.
        `mask` is an edited `Explanation.mask` of the same photo and box.
        """
        hidden, source = concept_indices(self.card, hide), reusable(photo)
        image = load_photo(source)
        if box is None:
            evidence = next(self._look_at_each(image, source))
        else:
            evidence = self.look_in(image, box_in_pixels(box, image), source)
        if mask is not None:
            evidence = self.repaint(evidence, evidence.owner_from(mask))
        return Explanation(self, evidence, hidden)

    def explain_all(self, photo: Photo, *, hide: Iterable[str] = ()) -> list[Explanation]:
        """One explanation per face, largest first. Other models give one for the whole photo."""
        hidden, source = concept_indices(self.card, hide), reusable(photo)
        image = load_photo(source)
        return [Explanation(self, evidence, hidden) for evidence in self._look_at_each(image, source)]

    def explain_many(
        self, photos: Photos, hide: Iterable[str] = (), box: Sequence[float] | None = None
    ) -> Explanations:
        """Explain a folder, a pattern, or any number of photos. One that fails is noted, and the rest go on."""
        hidden = [self.card.concepts[index] for index in concept_indices(self.card, hide)]
        return Explanations(self.card, partial(self.explain, hide=hidden, box=box), photos)

    def find(self, image: Image.Image, source: Photo | None = None) -> Found:
        """What there is to explain. `source` is the photo that `image` was loaded from, which may have more detail."""
        return self._find(image, _enlarger(source))

    def subjects(self, image: Image.Image, source: Photo | None = None) -> list[Box | None]:
        return self.find(image, source).subjects

    def look(
        self, image: Image.Image, face: Box | None = None, source: Photo | None = None, notes: Sequence[str] = ()
    ) -> Evidence:
        """`notes` are those that `find` gave."""
        return _noted(gather(self.network, image, face, enlarge=_enlarger(source)), notes)

    def look_in(self, image: Image.Image, box: Box, source: Photo | None = None) -> Evidence:
        """A model of faces reads the largest one centred in the box, or if it finds none there, the box itself."""
        if not self.reads_faces:
            return gather(self.network, image, region=box, enlarge=_enlarger(source))
        enlarge = _enlarger(source)
        inside = (face for face in search(image, enlarge).faces if _is_centred_in(face, box))
        return gather(self.network, image, next(inside, box), enlarge=enlarge)

    def repaint(self, evidence: Evidence, owner: np.ndarray) -> Evidence:
        return repaint(self.network, evidence, owner)

    def _find(self, image: Image.Image, enlarge: Enlarge | None) -> Found:
        if not self.reads_faces:
            return Found([None])
        found = search(image, enlarge)
        if not found.faces:
            raise NoFaceError(found.note or "")
        return Found(list(found.faces), (found.note,) if found.note else ())

    def _look_at_each(self, image: Image.Image, source: Photo) -> Iterator[Evidence]:
        enlarge = _enlarger(source)
        subjects, notes = self._find(image, enlarge)
        return (_noted(gather(self.network, image, face, enlarge=enlarge), notes) for face in subjects)


def _enlarger(source: Photo | None) -> Enlarge | None:
    """All the faces of a photo share one large copy."""
    return None if source is None else cache(partial(load_photo, source))


def _noted(evidence: Evidence, notes: Sequence[str]) -> Evidence:
    return dataclasses.replace(evidence, notes=(*evidence.notes, *notes))


def _is_centred_in(face: Box, box: Box) -> bool:
    return box.left < (face.left + face.right) / 2 < box.right and box.top < (face.top + face.bottom) / 2 < box.bottom
