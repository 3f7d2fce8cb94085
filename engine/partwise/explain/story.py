"""The verdict in words, against one rival class. The sentence, the bars and the cards all read the margins."""

from collections.abc import Sequence
from dataclasses import dataclass

from partwise.explain.results import Concept

# Of `Story.pull`.
STRONG = 25
FAINT = 8  # nearer to zero than this, a concept made little difference
FAR = 100  # a rival is far behind if the verdict is this many times as likely


def percent(probability: float) -> str:
    """Never rounds to a certainty that the model does not have."""
    if 0 < probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def signed(pull: int) -> str:
    return f"{pull}%".replace("-", "−")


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
    """Verbs are in the past tense, which fits "the head" and "the legs" alike."""

    leaders: tuple[tuple[str, float], ...]  # the likeliest labels, each with its probability; none with no verdict
    rival: str
    rival_probability: float
    concepts: tuple[Concept, ...]  # whose margins are against that rival
    unfamiliar: bool
    known: str  # such as "the 200 species that it knows"
    remainder: float = 0.0  # the lead less all the margins, which only a wrapped classifier has

    @property
    def label(self) -> str:
        return self.leaders[0][0] if self.leaders else ""

    @property
    def heard(self) -> list[Concept]:
        """The concepts that reached the verdict, the largest margin first."""
        return sorted((c for c in self.concepts if c.present and not c.hidden), key=lambda concept: -concept.margin)

    @property
    def ranked(self) -> list[Concept]:
        """The order of the bars and the cards."""
        heard = self.heard
        return [*heard, *(concept for concept in self.concepts if concept not in heard)]

    def pull(self, concept: Concept) -> int:
        """Its margin, in whole percent of all margins' absolute values. Below zero, it pulled towards the rival."""
        return self.in_percent(concept.margin)

    def in_percent(self, margin: float) -> int:
        """A remainder counts as a margin, or a part would get the credit for a lead that hardly needs it."""
        return round(100 * margin / (sum(abs(each.margin) for each in self.concepts) + abs(self.remainder) or 1))

    @property
    def deciders(self) -> list[Concept]:
        """The fewest concepts that hold most of the pull towards the verdict."""
        half = sum(max(self.pull(concept), 0) for concept in self.heard) / 2
        deciders: list[Concept] = []
        for concept in self.heard:
            if self.pull(concept) >= FAINT and sum(map(self.pull, deciders)) <= half:
                deciders.append(concept)
        return deciders

    @property
    def dissenters(self) -> list[Concept]:
        """The concepts that pulled towards the rival, the strongest first."""
        return [concept for concept in reversed(self.heard) if self.pull(concept) <= -FAINT]

    @property
    def dissenting(self) -> list[int]:
        """Their indices."""
        return [self.concepts.index(concept) for concept in self.dissenters]

    @property
    def stripes(self) -> str:
        """The key to the striped parts of the photo."""
        if not (names := the([concept.name for concept in self.dissenters if not concept.lacking])):
            return ""
        return f"Striped: {names}, which {'leaned to' if self.rival_is_far else 'spoke for'} {self.rival}."

    @property
    def rival_is_far(self) -> bool:
        """An unfamiliar photo's probabilities cannot tell."""
        return bool(self.heard) and not self.unfamiliar and FAR * self.rival_probability < self.leaders[0][1]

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
        if self.unfamiliar:
            return f"Its nearest guess is {self.label}, among {self.known}."
        return f"{percent(self.leaders[0][1])} sure, among {self.known}."

    @property
    def brief(self) -> str:
        """The title and the claim, in a few words."""
        if not self.heard:
            return self.title
        return f"{self.label} ({'only a guess' if self.unfamiliar else percent(self.leaders[0][1])})"

    @property
    def runners_up(self) -> str:
        """Those worth a figure."""
        others = [f"{label} {percent(probability)}" for label, probability in self.leaders[1:] if probability >= 0.01]
        return f"Next: {', '.join(others)}." if others and not self.unfamiliar else ""

    @property
    def summary(self) -> str:
        """This class rather than that one, because of which concepts, and which disagreed."""
        if not self.heard:
            return "With no part to look at, the model has no verdict."
        deciders, dissenters = (the([each.reason for each in side]) for side in (self.deciders, self.dissenters))
        if self.remainder > sum(max(concept.margin, 0) for concept in self.heard):
            most = f" T{deciders[1:]} counted most." * bool(deciders)
            return f"{self.label} rather than {self.rival}, and most of that lead hung on no one part.{most}"
        if not deciders:
            return f"No part set {self.label} apart from {self.rival}."
        mainly = "mainly " * (sum(self.pull(concept) >= FAINT for concept in self.heard) > len(self.deciders))
        if not self.rival_is_far:
            contrast = "It guesses " * self.unfamiliar + f"{self.label} rather than {self.rival}"
            return f"{contrast}, {mainly}because of {deciders}." + f" T{dissenters[1:]} disagreed." * bool(dissenters)
        if self.rival == self.leaders[1][0]:
            sentence = f"No other class comes near. It was told from the next, {self.rival}, {mainly}by {deciders}."
        else:
            sentence = f"{self.rival} is far behind. It was ruled out {mainly}by {deciders}."
        return sentence + f" T{dissenters[1:]} leaned the other way." * bool(dissenters)

    @property
    def switched_off(self) -> str:
        names = [concept.name for concept in self.concepts if concept.hidden]
        return f"Switched off: {the(names)}." if names else ""

    def figure(self, concept: Concept) -> str:
        """What stands beside its bar."""
        if not concept.present:
            return "never read" if concept.ignored else "not visible"
        return "switched off" if concept.hidden else signed(self.pull(concept))

    def stance(self, concept: Concept) -> str:
        if concept not in self.heard:
            return self.figure(concept).capitalize()
        pull = self.pull(concept)
        if abs(pull) < FAINT:
            return "Made little difference"
        if pull < 0:
            return f"Leans to {self.rival} instead" if self.rival_is_far else f"For {self.rival} instead"
        if self.unfamiliar or self.leaders[0][1] < 0.5:  # a large share of little evidence is not strong
            return f"Leans to {self.label}"
        return f"Strongly for {self.label}" if pull >= STRONG else f"For {self.label}"

    def vote(self, concept: Concept) -> list[str]:
        """A card's lines: which of the two the concept spoke for, and then the verdict with only it switched on."""
        if concept not in self.heard:
            return [self.stance(concept)]
        if concept.lacking:
            return [self.stance(concept), "None were found, and that counts too"]
        sureness = "" if self.unfamiliar else f" ({percent(concept.guess_probability)})"
        return [self.stance(concept), f"Alone, it would guess {concept.guess}{sureness}"]
