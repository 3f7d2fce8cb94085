"""report.json: everything measured about a model, so that the pages need no data set. Shares are fractions."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from partwise.checkpoint.card import read_versioned, validated
from partwise.checkpoint.folder import REPORT
from partwise.evaluation.confidence import Tally

VERSION = 1
MATCH_MARGIN = 3  # points: an interval that holds zero shows a match only if it stays this close
FAR_BEHIND = 10  # points


class Comparison(BaseModel):
    """Against a black box on the same backbone, crops and images."""

    accuracy: float  # the black box's
    difference: float  # ours minus that
    interval: tuple[float, float]  # 95%
    method: str
    equal_training: bool = True  # false: it had fewer steps, or another start, so it proves no match
    paired: bool = True  # false: only its score was known, which gives a wider interval

    @property
    def outcome(self) -> str:
        low, high = self.interval
        return "beats" if low > 0 else "trails" if high < 0 else "matches"

    @property
    def is_far_ahead(self) -> bool:
        return self.outcome == "trails" and -100 * self.difference > FAR_BEHIND

    @property
    def is_inconclusive(self) -> bool:
        return self.outcome == "matches" and 100 * max(map(abs, self.interval)) > MATCH_MARGIN

    @property
    def gap(self) -> str:
        low, high = (100 * end for end in self.interval)
        kind = "a paired" if self.paired else "an unpaired"
        return f"{100 * self.difference:+.1f} points, with {kind} 95% interval of {low:+.1f} to {high:+.1f}"

    @property
    def sentence(self) -> str:
        theirs = f"the black box's {self.accuracy:.1%}"
        if self.is_inconclusive:
            return f"The test photos are too few to tell it from {theirs}: the gap is {self.gap}."
        if self.equal_training:
            return f"It {self.outcome} {theirs}: the difference is {self.gap}."
        return (
            f"The difference from {theirs} is {self.gap}. The black box was not given the same training, so this "
            "does not show that explaining costs no accuracy."
        )


BINS = 15  # of confidence, equally wide


class Calibration(BaseModel):
    error: float
    bins: list[tuple[float, float, int]]  # mean confidence, accuracy, images


class Sureness(BaseModel):
    """With some concepts hidden, on the images in which any is left."""

    confidence: float  # the verdict's mean probability
    accuracy: float


class ConceptFigures(BaseModel):
    mean_weight: float
    weight_quantiles: list[float]  # 5, 25, 50, 75 and 95%
    class_weights: list[float | None]  # the mean weight in each class
    accuracy: float | None  # of its expert alone, where the concept is present
    presence: float
    alone: Sureness | None = None  # with every other concept hidden; earlier reports lack these two
    without: Sureness | None = None


class Curves(BaseModel):
    add: list[float]
    remove: list[float]


class ForkFigures(BaseModel):
    images: int  # whose true class lies under the fork
    accuracy: dict[str, float | None]  # of the turn taken there, under "exact" and "nbdt"
    concept_shares: list[float] | None  # of the mean push towards the true side


class PartQuality(BaseModel):
    nmi: float
    ari: float
    keypoint_error: float
    outside_box: float | None = None  # the mean share of the paint; reports of the first release lack it
    legs_found: dict[int, float] = {}  # how often the legs' concept is, by the number of legs that the photo shows


class Trait(BaseModel):
    text: str
    concept: int
    share: float  # of the class's photos in which people saw it


class Traits(BaseModel):
    by_class: list[list[Trait]]
    agreement: float
    interval: tuple[float, float]
    chance: float
    attributes: list[tuple[str, int]] = []  # each one's text and concept; earlier reports lack these two
    percent: list[list[int]] = []  # (classes, attributes): in how many of a class's photos people saw it


class Supervision(BaseModel):
    """Validation accuracy after fine-tuning the experts with one tree-loss weight."""

    weight: float
    rules: dict[str, float]
    chosen: bool = False


class Scores(BaseModel):
    """What `partwise evaluate` measures."""

    version: Literal[1] = 1
    split: str
    images: int
    accuracy: float
    equal_weights_accuracy: float | None = None  # with no gate; reports of the first release lack it
    refitted: bool = False  # whether the model was refitted on these very images, which flatters every figure
    duplicates: int  # exact or near copies of training images
    accuracy_without_duplicates: float | None
    class_accuracy: list[float | None]
    class_accuracy_by_rule: dict[str, list[float | None]] = {}  # reports of the first release lack it
    confusion: list[tuple[int, int, int]]  # true class, predicted class, images
    calibration: Calibration
    unfamiliar_rate: float
    concepts: list[ConceptFigures]
    curves: dict[str, Curves]  # by order: fixed, own, reverse, random
    rules: dict[str, float]
    forks: list[ForkFigures]
    parts: PartQuality | None
    traits: Traits | None


class CrossValidation(BaseModel):
    """Over all distinct images of all splits."""

    folds: int
    confusion: list[tuple[int, int, int]]


class Shortcut(BaseModel):
    """A way to tell the classes apart that has nothing to do with the subject."""

    kind: str
    sentence: str
    mended: bool = False  # whether the model was made to ignore it
    number: int | None = None  # of a mark


class Suspect(BaseModel):
    """A training photo whose label is probably wrong, by experts that never saw it."""

    photo: str
    guess: int
    probability: float


class Distillation(BaseModel):
    """How far a model that learnt from another classifier, its teacher, can be believed.

    In such a model's report and table, an image's true class is the teacher's answer.
    """

    teacher: str
    teacher_classes: int
    classes: int  # that were kept
    photos_left_out: int  # as the teacher gave them a class that was not kept
    agreement: Tally  # on held-out photos
    accuracy: Tally | None  # on those of them that have a label
    teacher_accuracy: Tally | None
    same_part: Tally | None = None  # in earlier reports: photos in which the deciding part mattered to the teacher too

    @property
    def sentences(self) -> list[str]:
        sentences = [
            f"This model learnt from the answers of {self.teacher}. It is a replacement that explains itself, and "
            "not a picture of how that model decides.",
            f"On {self.agreement.images:,} photos that it did not learn from, the two agree on "
            f"{self.agreement.estimate}.",
        ]
        if self.classes < self.teacher_classes:
            sentences.append(
                f"Of the teacher's {self.teacher_classes:,} classes, it keeps the {self.classes:,} that occur often "
                f"enough in these photos. Photos that the teacher put in another class: {self.photos_left_out:,}."
            )
        if self.accuracy and self.teacher_accuracy:
            sentences.append(
                f"On the {self.accuracy.images:,} of them with a label, it is right on {self.accuracy.estimate}. The "
                f"teacher is right on {self.teacher_accuracy.estimate}, but may have been trained on them."
            )
        if self.same_part and self.same_part.images:
            sentences.append(f"The same part decided for both on {self.same_part.estimate}. Chance is 50%.")
        return sentences


class Report(Scores):
    """The test scores, with what only training can know."""

    black_box: Comparison
    cross_validation: CrossValidation | None = None  # where the test images are few
    weights_by_gamma: dict[str, list[float]]
    supervision: list[Supervision]
    left_out_warning_rate: float | None  # for classes that the warning was fitted without
    training_curves: dict[str, dict[str, list[float]]]
    warnings: list[str]
    skipped: list[str]
    predictions: dict[str, int]  # by `image_key`
    foreground: str = ""  # a sentence on how the subject is found, where training chose that
    shortcuts: list[Shortcut] = []
    misled_by: list[str] = []  # the kinds of shortcut that the verdicts follow
    distillation: Distillation | None = None
    suspects: list[Suspect] = []

    @property
    def cautions(self) -> list[str]:
        """What anyone who reads a verdict of this model should know."""
        behind = f"This model is far less accurate than a black box: {self.accuracy:.0%} against "
        behind += f"{self.black_box.accuracy:.0%} on the same test photos. Its parts may miss what matters."
        misleading = [shortcut.sentence for shortcut in self.shortcuts if shortcut.kind in self.misled_by]
        return [behind] * self.black_box.is_far_ahead + misleading

    def node_accuracy(self, node: int, rule: str) -> float | None:
        """A class's share of right verdicts, or a fork's share of right turns, under that rule."""
        fork = node - len(self.class_accuracy)
        if fork >= 0:
            return self.forks[fork].accuracy[rule.partition("-")[0]]
        by_class = self.class_accuracy if rule == "exact" else self.class_accuracy_by_rule.get(rule)
        return by_class[node] if by_class else None


def image_key(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()[:10]


def read_report(folder: Path) -> Report:
    return validated(Report, read_versioned(folder / REPORT, VERSION), folder / REPORT)
