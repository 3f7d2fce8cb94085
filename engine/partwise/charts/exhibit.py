"""One photo as the slides and the report show it: its story, its spot, the change that turns it, and its pictures."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops

from partwise.charts import pictures
from partwise.charts.album import Album
from partwise.explain.explanation import Explanation, concept_indices
from partwise.explain.reading import repaint
from partwise.explain.story import the
from partwise.images import Enlarge
from partwise.model.framing import BACKGROUND

SIDE = 840  # pixels


class Turn(NamedTuple):
    """A change to what the model is given, with the explanation after it."""

    action: str  # such as "Erase the spot"
    after: Explanation


class Exhibit:
    """Making one looks for the spot. Nothing after that runs the backbone."""

    def __init__(
        self,
        explanation: Explanation,
        title: str,
        credit: str = "",
        *,
        rivals: Sequence[int | None] = (),
        edits: Sequence[str] = (),
        enlarge: Enlarge | None = None,
    ) -> None:
        """`rivals` are classes to tell the story against, the most wanted first. `edits` tell of changes by hand."""
        self.explanation, self.title, self.credit = (
            explanation,
            title.encode(errors="backslashreplace").decode(),
            credit,
        )
        self.rivals, self.edits = [rival for rival in rivals if rival is not None], edits
        self.rival = self.rival_of(explanation)
        self.story = explanation.story_against(self.rival)
        self.spot = explanation.spot_against(self.rival) if explanation.decided else None
        self.erased = self.spot and _without(explanation, self.spot.patches)
        self.album, self._enlarge = Album(), enlarge and cache(enlarge)
        self._layers: dict[tuple[int, bool], str] = {}

    def rival_of(self, explanation: Explanation) -> int:
        return next(rival for rival in (*self.rivals, explanation.ranking[1]) if rival != explanation.index)

    def caveats(self, explanation: Explanation) -> list[str]:
        """All that someone who was not there must know."""
        sentences = (*self.edits, explanation.story.switched_off, *explanation.evidence.notes, *explanation.warnings)
        return [sentence for sentence in sentences if sentence]

    @cached_property
    def turn(self) -> Turn | None:
        """The least that changes the verdict: erasing the spot, or else switching off the fewest parts."""
        explanation = self.explanation
        if self.erased and self.erased.decided and self.erased.index != explanation.index:
            return Turn("Erase the spot", self.erased)
        if (flip := explanation.smallest_sets[1]) is None:
            return None
        hidden = explanation.hidden | concept_indices(explanation.card, flip.concepts)
        return Turn(f"Switch off {the(flip.concepts)}", Explanation(explanation.model, explanation.evidence, hidden))

    @cached_property
    def least(self) -> Explanation:
        """With only the fewest parts that keep the verdict. There must be a verdict."""
        keep, card = self.explanation.smallest_sets[0], self.explanation.card
        return self.explanation.hide(*(name for name in card.concepts if keep and name not in keep.concepts))

    # Each picture is a value for `background-image`, from the album.

    @cached_property
    def photo(self) -> str:
        return self.album.add(self._photo)

    @property
    def aspect(self) -> float:
        return round(self._photo.width / self._photo.height, 3)

    @cached_property
    def subject(self) -> tuple[float, ...]:
        """The box around the parts, as shares of these pictures: left, top, right and bottom."""
        outlined = pictures.paint(self.explanation.evidence, SIDE, enlarge=self._enlarge)
        box = ImageChops.difference(outlined, self._dimmed).getbbox() or (0, 0, *outlined.size)
        return tuple(round(edge / length, 3) for edge, length in zip(box, outlined.size * 2, strict=True))

    @cached_property
    def spot_picture(self) -> str:
        return self.album.add(pictures.spot(self.explanation.evidence, self.spot.patches)) if self.spot else "none"

    @cached_property
    def cutouts(self) -> list[str]:
        return [self.album.add(pictures.cutout(self.explanation, k)) for k in range(len(self.story.concepts))]

    def partition(self, explanation: Explanation, striped: Sequence[int] = ()) -> str:
        """A layer for each part that is on, over the dimmed photo. So no set of parts needs a picture of its own."""
        if explanation.evidence is not self.explanation.evidence:
            return self.album.add(pictures.overlay(explanation, SIDE, self._enlarge, striped))
        parts = [self._layer(k, k in striped) for k, is_on in enumerate(explanation.kept) if is_on]
        return ", ".join([*parts, self._ground])

    @cached_property
    def _photo(self) -> Image.Image:
        return pictures.unpainted(self.explanation.evidence, SIDE, self._enlarge)

    @cached_property
    def _dimmed(self) -> Image.Image:
        return self._painted(None)

    @cached_property
    def _ground(self) -> str:
        return self.album.add(self._dimmed)

    def _layer(self, concept: int, striped: bool) -> str:
        if (concept, striped) not in self._layers:
            layer = self._painted(concept, striped)
            differs = (np.asarray(layer) != np.asarray(self._dimmed)).any(axis=-1)
            layer.putalpha(Image.fromarray(differs))
            self._layers[concept, striped] = self.album.add(layer)
        return self._layers[concept, striped]

    def _painted(self, only: int | None, striped: bool = False) -> Image.Image:
        concepts = range(len(self.story.concepts))
        others = [k for k in concepts if k != only]
        return pictures.paint(self.explanation.evidence, SIDE, others, self._enlarge, concepts if striped else ())


def _without(explanation: Explanation, patches: np.ndarray) -> Explanation:
    model, evidence = explanation.model, explanation.evidence
    erased = repaint(model.network, evidence, np.where(patches, BACKGROUND, evidence.owner))
    return Explanation(model, erased, explanation.hidden)
