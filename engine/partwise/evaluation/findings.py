"""What an audit found, what follows from it, and its file. Needs no torch. Scores are fractions of the images."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from partwise.checkpoint.card import Card, CheckpointError, read_versioned
from partwise.checkpoint.folder import AUDIT, results_folders, save_result
from partwise.checkpoint.upgrade import equivalent_hashes
from partwise.evaluation.confidence import FEW_TESTS, Estimate, Tally

VERSION = 2
MATTERS = 0.1  # a smaller change in a score, or a smaller share of changed verdicts, is no finding
FILLED = 0.85  # with more of an image painted out than this, there is no background to speak of


class Pair(BaseModel):
    ours: float
    # A linear discriminant on the frozen backbone's summary of the whole image. It is not the black box of the
    # model's report, so it is for programs alone, and is never shown beside that.
    black_box: float


class Stability(BaseModel):
    """What stays as it was after a change that should not matter."""

    verdict: Pair
    leading_concept: float  # the one with the largest share


class Audit(BaseModel):
    version: Literal[1, 2] = 2
    weights_sha256: str
    split: str
    images: int
    # What the verdicts on the painted-out images would score if they were shuffled among them. Version 1 holds the
    # commonest class's share, which is the most that this can be.
    chance: float
    painted_area: float  # the mean share of an image that was painted out
    accuracy: Pair
    painted_out: Pair
    swapped: Pair | None  # None if the images are all of one class
    follows_background: Pair | None  # after the swap, the verdict is the class that lent the background
    equal_weights: float
    stability: dict[str, Stability]  # by change

    def rows(self) -> list[tuple[str, float, float | None]]:
        return [(test, share, None) for test, share in self.results()]

    def results(self) -> list[tuple[str, float]]:
        """Each test, with the model's figure."""
        pairs = {
            "Score on the images as they are": self.accuracy,
            "Score with the subject painted out": self.painted_out,
            "Score on another class's background": self.swapped,
            "Names that background's class": self.follows_background,
        }
        return [
            *((test, pair.ours) for test, pair in pairs.items() if pair),
            ("Score with equal weights for the gate's", self.equal_weights),
            *((f"Same verdict after {change}", kept.verdict.ours) for change, kept in self.stability.items()),
            *((f"Same leading concept after {c}", kept.leading_concept) for c, kept in self.stability.items()),
        ]

    @property
    def method(self) -> str:
        chance = f" Chance, {self.chance:.1%}, is what its verdicts on the painted-out images score once shuffled."
        return (
            f"On {self.images:,} {self.split} images, so each figure may be off by up to {98 / self.images**0.5:.0f} "
            f"points (95%). The subject is the model's own foreground; with a margin, {self.painted_area:.0%} of an "
            "image was painted out."
        ) + chance * (self.version > 1)

    @property
    def conclusion(self) -> str:
        """A few plain sentences, of which the first can stand alone."""
        untested = "A cue that lies on the subject too, such as a tint, is not tested here."
        return f"{self._on_background()} {self._on_stability()} {untested}"

    def _on_background(self) -> str:
        if self.swapped is None:
            return "The audit cannot tell whether it leans on the background: these images are all of one class."
        if self.painted_area > FILLED:
            return (
                f"The audit cannot tell subject from background here: the model takes {self.painted_area:.0%} of an "
                "image for its subject."
            )
        plain, swapped, painted = map(self._estimate, (self.accuracy, self.swapped, self.painted_out))
        scores = (
            f"It scores {plain.share:.0%} on the images as they are, {swapped.share:.0%} on another class's "
            f"background, and {painted.share:.0%} with the subject painted out."
        )
        falls, survives = plain.share - swapped.share > MATTERS, painted.share - self.chance > MATTERS
        if falls and swapped.high < plain.low:
            return f"This model leans on the background. {scores}"
        if survives and painted.low > self.chance:
            return f"The surroundings, or the subject's outline, give the class away to this model. {scores}"
        if falls or survives or self.images < FEW_TESTS:
            return f"These {self.images:,} images are too few to tell whether it leans on the background. {scores}"
        if plain.low <= self.chance:
            return f"This model does no better than chance, so the audit cannot tell what it goes by. {scores}"
        return f"This model goes by the subject, and not by the background. {scores}"

    def _on_stability(self) -> str:
        worst = min(self.stability, key=lambda change: self.stability[change].verdict.ours)
        changed = round((1 - self.stability[worst].verdict.ours) * self.images)
        if not changed:
            return f"None of its verdicts changed after {' or '.join(self.stability)}."
        count = f"{worst} changed {changed:,} of its {self.images:,} verdicts."
        if Tally(changed, self.images).estimate.low > MATTERS:
            return f"It is unsteady: {count}"
        return f"Of the changes that should not matter, at worst {count}"

    def _estimate(self, score: Pair) -> Estimate:
        return Tally(round(score.ours * self.images), self.images).estimate


def save_audit(audit: Audit, card: Card) -> Path:
    return save_result(card, AUDIT, audit.model_dump_json(indent=1).encode())


def read_audit(folder: Path, card: Card, users: bool = True) -> Audit | None:
    """The user's latest audit of these weights, if `users`, or else the one that came with the model."""
    homes = [*results_folders(card), folder] if users else [folder]
    for path in filter(Path.is_file, (home / AUDIT for home in homes)):
        try:
            audit = Audit.model_validate(read_versioned(path, VERSION))
        except ValidationError as error:
            raise CheckpointError(f"{path} is damaged. Make it again with `partwise evaluate --audit`.") from error
        if audit.weights_sha256 in equivalent_hashes(card.weights_sha256):
            return audit
    return None
