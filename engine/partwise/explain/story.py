"""The verdict in words. The sentence, the bars and the cards all read one figure: each concept's share."""

from collections.abc import Sequence
from dataclasses import dataclass

from partwise.explain.results import Concept

# Shares, in whole percent as they are shown.
STRONG = 25
FAINT = 8  # nearer to zero than this, a concept cannot tell
MOST = 50


def percent(probability: float) -> str:
    """Never rounds to a certainty that the model does not have."""
    if 0 < probability < 0.01:
        return "<1%"
    return ">99%" if 0.99 < probability < 1 else f"{probability:.0%}"


def points(concept: Concept) -> int:
    return round(100 * concept.share)


def share_text(concept: Concept) -> str:
    if not concept.present:
        return "not visible"
    return "switched off" if concept.hidden else f"{points(concept)}%".replace("-", "−")


def listed(words: Sequence[str], last: str = "and") -> str:
    if len(words) < 2:
        return "".join(words)
    if any(f" {last} " in word for word in words):
        return f"{', '.join(words[:-1])}, {last} {words[-1]}"
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def the(names: Sequence[str]) -> str:
    return listed([f"the {name}" for name in names])


@dataclass(frozen=True)
class Story:
    leaders: tuple[tuple[str, float], ...]  # the likeliest labels, each with its probability
    concepts: tuple[Concept, ...]
    unfamiliar: bool

    @property
    def label(self) -> str:
        return self.leaders[0][0]

    @property
    def heard(self) -> list[Concept]:
        """The concepts that reached the verdict, the largest share first."""
        return sorted((c for c in self.concepts if c.present and not c.hidden), key=lambda concept: -concept.share)

    @property
    def ranked(self) -> list[Concept]:
        """The order of the bars and the cards."""
        heard = self.heard
        return [*heard, *(concept for concept in self.concepts if concept not in heard)]

    @property
    def title(self) -> str:
        if not self.heard:
            return "No verdict"
        return "Unfamiliar photo" if self.unfamiliar else self.label

    @property
    def claim(self) -> str:
        """How sure it is. Probabilities were calibrated on familiar photos, so an unfamiliar one is given none."""
        if not self.heard:
            return ""
        return f"Its nearest guess is {self.label}." if self.unfamiliar else f"{percent(self.leaders[0][1])} sure."

    @property
    def brief(self) -> str:
        """The title and the claim, in a few words."""
        if not self.heard:
            return self.title
        return f"{self.label} ({'only a guess' if self.unfamiliar else percent(self.leaders[0][1])})"

    @property
    def runners_up(self) -> str:
        if not self.heard or self.unfamiliar:
            return ""
        others = [f"{label} {percent(probability)}" for label, probability in self.leaders[1:] if probability >= 0.01]
        return f"Next: {', '.join(others)}." if others else f"Next, far behind: {self.leaders[1][0]}."

    @property
    def summary(self) -> str:
        """The fewest concepts that hold most of the evidence, and any that spoke against."""
        if not self.heard:
            return "With no part to look at, the model has no verdict."
        carriers: list[Concept] = []
        for concept in self.heard:
            if points(concept) >= FAINT and sum(map(points, carriers)) <= MOST:
                carriers.append(concept)
        verdict = "that guess" if self.unfamiliar else self.label
        sentence = f"No part speaks clearly for {verdict}."
        if carriers:
            sentence = f"The evidence for {verdict} comes mainly from {_with_shares(carriers)}."
        if against := [concept for concept in reversed(self.heard) if points(concept) <= -FAINT]:
            sentence += f" Against it: {_with_shares(against)}."
        return sentence

    @property
    def switched_off(self) -> str:
        names = [concept.name for concept in self.concepts if concept.hidden]
        return f"Switched off: {the(names)}." if names else ""

    def stance(self, concept: Concept) -> str:
        if concept not in self.heard:
            return share_text(concept).capitalize()
        if abs(points(concept)) < FAINT:
            return "Cannot tell"
        if points(concept) < 0:
            return f"Against {self.label}"
        if self.unfamiliar or self.leaders[0][1] < 0.5:  # a large share of little evidence is not strong
            return f"Leans to {self.label}"
        return f"Strongly for {self.label}" if points(concept) >= STRONG else f"For {self.label}"

    def vote(self, concept: Concept) -> list[str]:
        """A card's lines: what the concept did for the verdict, and only then what its expert would say alone."""
        if concept not in self.heard:
            return [self.stance(concept)]
        sureness = "" if self.unfamiliar else f" ({percent(concept.guess_probability)})"
        alone = f"Alone, it would guess {concept.guess}{sureness}"
        return [self.stance(concept), f"{share_text(concept)} of the evidence", alone]


def _with_shares(concepts: Sequence[Concept]) -> str:
    return the([f"{concept.name} ({share_text(concept)})" for concept in concepts])
