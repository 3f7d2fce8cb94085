"""Plain sentences on the questions that follow a verdict. The verdict's own are in story.py."""

import math

from partwise.checkpoint.card import Card
from partwise.explain.explanation import Explanation
from partwise.explain.results import Contest
from partwise.explain.spot import Spot
from partwise.explain.story import percent, the


def scope(card: Card) -> str:
    return f"It always names one of {len(card.classes)} {card.recipe.about.classes}."


def total(explanation: Explanation, contest: Contest) -> str:
    """What a contest's bars add up to."""
    if not explanation.additive:
        return f"The bars add up to a lead of {contest.total:.1%} in probability."
    odds = "over 1,000" if contest.total > math.log(1000) else f"{math.exp(contest.total):.3g}"
    return f"The bars are log-odds, and add up to {contest.total:.2f}" + (
        "." if explanation.unfamiliar else f": odds of {odds} to 1."
    )


def spot_effect(spot: Spot, rival: str) -> str:
    """What the spot's part loses without it."""
    part = f"the {spot.concept}"
    if spot.share > 1:
        return f"Without the ringed spot, {part} would lose all of the lead, and speak for {rival} instead."
    return f"Without the ringed spot, {part} would lose {spot.share:.0%} of the lead over {rival}."


def smallest_sets(explanation: Explanation) -> tuple[str, str]:
    """What is enough for the verdict, and what would flip it."""
    keep, flip = explanation.smallest_sets
    if keep is None:
        return "No part is left to keep.", "No part is left to take away."
    enough = f"From {the(keep.concepts)} alone, the verdict is still {keep.label} ({percent(keep.probability)})."
    if flip is None:
        return enough, "Nothing flips it: every set of parts gives the same verdict."
    return enough, f"Without {the(flip.concepts)}, it becomes {flip.label} ({percent(flip.probability)})."
