"""The statistics of a study of usefulness: does an explanation help people tell right verdicts from wrong ones?

Everything follows from two rates in each arm: how often people accept a right verdict, and a wrong one. The two count
equally, however many of each were answered.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from partwise.study.arms import ARMS
from partwise.study.design import UNEXPLAINED
from partwise.study.intervals import Estimate, Sample
from partwise.study.responses import Counts, Judgement, included


class Measure(NamedTuple):
    """constant + on_right × (right verdicts accepted) + on_wrong × (wrong verdicts accepted)"""

    on_right: float
    on_wrong: float
    constant: float = 0


MEASURES = {
    "wrong_caught": Measure(0, -1, 1),
    "right_kept": Measure(1, 0),
    "accuracy": Measure(0.5, -0.5, 0.5),
    "trust": Measure(0.5, 0.5),
}
POOLED = {  # over all arms with an explanation, against the one without
    "accuracy": MEASURES["accuracy"],
    "trust": MEASURES["trust"],
    "right_accepted": Measure(1, 0),
    "wrong_accepted": Measure(0, 1),
}


@dataclass(frozen=True)
class Usefulness:
    counts: Counts
    people: dict[str, int]  # by arm
    arms: dict[str, dict[str, Estimate]]  # by arm and measure
    differences: dict[tuple[str, str], dict[str, Estimate]]  # the first arm less the second
    pooled: dict[str, Estimate]
    verdicts: dict[str, dict[str, int]]  # how many right and wrong ones were judged, and explained


def analyse(judgements: Sequence[Judgement]) -> Usefulness:
    kept, counts = included(judgements)
    sample = Sample([each.participant for each in kept], [each.image for each in kept])
    accepted, right = np.array([(each.answer >= 3, each.right) for each in kept]).T
    names = {each.arm for each in kept}
    order = [*(name for name in ARMS if name in names), *sorted(names - {*ARMS})]
    arms = {name: np.array([each.arm == name for each in kept]) for name in order}
    explained = np.array([each.arm != UNEXPLAINED for each in kept])

    def estimate(measure: Measure, *groups: NDArray[np.bool_]) -> Estimate:
        """In one group of the answers, or in one less another."""
        means = [
            (sign * factor, np.where(group & verdicts, accepted, np.nan))
            for sign, group in zip((1, -1), groups, strict=False)
            for factor, verdicts in ((measure.on_right, right), (measure.on_wrong, ~right))
            if factor
        ]
        return sample.contrast(means, (0, 1), measure.constant) if len(groups) == 1 else sample.contrast(means, (-1, 1))

    def measured(*names: str) -> dict[str, Estimate]:
        return {key: estimate(measure, *(arms[name] for name in names)) for key, measure in MEASURES.items()}

    pools = {"explained": [explained], "unexplained": [~explained], "gain": [explained, ~explained]}
    return Usefulness(
        counts=counts,
        people={name: len({each.participant for each in kept if each.arm == name}) for name in order},
        arms={name: measured(name) for name in order},
        differences={(later, earlier): measured(later, earlier) for earlier, later in combinations(order, 2)},
        pooled={f"{key}_{pool}": estimate(POOLED[key], *pools[pool]) for key in POOLED for pool in pools},
        verdicts={
            key: {"judged": int(verdicts.sum()), "explained": int(explained[verdicts].sum())}
            for key, verdicts in (("right_verdicts", right), ("wrong_verdicts", ~right))
        },
    )
