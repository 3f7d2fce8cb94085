"""What a researcher decides, and what a study freezes when it is created."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, field_validator

from partwise.errors import PartwiseError

PRACTICE = 0
"""The number of the item that serves for practice and attention checks, and never for results."""

PAPER_IMAGES = 60
MAX_IMAGES = 500
DIGITS = 6  # of a frozen figure: few enough for a spreadsheet to save unchanged
CHANGEABLE = ("completion", "shared_computer")  # once a study has opened, since no answer depends on them
UNEXPLAINED, PARTS = DEFAULT_ARMS = ("none", "parts")

Panel = dict[str, Any]
"""An explanation as step.js draws it: a `legend`, and `parts` with `weights`, or `questions`, or a `picture`."""


class Kind(StrEnum):
    AGREEMENT = "agreement"  # people rank the parts, then rate the model's explanation
    USEFULNESS = "usefulness"  # people judge verdicts, with the explanations of their arm


class BarKind(StrEnum):
    """Which of a concept's figures the bars of an explanation show."""

    WEIGHT = "weight"
    SHARE = "share"
    MARGIN = "margin"


RANK_QUESTION = "In what order do these parts matter for recognising it?"
RATE_QUESTION = "How important are these parts, weighted as shown, for recognising it?"
TERMS = """\
We store your answers and the time that each takes, under a pseudonym. We do not store your name or \
your address. If you came from Prolific, we keep your Prolific ID in order to pay you, and leave it out \
of the results.

Taking part is voluntary. You can withdraw at any time, which deletes your answers."""
CONSENT = f"""\
You will look at images, put their parts in order of importance, and then rate explanations that a \
computer gives for them.

{TERMS}"""
USEFULNESS_DEFAULTS = {
    "title": "Is the computer right?",
    "consent": f"You will look at images, and say whether a computer has recognised them correctly.\n\n{TERMS}",
    "shown": BarKind.SHARE,
    "arms": DEFAULT_ARMS,
    "attention_checks": 2,  # there is one task, and a single failed check proves little
}
ONLY_FOR = {
    Kind.AGREEMENT: ("rank_question", "rate_question", "shuffled_share"),
    Kind.USEFULNESS: ("judge_question", "arms", "legends"),
}

Line = Annotated[str, StringConstraints(min_length=1, max_length=500)]


class Design(BaseModel):
    """The defaults ask the paper's two questions. They also stand in for what an older study did not store."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    kind: Kind = Kind.AGREEMENT
    title: Line = "Which parts matter?"
    images_per_person: int = Field(default=PAPER_IMAGES, ge=1, le=MAX_IMAGES, title="number of photos per person")
    shown: BarKind = Field(default=BarKind.WEIGHT, title="choice of bars")
    # None in an older study: each person judges half with the parts, half without.
    arms: tuple[Line, ...] | None = Field(default=None, min_length=1, title="list of arms")
    legends: dict[str, Line] = Field(default={}, title="sentence on reading the pictures")  # of the researcher's arms
    rank_question: Line = Field(default=RANK_QUESTION, title="ranking question")
    rate_question: Line = Field(default=RATE_QUESTION, title="rating question")
    judge_question: Line = Field(default="Is the computer right about this image?", title="question")
    consent: str = Field(default=CONSENT, min_length=1, max_length=20_000, title="consent text")
    completion: str = Field(default="", max_length=500, title="completion code")  # or a URL to go on to
    shuffled_share: float = Field(default=0.25, ge=0, le=0.5)
    attention_checks: int = Field(default=1, ge=0, le=5, title="number of attention checks")  # in each task
    shared_computer: bool = False  # whether one participant may hand the browser to the next
    seed: int = Field(default=0, ge=0, le=2**32 - 1)

    @field_validator("title", "rank_question", "rate_question", "judge_question", "consent", "completion")
    @classmethod
    def _is_text(cls, text: str) -> str:
        if "\0" in text:
            raise ValueError("should be plain text")
        return text

    @classmethod
    def of(cls, **choices: Any) -> "Design":
        """Like the constructor, with the kind's own defaults, and an error that is meant for the researcher."""
        defaults = USEFULNESS_DEFAULTS if choices.get("kind") == Kind.USEFULNESS else {}
        try:
            design = cls(**{**defaults, **choices})
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            title = getattr(cls.model_fields.get(name), "title", None) or name.replace("_", " ")
            complaint = re.sub(r"^(\w+ (?=should)|Value error, )| after validation.*", "", problem["msg"])
            raise PartwiseError(f"The study's {title} {complaint}.") from None
        if design.kind == Kind.USEFULNESS and design.images_per_person % 2:
            raise PartwiseError("The number of photos per person must be even, since half of the verdicts are wrong.")
        return design

    def changed(self, **choices: Any) -> "Design":
        return Design.of(**{**self.model_dump(), **choices})

    def fitted_to(self, images: int) -> tuple["Design", list[str]]:
        """The most that so many images allow, and a sentence on each number that had to be lowered."""
        seen = min(self.images_per_person, images)
        checks, lowered = min(self.attention_checks, seen), []
        if seen < self.images_per_person:
            lowered.append(f"Photos per person can be only {seen}, not {self.images_per_person}: there are no more.")
        if checks < self.attention_checks:
            lowered.append(f"Attention checks can be only {checks}, not {self.attention_checks}: each follows a photo.")
        return self.changed(images_per_person=seen, attention_checks=checks), lowered

    @property
    def unused(self) -> set[str]:
        """The fields that mean nothing in this kind of study."""
        return {name for kind, names in ONLY_FOR.items() if kind != self.kind for name in names}


class Protocol(BaseModel):
    """All that is needed to describe the study in a paper, or to run it again."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    design: Design
    model: str
    checkpoint_sha256: str
    concepts: tuple[str, ...]
    image_source: str


@dataclass(frozen=True)
class Item:
    """One image, as the model saw it. Each dictionary has the concepts that the image shows.

    A stored study may lack shares and margins.
    """

    number: int
    name: str
    label: str  # the model's verdict, which is the class being judged
    weights: dict[str, float]  # the gate's
    shares: dict[str, float] | None = None  # of the evidence, below zero if against
    guesses: dict[str, str] | None = None  # each expert's own verdict, in a study of usefulness
    truth: str | None = None  # the data set's label, in a study of usefulness
    margins: dict[str, float] | None = None  # log-odds for the verdict against the rival
    rival: str | None = None  # the runner-up

    @property
    def right(self) -> bool:
        return self.label == self.truth

    @property
    def bars(self) -> dict[BarKind, dict[str, float]]:
        """Each kind of bars that it can show. Their lengths sum to one."""
        margins = self.margins or {}
        total = sum(map(abs, margins.values())) or 1
        pulls = {concept: round(margin / total, DIGITS) for concept, margin in margins.items()}
        every = {BarKind.WEIGHT: self.weights, BarKind.SHARE: self.shares, BarKind.MARGIN: pulls}
        return {shown: figures for shown, figures in every.items() if figures}

    def sorted_bars(self, shown: BarKind) -> tuple[list[str], list[float]]:
        """The concepts and their bars, the longest first."""
        figures = self.bars[shown]
        concepts = sorted(figures, key=lambda concept: (-figures[concept], concept))
        return concepts, [figures[concept] for concept in concepts]


@dataclass(frozen=True)
class Pictures:
    """JPEG files, and what the arms froze."""

    photo: bytes
    cutouts: dict[str, bytes]
    examples: list[bytes] = field(default_factory=list)  # other photos of the verdict's class
    panels: dict[str, Panel] = field(default_factory=dict)  # by arm


@dataclass(frozen=True)
class FrozenStudy:
    """Needs no model from here on. Items and pictures are in order of number, from the practice item."""

    protocol: Protocol
    items: list[Item]
    pictures: list[Pictures]
