"""What one participant sees, and in which order. A plan follows from the seed and the arrival number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from random import Random
from typing import TypeVar

from partwise.errors import PartwiseError
from partwise.study.design import PARTS, PRACTICE, UNEXPLAINED, BarKind, Design, Item, Kind
from partwise.study.responses import JUDGEMENTS

RATINGS = (1, 2, 3, 4, 5)

Answer = list[str] | int | None
"""Concepts from most to least important, a rating, a judgement, or nothing after a page of instructions."""

Load = Mapping[tuple[int, str | None], int]
"""How many answers each item has or is due, by its number and the arm."""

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
    concepts: list[str] = field(default_factory=list)  # to rank or rate, in the order shown
    weights: list[float] = field(default_factory=list)  # as shown, one for each concept
    shuffled: bool = False
    expected: Answer = None  # what an attention check asks for
    arm: str | None = None  # whose explanation comes with a verdict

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


def arm_of(design: Design, arrival: int) -> str | None:
    """Permuted blocks: people come in rounds of one for each arm, and each round has a random order of its own."""
    if not design.arms:
        return None
    block, place = divmod(arrival - 1, len(design.arms))
    return _shuffled(design.arms, Random(f"{design.seed}/arms/{block}"))[place]


def make_plan(design: Design, items: Sequence[Item], arrival: int, load: Load) -> list[Step]:
    """The people of one round get the same images in the same order, unless somebody before them left early."""
    random = Random(f"{design.seed}/{(arrival - 1) // len(design.arms) if design.arms else arrival}")
    if design.kind == Kind.USEFULNESS:
        return _judging(design, items[PRACTICE + 1 :], arm_of(design, arrival), load, random)
    return _ranking_then_rating(design, items, load, random)


def _ranking_then_rating(design: Design, items: Sequence[Item], load: Load, random: Random) -> list[Step]:
    """Every ranking comes before the first weight is shown."""
    practice, *trials = items
    chosen = _least_seen(trials, design.images_per_person, None, load, random)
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


def _judging(design: Design, trials: Sequence[Item], arm: str | None, load: Load, random: Random) -> list[Step]:
    """Half of the verdicts are wrong, and no image comes twice. Without an arm, half of each sort are explained."""
    half = design.images_per_person // 2
    load = {(number, each): count for (number, each), count in load.items() if arm in (None, each)}

    def explained_so_far(right: bool) -> int:
        return sum(load.get((item.number, PARTS), 0) for item in trials if item.right == right)

    behind = min(_shuffled((True, False), random), key=explained_so_far)
    steps = []
    for right in (True, False):
        left = [item for item in trials if item.right == right]
        explained = (half + (right == behind)) // 2  # if `half` is odd, the sort that is behind gets one more
        for each, count in [(arm, half)] if arm else [(PARTS, explained), (UNEXPLAINED, half - explained)]:
            chosen = _least_seen(left, count, each, load, random)
            left = [item for item in left if item not in chosen]
            steps += [Step(Task.JUDGE, Role.TRIAL, item.number, arm=each) for item in chosen]
    # A check dictates "wrong", which someone who accepts everything would not say by habit.
    dictated = random.choices((1, 2), k=design.attention_checks)
    checks = [Step(Task.JUDGE, Role.CHECK, expected=answer, arm=arm or UNEXPLAINED) for answer in dictated]
    return [
        Step(Task.JUDGE, Role.INSTRUCTIONS),
        Step(Task.JUDGE, Role.PRACTICE, arm=arm or PARTS),
        *_spread(_shuffled(steps, random), checks, random),
    ]


def _least_seen(items: Sequence[Item], count: int, arm: str | None, load: Load, random: Random) -> list[Item]:
    def seen(item: Item) -> list[int]:
        return [load.get((item.number, each), 0) for each in (arm, PARTS, UNEXPLAINED)]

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
    """Heaviest first in both conditions, so that only the pairing of parts and weights tells them apart."""
    # Rounded at random, so that the share is right on average even when each person sees few images.
    controls = int(design.shuffled_share * len(items) + random.random())
    steps = []
    for index, item in enumerate(_shuffled(items, random)):
        concepts, weights = item.sorted_bars(design.shown)
        concepts = _deranged(concepts, random) if index < controls else concepts
        steps.append(Step(Task.RATE, Role.TRIAL, item.number, concepts, weights, shuffled=index < controls))
    return _shuffled(steps, random)


def _rating_check(item: Item, shown: BarKind, random: Random) -> Step:
    """Dictates a low rating, which someone who agrees with everything would not give by habit."""
    return Step(Task.RATE, Role.CHECK, item.number, *item.sorted_bars(shown), expected=random.choice((1, 2)))
