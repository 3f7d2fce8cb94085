"""The statistics of a study of usefulness: does an explanation help people tell right verdicts from wrong ones?

Everything follows from four rates: how often people accept a verdict that is right or wrong, shown with or
without its explanation. Right and wrong verdicts count equally, however many of each were answered.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partwise.study.intervals import Estimate, Panel
from partwise.study.responses import Judgement, included

SHARE, GAIN = (0, 1), (-1, 1)


@dataclass(frozen=True)
class Effect:
    explained: Estimate
    unexplained: Estimate
    gain: Estimate


@dataclass(frozen=True)
class Verdicts:
    judged: int
    explained: int  # of those


@dataclass(frozen=True)
class Usefulness:
    participants: int
    excluded: int
    images: int
    responses: int
    right_verdicts: Verdicts
    wrong_verdicts: Verdicts
    accuracy: Effect  # right verdicts accepted and wrong ones rejected; chance is a half
    trust: Effect  # verdicts accepted, right or wrong
    right_accepted: Effect
    wrong_accepted: Effect


def analyse(judgements: Sequence[Judgement]) -> Usefulness:
    kept = included(judgements)
    panel = Panel([each.participant for each in kept], [each.image for each in kept])
    accepted, right, explained = np.array([(each.accepted, each.right, each.explained) for each in kept]).T

    def effect(on_right: float, on_wrong: float, constant: float = 0) -> Effect:
        """Of constant + on_right × (right verdicts accepted) + on_wrong × (wrong verdicts accepted)."""
        with_it, without = (
            [
                (factor, np.where(arm & verdicts, accepted, np.nan))
                for factor, verdicts in ((on_right, right), (on_wrong, ~right))
                if factor
            ]
            for arm in (explained, ~explained)
        )
        difference = with_it + [(-factor, values) for factor, values in without]
        return Effect(
            panel.contrast(with_it, SHARE, constant),
            panel.contrast(without, SHARE, constant),
            panel.contrast(difference, GAIN),
        )

    return Usefulness(
        participants=len({each.participant for each in kept}),
        excluded=len({each.participant for each in judgements if each.excluded}),
        images=len({each.image for each in kept}),
        responses=len(kept),
        right_verdicts=Verdicts(int(right.sum()), int(explained[right].sum())),
        wrong_verdicts=Verdicts(int((~right).sum()), int(explained[~right].sum())),
        accuracy=effect(0.5, -0.5, constant=0.5),
        trust=effect(0.5, 0.5),
        right_accepted=effect(1, 0),
        wrong_accepted=effect(0, 1),
    )
