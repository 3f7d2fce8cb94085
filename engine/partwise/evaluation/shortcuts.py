"""Whether the classes can be told by something other than their subject, and whether a classifier goes by that.

1. Each cue is measured on the photos, to find two sides of classes that it sets apart.
2. Photos of each side are given the other side's cue, and judged again by a classifier that never saw them.
3. The control is the same change made within a side, which tells nothing. A model that guesses turns there too.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.special import ndtr
from scipy.stats import fisher_exact, iqr, rankdata
from torch import Tensor

from partwise.data import Sample
from partwise.data.listing import some_of
from partwise.evaluation.confidence import Tally
from partwise.evaluation.cues import CUES, Photo
from partwise.evaluation.report import Shortcut
from partwise.runtime import hardware, progress

LONGEST = 640  # pixels of a photo's longer side; more are lost on the model
MEASURED, FEWEST_MEASURED = 150, 10  # photos in all, and at least of each class
SHOWN, FEWEST_IN_CLASS = 4, 4
# A separation is the share of pairs, one photo of each side, that the cue puts in the right order.
SUSPICIOUS, GIVEAWAY = 0.8, 0.95
BY_CHANCE = 0.01  # the most that chance may explain
BY_CHANCE_IF_GIVEN_AWAY = 0.15  # a cue that is known to be there needs less proof that it is used
FOLLOWED, FEWEST_FOLLOWED = 0.12, 3  # verdicts beyond the control's, as a share and as a number

# The class for each of these changed photos, which were made from those rows of the check's own.
Judge = Callable[[list[Sample], list[int]], np.ndarray]


class Subjects(NamedTuple):
    samples: Sequence[Sample]
    occurrence: Sequence[Tensor] | Tensor  # for each, (concepts + 1, rows, columns) with the background last
    names: Sequence[str]  # of all classes

    def photo(self, row: int) -> Photo:
        return Photo(self.samples[row].image(LONGEST), self.occurrence[row])


class Copies(NamedTuple):
    rows: list[int]
    samples: list[Sample]


class Outcome(NamedTuple):
    """Of the verdicts that were right: those that went over to the other side, and those that the control turned."""

    followed: Tally
    control: Tally
    examples: list[Image.Image]

    @property
    def excess(self) -> float:
        return self.followed.right / max(self.followed.images, 1) - self.control.right / max(self.control.images, 1)

    @property
    def by_chance(self) -> float:
        table = [[tally.right, tally.images - tally.right] for tally in (self.followed, self.control)]
        return fisher_exact(table, alternative="greater").pvalue


class Trial:
    """One cue, and the two sides that it sets apart best. `inside` are the classes of the smaller side."""

    def __init__(self, kind: str, subjects: Subjects, rows: np.ndarray, measures: np.ndarray, each: int) -> None:
        """`measures` are those of the `rows`. Up to `each` photos of each side are changed."""
        self.kind, self.cue, self.subjects = kind, CUES[kind], subjects
        labels = np.array([subjects.samples[row].label for row in rows])
        ranks = standard_ranks(measures[:, self.cue.telling])
        members = _ways_to_split(ranks, labels)
        apart = separations(ranks, members)
        inside, self.separation = members[:, apart.argmax()], float(apart.max())
        self.classes = {side: np.unique(labels[inside == side]) for side in (True, False)}
        self.rows = {side: rows[inside == side][:each].tolist() for side in (True, False)}
        self.shift = np.median(measures[inside], axis=0) - np.median(measures[~inside], axis=0)
        self.spread = measures.std(axis=0) + 1e-6
        error = ((len(inside) + 1) / (12 * inside.sum() * (~inside).sum())) ** 0.5  # Mann and Whitney's
        is_clear = self.separation >= SUSPICIOUS and ndtr((0.5 - self.separation) / error) * len(apart) < BY_CHANCE
        is_large = np.abs(self.shift[self.cue.telling]).max() >= self.cue.least
        self.is_telling = is_clear and is_large and not self.cue.is_fair(measures[inside], measures[~inside])
        # Bars are there or not, so photos tie on them, and even a frame on every photo of a class separates less.
        is_plain = self.separation >= GIVEAWAY or kind == "border"
        # With a photo or two in each class, the sides were drawn around those very photos.
        self.is_giveaway = self.is_telling and is_plain and len(labels) >= FEWEST_IN_CLASS * len(set(labels))

    @cached_property
    def swapped(self) -> dict[bool, Copies]:
        """By the side whose cue they were given."""
        return {side: self._changed(self.rows[not side], side) for side in (True, False)}

    @property
    def has_background(self) -> bool:
        """One with any detail. In scenery, in a texture, and on a plain backdrop, all fine detail is the subject's."""
        photos = [self.subjects.photo(row) for rows in self.rows.values() for row in rows[:SHOWN]]
        return bool(np.median([iqr(photo.pixels[photo.around][:, 1]) * ~photo.around.all() for photo in photos]))

    @property
    def copies(self) -> Copies:
        first, second = self.swapped.values()
        return Copies(first.rows + second.rows, first.samples + second.samples)

    def outcome(self, judge: Judge, is_right: np.ndarray) -> Outcome:
        """In the direction in which the verdicts follow most."""
        outcomes = []
        for side, (rows, samples) in self.swapped.items():
            follows = np.isin(judge(samples, rows), self.classes[side]) & is_right[rows] if rows else np.zeros(0, bool)
            control = Tally(0, 0)
            if follows.sum() >= FEWEST_FOLLOWED:
                within = side != self.cue.is_lent  # the very same photos, where they can be
                tried = [row for row in self.rows[within] if is_right[row]]
                own, changed = self._changed(tried, within)
                turned = judge(changed, own) != [sample.label for sample in changed] if own else []
                control = Tally(int(sum(turned)), len(tried))  # a photo that cannot take more of it stays as it is
            examples = [samples[index].image() for index in follows.nonzero()[0][:SHOWN]]
            outcomes.append(Outcome(Tally(int(follows.sum()), int(is_right[rows].sum())), control, examples))
        return max(outcomes, key=lambda outcome: (self.misleads(outcome), outcome.excess, outcome.followed.images))

    def misleads(self, outcome: Outcome) -> bool:
        limit = BY_CHANCE_IF_GIVEN_AWAY if self.is_giveaway else BY_CHANCE
        return outcome.followed.right >= FEWEST_FOLLOWED and outcome.excess >= FOLLOWED and outcome.by_chance < limit

    def explains(self, other: "Trial") -> bool:
        """Whether swapping this cue goes half of the way to swapping that one, as a black frame does for colour."""
        ways = []
        for row, sample in list(zip(*self.copies, strict=True))[::3]:
            before = self.subjects.photo(row)
            change = other.cue.measure(Photo(sample.image(), before.occurrence)) - other.cue.measure(before)
            way = other.shift / other.spread * (-1 if sample.label in other.classes[True] else 1)
            ways.append(change / other.spread @ way / (way @ way + 1e-9))
        return bool(ways) and np.median(ways) > 0.5

    @property
    def sides(self) -> list[str]:
        names = [some_of([self.subjects.names[label] for label in self.classes[side]], 3) for side in (True, False)]
        return names if len(self.classes[False]) == 1 else [names[0], "the other classes"]

    def _changed(self, rows: list[int], side: bool) -> Copies:
        """With that side's cue. No photo is its own donor."""

        def changed(place: int) -> Image.Image | None:
            donors = [row for row in self.rows[side] if row != rows[place]] or rows
            photo, donor = map(self.subjects.photo, (rows[place], donors[place % len(donors)]))
            return self.cue.swap(photo, donor, self.shift if side else -self.shift)

        images = hardware.on_every_core(changed, range(len(rows)))
        made = {row: image for row, image in zip(rows, images, strict=True) if image}
        labels = [self.subjects.samples[row].label for row in made]
        return Copies(list(made), [*map(Sample, ["changed photo"] * len(made), labels, map(np.asarray, made.values()))])


class Finding(NamedTuple):
    trial: Trial
    outcome: Outcome
    after: Outcome | None = None  # once the model was mended

    @property
    def misleads(self) -> bool:
        return self.trial.misleads(self.after or self.outcome)

    @property
    def is_untested(self) -> bool:
        """Whether the cue could be given to hardly any photo."""
        return len(self.trial.copies.rows) < len(self.trial.rows[True]) / 3

    @property
    def shortcut(self) -> Shortcut:
        trial, (followed, control, _) = self.trial, self.outcome
        sentence = f"The photos of {trial.sides[0]} differ from those of {trial.sides[1]} in their {trial.cue.name}"
        counts = f"with that swapped, {followed.right} of {followed.images} verdicts followed"
        if self.is_untested and not trial.misleads(self.outcome):
            advice = "Partwise cannot imitate that, so the model may go by it. Use the same sources for all classes."
            return Shortcut(kind=trial.kind, sentence=f"{sentence}. {advice}")
        if not trial.misleads(self.outcome):
            return Shortcut(kind=trial.kind, sentence=f"{sentence}. The model was not seen to go by it: {counts}.")
        sentence += f", and the model {'went' if self.after else 'goes'} by it: {counts}, where the same change within "
        sentence += f"a class turned {control.right} of {control.images}."
        if self.after:
            sentence += f" It was fitted again to ignore that, and now {self.after.followed.right} of "
            sentence += f"{self.after.followed.images} follow."
        if self.misleads:
            sentence += f" Add training photos in which all classes have the same {trial.cue.name}."
        return Shortcut(kind=trial.kind, sentence=sentence, mended=bool(self.after) and not self.misleads)

    @property
    def pictures(self) -> dict[str, list[Image.Image]]:
        """Rows of photos that show it, under their captions."""
        trial = self.trial
        rows = {
            f"{trial.cue.name.capitalize()}: {name}": [trial.subjects.photo(row).image for row in own[:SHOWN]]
            for name, own in zip(trial.sides, trial.rows.values(), strict=True)
        }
        if trial.misleads(self.outcome):
            rows[f"With the {trial.cue.name} swapped, these verdicts followed"] = self.outcome.examples
        return rows


def find_shortcuts(subjects: Subjects, judge: Judge, is_right: np.ndarray, each: int = 20) -> list[Finding]:
    """For each cue that sets classes apart, and for the background. Those that the verdicts follow most come first."""
    trials = list(_trials(subjects, each))
    outcomes = progress.counted("Checking for shortcuts", (t.outcome(judge, is_right) for t in trials), len(trials))
    findings = [Finding(trial, outcome) for trial, outcome in zip(trials, outcomes, strict=True)]
    most = max((found.outcome.excess for found in findings), default=0)
    # Cues overlap, as a tint and saturation do. Of those that verdicts follow alike, `CUES` has the likelier first.
    return sorted(findings, key=lambda found: (not found.misleads, found.misleads and found.outcome.excess < most / 2))


def worth_telling(findings: Sequence[Finding]) -> list[Finding]:
    """What the verdicts follow, and what gives the classes away. Each cause is told once."""
    told: list[Finding] = []
    for found in findings:
        trial, outcome, _ = found
        causes = [earlier for earlier in told if earlier.trial.explains(trial)]
        if trial.kind == "background":  # it has a colour too, but a tint that lies on the subject is followed more
            causes = [each for each in causes if each.trial.kind == "border" or each.outcome.excess > outcome.excess]
        is_unknown = found.is_untested and trial.kind == "texture" and trial.has_background
        is_quiet = not (told or found.is_untested)
        if not causes and (trial.misleads(outcome) or (trial.is_giveaway and (is_unknown or is_quiet))):
            told.append(found)
    return told


def standard_ranks(measures: np.ndarray) -> np.ndarray:
    ranks = rankdata(measures.round(4), axis=0)
    return (ranks - ranks.mean(axis=0)) / (ranks.std(axis=0) + 1e-6)


def separations(ranks: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The area under the ROC curve of a ridge regression, left one out, for each column of `members`."""
    targets, (left, singular, _) = members - members.mean(axis=0), np.linalg.svd(ranks, full_matrices=False)
    shrunk = left * singular**2 / (singular**2 + ranks.shape[1])
    leverage = (shrunk * left).sum(axis=1, keepdims=True)
    scores = ((shrunk @ (left.T @ targets) - leverage * targets) / (1 - leverage)).round(6)
    gaps = (score[inside, None] - score[~inside] for score, inside in zip(scores.T, members.T, strict=True))
    return np.array([(np.sign(gap).mean() + 1) / 2 for gap in gaps])


def _ways_to_split(ranks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(photos, splits): each class against the rest, and the classes on either side of their widest gap."""
    classes = np.unique(labels)
    if len(classes) < 4:
        return labels[:, None] == (classes if len(classes) == 3 else classes[:1])
    means = np.stack([ranks[labels == label].mean(axis=0) for label in classes])
    places = means @ np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2][0]
    order = places.argsort(kind="stable")
    cut = 2 + np.diff(places[order])[1:-1].argmax()
    smaller = min(np.split(classes[order], [cut]), key=len)
    return np.column_stack([labels[:, None] == classes, np.isin(labels, smaller)])


def _trials(subjects: Subjects, each: int) -> Iterator[Trial]:
    labels = np.array([sample.label for sample in subjects.samples])
    if len(classes := np.unique(labels)) < 2:
        return
    order = np.array(random.Random(0).sample(range(len(labels)), len(labels)))
    most = max(MEASURED // len(classes), FEWEST_MEASURED)
    rows = order[np.isin(order, np.concatenate([order[labels[order] == label][:most] for label in classes]))]

    def measured(row: int) -> list[np.ndarray]:
        photo = subjects.photo(row)
        return [cue.measure(photo) for cue in CUES.values()]

    for kind, measures in zip(CUES, zip(*hardware.on_every_core(measured, rows), strict=True), strict=True):
        trial = Trial(kind, subjects, rows, np.stack(measures), each)
        if trial.is_telling or kind == "background":
            yield trial
