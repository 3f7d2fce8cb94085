"""What one participant sees, and in which order. A plan follows from the seed and the arrival number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from random import Random
from typing import TypeVar

from partwise.errors import PartwiseError
from partwise.study.design import PRACTICE, Design, Item, Kind, Shown
from partwise.study.responses import JUDGEMENTS

RATINGS = (1, 2, 3, 4, 5)

Answer = list[str] | int | None
"""Concepts from most to least important, a rating, a judgement, or nothing after a page of instructions."""

Load = Mapping[tuple[int, bool], int]
"""How many answers each item has or is due, by its number and by whether its concepts are shown."""

T = TypeVar("T")


class Task(StrEnum):
    RANK = "rank"
    RATE = "rate"
    JUDGE = "judge"


class Role(StrEnum):
    INSTRUCTIONS = "instructions"
    PRACTICE = "practice"
    TRIAL = "trial"
    CHECK = "check"


@dataclass(frozen=True)
class Step:
    """One screen. A ranking step holds no weights, so a page cannot give them away."""

    task: Task
    role: Role
    item: int = PRACTICE
    concepts: list[str] = field(default_factory=list)  # in the order shown; none for a verdict without its explanation
    weights: list[float] = field(default_factory=list)  # as shown, one for each concept
    shuffled: bool = False
    expected: Answer = None  # what an attention check asks for

    def validate(self, answer: object) -> None:
        """Answers come from a browser, so their shape cannot be taken on trust."""
        if self.role == Role.INSTRUCTIONS:
            valid = answer is None
        elif self.task == Task.RATE:
            valid = type(answer) is int and answer in RATINGS
        elif self.task == Task.JUDGE:
            valid = type(answer) is int and answer in JUDGEMENTS
        else:
            valid = isinstance(answer, list) and sorted(answer, key=repr) == sorted(self.concepts, key=repr)
        if not valid:
            raise PartwiseError("That answer is incomplete. Please answer again.")


def make_plan(design: Design, items: Sequence[Item], arrival: int, load: Load) -> list[Step]:
    plan = _judging if design.kind == Kind.USEFULNESS else _ranking_then_rating
    return plan(design, items[PRACTICE], items[PRACTICE + 1 :], load, Random(f"{design.seed}/{arrival}"))


def _ranking_then_rating(
    design: Design, practice: Item, trials: Sequence[Item], load: Load, random: Random
) -> list[Step]:
    """Every ranking comes before the first weight is shown."""
    chosen = _least_seen(trials, design.images_per_person, True, load, random)
    return [
        Step(Task.RANK, Role.INSTRUCTIONS),
        _ranking(practice, Role.PRACTICE, random),
        *_spread(
            [_ranking(item, Role.TRIAL, random) for item in _shuffled(chosen, random)],
            [_ranking_check(practice, random) for _ in range(design.attention_checks)],
            random,
        ),
        Step(Task.RATE, Role.INSTRUCTIONS),
        *_spread(
            _ratings(chosen, design, random),
            [_rating_check(practice, design.shown, random) for _ in range(design.attention_checks)],
            random,
        ),
    ]


def _judging(design: Design, practice: Item, trials: Sequence[Item], load: Load, random: Random) -> list[Step]:
    """Half of the verdicts are wrong, and half of each sort come with their explanation. No image comes twice."""
    half = design.images_per_person // 2

    def explained_so_far(right: bool) -> int:
        return sum(load.get((item.number, True), 0) for item in trials if item.right == right)

    behind = min(_shuffled((True, False), random), key=explained_so_far)
    steps = []
    for right in (True, False):
        left = [item for item in trials if item.right == right]
        explained = (half + (right == behind)) // 2  # if `half` is odd, the sort that is behind gets one more
        for shown, count in ((design.shown, explained), (None, half - explained)):
            chosen = _least_seen(left, count, shown is not None, load, random)
            left = [item for item in left if item not in chosen]
            steps += [_judgement(item, Role.TRIAL, shown) for item in chosen]
    # A check dictates "wrong", which someone who accepts everything would not say by habit.
    check = _judgement(practice, Role.CHECK, None)
    checks = [replace(check, expected=random.choice((1, 2))) for _ in range(design.attention_checks)]
    return [
        Step(Task.JUDGE, Role.INSTRUCTIONS),
        _judgement(practice, Role.PRACTICE, design.shown),
        *_spread(_shuffled(steps, random), checks, random),
    ]


def _least_seen(items: Sequence[Item], count: int, with_concepts: bool, load: Load, random: Random) -> list[Item]:
    def seen(item: Item) -> tuple[int, int]:
        return load.get((item.number, with_concepts), 0), load.get((item.number, not with_concepts), 0)

    return sorted(_shuffled(items, random), key=seen)[:count]


def _shuffled(values: Sequence[T], random: Random) -> list[T]:
    return random.sample(values, len(values))


def _deranged(values: Sequence[T], random: Random) -> list[T]:
    """A random order in which nothing keeps its place. Needs two values or more."""
    while True:
        order = _shuffled(range(len(values)), random)
        if all(old != new for new, old in enumerate(order)):
            return [values[old] for old in order]


def _spread(trials: list[Step], checks: list[Step], random: Random) -> list[Step]:
    """Each check follows a trial of its own, so no two come together."""
    steps = list(trials)
    places = random.sample(range(1, len(trials) + 1), min(len(checks), len(trials)))
    for place, check in zip(sorted(places, reverse=True), checks, strict=False):
        steps.insert(place, check)
    return steps


def _ranking(item: Item, role: Role, random: Random) -> Step:
    return Step(Task.RANK, role, item.number, _shuffled(sorted(item.weights), random))


def _ranking_check(item: Item, random: Random) -> Step:
    """Dictates an order, which clicking from left to right never gives."""
    concepts = _shuffled(sorted(item.weights), random)
    return Step(Task.RANK, Role.CHECK, item.number, concepts, expected=_deranged(concepts, random))


def _ratings(items: Sequence[Item], design: Design, random: Random) -> list[Step]:
    # Rounded at random, so that the share is right on average even when each person sees few images.
    controls = int(design.shuffled_share * len(items) + random.random())
    order = _shuffled(items, random)
    return _shuffled(
        [_rating(item, design.shown, index < controls, random) for index, item in enumerate(order)], random
    )


def _rating(item: Item, shown: Shown, shuffled: bool, random: Random) -> Step:
    """Heaviest first in both conditions, so that only the pairing of parts and weights tells them apart."""
    concepts, weights = _bars(item, shown)
    return Step(
        Task.RATE, Role.TRIAL, item.number, _deranged(concepts, random) if shuffled else concepts, weights, shuffled
    )


def _rating_check(item: Item, shown: Shown, random: Random) -> Step:
    """Dictates a low rating, which someone who agrees with everything would not give by habit."""
    return Step(Task.RATE, Role.CHECK, item.number, *_bars(item, shown), expected=random.choice((1, 2)))


def _judgement(item: Item, role: Role, shown: Shown | None) -> Step:
    concepts, weights = _bars(item, shown) if shown else ([], [])
    return Step(Task.JUDGE, role, item.number, concepts, weights)


def _bars(item: Item, shown: Shown) -> tuple[list[str], list[float]]:
    figures = item.bars[shown]
    concepts = sorted(figures, key=lambda concept: (-figures[concept], concept))
    return concepts, [figures[concept] for concept in concepts]
