"""How far an accuracy can be trusted: intervals, each class by itself, and plain warnings. Needs no torch."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from partwise.data.listing import some_of

FEW_TESTS = 30  # below this many test images, even a perfect score leaves an interval of over 10 points
FEW_IN_CLASS = 10  # and below this many, a class's leaves one of over 25
WEAK = 0.6  # a class's accuracy

Confusion = Sequence[tuple[int, int, int]]  # true class, predicted class, images


class Estimate(NamedTuple):
    share: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.share:.0%} (95% interval: {self.low:.0%} to {self.high:.0%})"


class Tally(NamedTuple):
    right: int
    images: int

    @property
    def estimate(self) -> Estimate:
        """With Wilson's interval, which stays honest at 0 and at 100%."""
        from scipy.stats import binomtest

        low, high = binomtest(self.right, self.images).proportion_ci(method="wilson")
        return Estimate(self.right / self.images, float(low), float(high))


def tallies(confusion: Confusion) -> dict[int, Tally]:
    """Of each class that has images."""
    right: Counter[int] = Counter()
    images: Counter[int] = Counter()
    for true, guess, count in confusion:
        images[true] += count
        right[true] += count * (true == guess)
    return {label: Tally(right[label], images[label]) for label in sorted(images)}


def overall(confusion: Confusion) -> Tally:
    return Tally(*map(sum, zip(*tallies(confusion).values(), strict=True)))


def balanced(confusion: Confusion) -> Estimate:
    """The mean of the classes' accuracies. Their intervals are combined by Zou and Donner's method (MOVER)."""
    each = [tally.estimate for tally in tallies(confusion).values()]
    mean = sum(one.share for one in each) / len(each)
    below = math.hypot(*(one.share - one.low for one in each)) / len(each)
    above = math.hypot(*(one.high - one.share for one in each)) / len(each)
    return Estimate(mean, mean - below, mean + above)


def accuracy_warnings(labels: Sequence[str], test: Confusion, cross_validated: Confusion | None) -> list[str]:
    """Cross-validation, where there is any, has scored every image, so it judges the classes."""
    warnings, tested, evidence = [], overall(test), cross_validated or test
    if tested.images < FEW_TESTS:
        low, high = tested.estimate[1:]
        warnings.append(
            f"{tested.images} test images prove {'nothing' if tested.images < FEW_IN_CLASS else 'little'}: "
            f"the true score may be anywhere from {low:.0%} to {high:.0%}."
            + " Go by the cross-validation, and add photos."
            * bool(cross_validated)
        )
    by_class, chance = tallies(evidence), 1 / len(labels)
    if (fair := balanced(evidence)).low <= chance:
        warnings.append(f"The model may be no better than guessing: it scores {fair}, and chance is {chance:.0%}.")
    weak = sorted((tally.estimate.share, label) for label, tally in by_class.items() if tally.estimate.share < WEAK)
    if weak:
        named = [f"{labels[label]} ({by_class[label].right} of {by_class[label].images} found)" for _, label in weak]
        warnings.append(f"The model often misses {some_of(named)}. More photos of these would help most.")
    if rare := [
        f"{labels[label]} ({tally.images})" for label, tally in by_class.items() if tally.images < FEW_IN_CLASS
    ]:
        warnings.append(f"There are too few images to judge {some_of(rare)}.")
    return warnings


def summary(confusion: Confusion, what: str) -> str:
    """`what` says how the images were scored, as in "On 24 test images"."""
    scores, fair = overall(confusion).estimate, balanced(confusion)
    sentence = f"{what}, it was right on {scores}."
    return sentence + f" With all classes weighing the same: {fair}." * (f"{fair.share:.0%}" != f"{scores.share:.0%}")
