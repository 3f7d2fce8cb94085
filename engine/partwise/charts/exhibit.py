"""One photo as the slides and the report show it: its story, its spot, and the change that turns it."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from partwise.charts.album import Album
from partwise.explain.explanation import Explanation, concept_indices
from partwise.explain.spot import Spot
from partwise.explain.story import the
from partwise.images import Enlarge


class Turn(NamedTuple):
    """A change to what the model is given, with the explanation after it."""

    action: str  # such as "Erase the spot"
    after: Explanation


def caveats(explanation: Explanation, edits: Sequence[str]) -> list[str]:
    """All that someone who was not there must know."""
    sentences = (*edits, explanation.story.switched_off, *explanation.evidence.notes, *explanation.warnings)
    return [sentence for sentence in sentences if sentence]


class Exhibit:
    """Only the search for the `spot` runs the backbone."""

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
        self.explanation, self.credit = explanation, credit
        self.title = title.encode(errors="backslashreplace").decode()
        self.rivals, self.edits = [rival for rival in rivals if rival is not None], edits
        self.rival = next(rival for rival in (*self.rivals, explanation.ranking[1]) if rival != explanation.index)
        self.story = explanation.story_against(self.rival)
        self.album = Album(explanation.evidence, enlarge)

    def without(self, hidden: Collection[int]) -> "Exhibit":
        """With these parts off, and no others. Another set of parts has no spot, as that would take a search."""
        if set(hidden) == self.explanation.hidden:
            return self
        explanation = Explanation(self.explanation.model, self.explanation.evidence, hidden)
        other = Exhibit(explanation, self.title, self.credit, rivals=self.rivals, edits=self.edits)
        other.album, other.spot = self.album, None
        return other

    @property
    def caveats(self) -> list[str]:
        return caveats(self.explanation, self.edits)

    @cached_property
    def spot(self) -> Spot | None:
        return self.explanation.spot_against(self.rival) if self.explanation.decided else None

    @cached_property
    def erased(self) -> Explanation | None:
        """Without the spot."""
        return Explanation(self.explanation.model, self.spot.erased, self.explanation.hidden) if self.spot else None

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
