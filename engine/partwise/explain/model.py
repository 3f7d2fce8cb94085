"""A trained model, ready to explain photos."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from partwise.checkpoint.names import named_card
from partwise.checkpoint.weights import read_network
from partwise.explain.evidence import Evidence, gather
from partwise.explain.explanation import Explanation, concept_indices
from partwise.faces import find_faces
from partwise.hierarchy.tree import Tree
from partwise.images import Box, Photo, PhotoError, load_photo
from partwise.runtime import hardware


class NoFaceError(PhotoError):
    """A model of faces was given a photo without one."""


class Model:
    """What `partwise.load` returns. One copy can serve many threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.card = named_card(folder)
        self.tree = Tree(self.card.merges)
        self.network = read_network(folder, self.card)
        self.network.for_inference(hardware.explains_in_integers())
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

    def explain(self, photo: Photo, *, hide: Iterable[str] = ()) -> Explanation:
        """Explain a path, bytes, a PIL image or an array; with a model of faces, the largest face in it."""
        hidden, image = concept_indices(self.card, hide), load_photo(photo)
        return Explanation(self, self.look(image, self.subjects(image)[0]), hidden)

    def explain_all(self, photo: Photo, *, hide: Iterable[str] = ()) -> list[Explanation]:
        """One explanation per face, largest first. Other models give one for the whole photo."""
        hidden, image = concept_indices(self.card, hide), load_photo(photo)
        return [Explanation(self, self.look(image, face), hidden) for face in self.subjects(image)]

    def subjects(self, image: Image.Image) -> list[Box | None]:
        """What there is to explain: each face, or None for the whole image."""
        if not self.reads_faces:
            return [None]
        if not (faces := find_faces(image)):
            raise NoFaceError("No face was found in the photo.")
        return list(faces)

    def look(self, image: Image.Image, face: Box | None = None) -> Evidence:
        return gather(self.network, image, face)
