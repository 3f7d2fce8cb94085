"""Before a study opens: how long it takes, and how wide its intervals will be.

Both rest on the assumptions below, which no real participant has tested. A pilot gives better figures.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import stdtrit

from partwise.study.design import Design, Item, Kind
from partwise.study.intervals import MIN_CLUSTERS
from partwise.study.plan import Role, Step, Task, make_plan

WORDS_PER_SECOND = 3.3
INSTRUCTION_SECONDS = 20
LOOK_SECONDS = 5  # at the image of any step
PART_SECONDS = {Task.RANK: 1.5, Task.RATE: 0.5, Task.JUDGE: 1.0}


class Spread(NamedTuple):
    """Standard deviations of a measure: between people, between images, and of what is left in one answer."""

    people: float
    images: float
    noise: float


RATING = Spread(0.5, 0.35, 0.7)
RATING_GAP = Spread(0.4, 0.1, 0.85)  # each person rates an image once, so its appeal is noise here
TAU = Spread(0.1, 0.15, 0.22)
GAIN = Spread(0.08, 0.08, 0.47)  # in the share of verdicts that are accepted, or judged correctly


@dataclass(frozen=True)
class Forecast:
    minutes: float
    margins: dict[str, float | None]  # half of each 95% interval's width; None where there will be no interval


def forecast(design: Design, items: Sequence[Item], people: int) -> Forecast:
    seconds = len(design.consent.split()) / WORDS_PER_SECOND + sum(map(_seconds, make_plan(design, items, 1, {})))
    answers = people * design.images_per_person
    images = min(len(items) - 1, answers)

    def margin(spread: Spread, *groups: float) -> float | None:
        """groups: the share of the answers in each of the means that the measure compares."""
        if min(people, images, *(group * answers for group in groups)) < MIN_CLUSTERS:
            return None
        noise = sum(spread.noise**2 / (group * answers) for group in groups)
        parts = [(spread.people**2 / people, people - 1), (spread.images**2 / images, images - 1)]
        variance = sum(part for part, _ in parts) + noise
        # Satterthwaite's, as in the analysis, where each cluster's variance holds the noise too.
        freedom = variance**2 / sum((part + noise) ** 2 / count for part, count in parts)
        return float(stdtrit(max(freedom, min(people, images) - 1), 0.975)) * variance**0.5

    if design.kind == Kind.USEFULNESS:
        gain = margin(GAIN, 0.5, 0.5) if images >= 2 * MIN_CLUSTERS else None  # right and wrong ones count apart
        margins = dict.fromkeys(("Gain in accuracy", "Gain in trust"), gain)
    else:
        real = 1 - design.shuffled_share
        margins = {
            "Mean rating": margin(RATING, real),
            "Real less shuffled": margin(RATING_GAP, real, design.shuffled_share),
            "Kendall's tau": margin(TAU, 1),
        }
    return Forecast(seconds / 60, dict(margins))


def sentences(design: Design, items: Sequence[Item], people: int) -> list[str]:
    expected = forecast(design, items, people)

    def reach(margin: float | None) -> str:
        if margin is None:
            return "too few answers for one"
        return f"±{100 * margin:.0f} points" if design.kind == Kind.USEFULNESS else f"±{margin:.2f}"

    widths = "; ".join(f"{measure}: {reach(margin)}" for measure, margin in expected.margins.items())
    return [
        f"Each person will need about {max(round(expected.minutes), 1)} min.",
        f"95% intervals to expect from {people} people. {widths}.",
    ]


def _seconds(step: Step) -> float:
    if step.role == Role.INSTRUCTIONS:
        return INSTRUCTION_SECONDS
    return LOOK_SECONDS + PART_SECONDS[step.task] * len(step.concepts)
