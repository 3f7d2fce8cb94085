"""The pieces of an explanation, as plain values."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Concept:
    name: str
    weight: float | None  # how much the gate listened; a wrapped classifier has none
    area: float
    contribution: float  # what the expert then said for the label
    present: bool
    hidden: bool
    guess: str  # the verdict with only this concept switched on
    guess_probability: float
    share: float  # its contribution over the sum of all contributions' absolute values
    margin: float  # its log-odds for the verdict against the rival; in probability, where probabilities are mixed
    lacking: bool = False  # only some photos show it, and this one does not, which its expert counts as evidence
    ignored: bool = False  # the model was trained never to read it

    @property
    def reason(self) -> str:
        """What it is called as a reason for a verdict."""
        return f"absence of {self.name}" if self.lacking else self.name


@dataclass(frozen=True)
class Ablation:
    order: tuple[int, ...]  # concepts, most trusted first
    add: tuple[float, ...]
    remove: tuple[float, ...]


@dataclass(frozen=True)
class Step:
    node: str
    child: str
    probability: float


@dataclass(frozen=True)
class Contest:
    """The log-odds of one class or node against another: each concept's margin, plus what no one concept holds."""

    first: int
    second: int
    margins: tuple[float, ...]
    remainder: float

    @property
    def total(self) -> float:
        return sum(self.margins) + self.remainder


@dataclass(frozen=True)
class Change:
    """A set of concepts, and the verdict when they alone are kept, or when they are taken away."""

    concepts: tuple[str, ...]
    label: str
    probability: float
