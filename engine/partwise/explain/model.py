"""A trained model, ready to explain photos."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from partwise.checkpoint.names import named_card
from partwise.checkpoint.weights import read_network
from partwise.explain.evidence import Evidence
from partwise.explain.explanation import Explanation, concept_indices
from partwise.explain.reading import gather, repaint
from partwise.explain.zoom import Enlarge, box_in_pixels
from partwise.faces import find_faces
from partwise.hierarchy.tree import Tree
from partwise.images import Box, Photo, PhotoError, load_photo, reusable
from partwise.runtime import hardware


class NoFaceError(PhotoError):
    """A model of faces was given a photo without one."""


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
        """Explain a path, bytes, a PIL image or an array; with a model of faces, the largest face in it.

        `box` says where to look: left, top, right and bottom, as shares of the upright photo.
        `mask` is an edited `Explanation.mask` of the same photo and box.
        """
        hidden, source = concept_indices(self.card, hide), reusable(photo)
        image = load_photo(source)
        if box is None:
            evidence = self.look(image, self.subjects(image)[0], source)
        else:
            evidence = self.look_in(image, box_in_pixels(box, image), source)
        if mask is not None:
            evidence = self.repaint(evidence, evidence.owner_from(mask), source)
        return Explanation(self, evidence, hidden)

    def explain_all(self, photo: Photo, *, hide: Iterable[str] = ()) -> list[Explanation]:
        """One explanation per face, largest first. Other models give one for the whole photo."""
        hidden, source = concept_indices(self.card, hide), reusable(photo)
        image = load_photo(source)
        return [Explanation(self, self.look(image, face, source), hidden) for face in self.subjects(image)]

    def subjects(self, image: Image.Image) -> list[Box | None]:
        """What there is to explain: each face, or None for the whole image."""
        if not self.reads_faces:
            return [None]
        if not (faces := find_faces(image)):
            raise NoFaceError("No face was found in the photo.")
        return list(faces)

    def look(self, image: Image.Image, face: Box | None = None, source: Photo | None = None) -> Evidence:
        """`source` is the photo that `image` was loaded from, which may have more detail."""
        return gather(self.network, image, face, enlarge=_enlarger(source))

    def look_in(self, image: Image.Image, box: Box, source: Photo | None = None) -> Evidence:
        """A model of faces reads the largest one centred in the box, or if it finds none there, the box itself."""
        if not self.reads_faces:
            return gather(self.network, image, region=box, enlarge=_enlarger(source))
        inside = (face for face in find_faces(image) if _is_centred_in(face, box))
        return self.look(image, next(inside, box), source)

    def repaint(self, evidence: Evidence, owner: np.ndarray, source: Photo | None = None) -> Evidence:
        return repaint(self.network, evidence, owner, _enlarger(source))


def _enlarger(source: Photo | None) -> Enlarge | None:
    return None if source is None else partial(load_photo, source)


def _is_centred_in(face: Box, box: Box) -> bool:
    return box.left < (face.left + face.right) / 2 < box.right and box.top < (face.top + face.bottom) / 2 < box.bottom
