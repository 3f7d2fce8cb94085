"""A trained model, ready to explain photos."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from torch import Tensor

from partwise.checkpoint.card import CheckpointError
from partwise.checkpoint.names import named_card
from partwise.checkpoint.weights import read_network
from partwise.errors import PartwiseError
from partwise.explain.evidence import Evidence
from partwise.explain.explanation import Explanation, Verdict, concept_indices
from partwise.explain.inference import read_again, read_photo
from partwise.explain.listing import Photos
from partwise.explain.many import Explanations
from partwise.explain.spot import Loss, SpotQuestion
from partwise.explain.zoom import box_in_pixels
from partwise.faces.finder import search
from partwise.faces.geometry import is_centred_in
from partwise.hierarchy.tree import Tree
from partwise.images import Box, Enlarge, Photo, PhotoError, load_photo, reusable
from partwise.model.framing import BACKGROUND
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
    """What `partwise.load` and `partwise.wrap` return. One copy can serve many threads."""

    def __init__(self, folder: Path, integers: bool | None = None) -> None:
        """`integers` overrules PARTWISE_PRECISION=int8."""
        self.folder = folder
        self.card = named_card(folder)
        self.tree = Tree(self.card.merges)
        self.network = read_network(folder, self.card)
        self.network.for_inference(hardware.explains_in_integers() if integers is None else integers)
        self.network.head.double()  # it is small, and then the sums that an explanation promises are exact
        self.additive = self.network.head.mixing.additive
        self.usual_rule = "exact" if self.network.head.tree_layer is None else "nbdt-soft"  # if it was trained for that

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        """Another process reads the folder for itself."""
        return _reopened, (self.folder.resolve(), self.fingerprint)

    def __deepcopy__(self, memo: object) -> "Model":
        return self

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
            evidence = self.look_in(image, box_in_pixels(box, image), enlarger(source))
        if mask is not None:
            evidence = self.repaint(evidence, evidence.assignment_from(mask))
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

    def find(self, image: Image.Image, enlarge: Enlarge | None = None) -> Found:
        """What there is to explain. `enlarge` gives the photo that `image` was loaded from, with more detail."""
        if not self.reads_faces:
            return Found([None])
        found = search(image, enlarge)
        if not found.faces:
            raise NoFaceError(found.note or "")
        return Found(list(found.faces), (found.note,) if found.note else ())

    def look(
        self, image: Image.Image, face: Box | None = None, enlarge: Enlarge | None = None, notes: Sequence[str] = ()
    ) -> Evidence:
        """`notes` are those that `find` gave."""
        evidence = self._read(image, face, None, enlarge)
        return dataclasses.replace(evidence, notes=(*evidence.notes, *notes))

    def look_in(self, image: Image.Image, box: Box, enlarge: Enlarge | None = None) -> Evidence:
        """A model of faces reads the largest one centred in the box, or if it finds none there, the box itself."""
        if not self.reads_faces:
            return self._read(image, None, box, enlarge)
        inside = (face for face in search(image, enlarge).faces if is_centred_in(face, box))
        return self._read(image, next(inside, box), box, enlarge)

    def judge(self, evidence: Evidence, kept: Tensor) -> Verdict:
        """With each of these sets of concepts, (sets, concepts)."""
        return self.network.head(evidence.features, kept, evidence.logits.expand(len(kept), -1, -1))

    def repaint(self, evidence: Evidence, assignment: np.ndarray) -> Evidence:
        """The experts read the same crop again, with its patches dealt out as `assignment` says."""
        if self.card.recipe.expert_kind == "pooled":
            raise PartwiseError("This model's experts are not isolated, so its partition cannot be repainted.")
        features, [present] = read_again(self.network, evidence, assignment[None])
        logits = self.network.head.experts(features)
        return dataclasses.replace(evidence, assignment=assignment, features=features, logits=logits, present=present)

    def spot_loss(self, evidence: Evidence, question: SpotQuestion) -> Loss | None:
        """Pooled experts are not given patches, so they have no spot."""
        concept, lead = question.concept, question.lead

        def loss(groups: np.ndarray) -> np.ndarray:
            assignments = np.where((evidence.assignment == concept) & ~groups, concept, BACKGROUND)
            without = self.network.head.experts(read_again(self.network, evidence, assignments).features)[:, concept]
            return (1 - lead(without) / lead(evidence.logits[0, concept])).numpy()

        return None if self.card.recipe.expert_kind == "pooled" else loss

    def _read(self, image: Image.Image, face: Box | None, box: Box | None, enlarge: Enlarge | None) -> Evidence:
        return read_photo(self.network, image, face, box, enlarge)

    def _look_at_each(self, image: Image.Image, source: Photo) -> Iterator[Evidence]:
        subjects, notes = self.find(image, enlarge := enlarger(source))
        return (self.look(image, face, enlarge, notes) for face in subjects)


@lru_cache(maxsize=2)
def _reopened(folder: Path, fingerprint: str) -> Model:
    if (model := Model(folder)).fingerprint != fingerprint:
        raise CheckpointError(f"The model in {folder} has been trained again since it gave this explanation.")
    return model


def enlarger(source: Photo) -> Enlarge:
    """All the faces of a photo share one large copy."""
    return cache(partial(load_photo, source))
