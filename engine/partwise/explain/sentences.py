"""Plain sentences on the questions that follow a verdict. The verdict's own are in story.py."""

import math

from partwise.checkpoint.card import Card
from partwise.explain.explanation import Explanation
from partwise.explain.results import Contest
from partwise.explain.spot import Spot
from partwise.explain.story import listed, percent, the

LISTED_CLASSES = 3


def scope(card: Card) -> str:
    return f"It always names one of {len(card.classes)} {card.recipe.about.classes}."


def fallback(explanation: Explanation) -> str | None:
    """What the model is sure of, when it is not sure of the class."""
    if explanation.unfamiliar or (node := explanation.surest_group) is None:
        return None
    labels = [explanation.card.labels[leaf] for leaf in explanation.model.tree.leaves(node)]
    name = explanation.model.node_names[node]
    if len(labels) <= LISTED_CLASSES:
        group = listed(labels, "or")
    else:
        group = f"one of these {name}" if name.startswith(f"{len(labels)} ") else f"one of {len(labels)}: “{name}”"
    return f"Unsure which, but {percent(explanation.mass(node))} sure it is {group}."


def rules_differ(explanation: Explanation, rule: str) -> str:
    ends = {name.endswith("hard"): explanation.card.labels[leaf] for name, leaf in explanation.leaves(rule).items()}
    if len(ends) == 1:
        return f"Soft and hard both end at {ends.popitem()[1]}."
    dashed = "soft" if rule.endswith("hard") else "hard"
    return (
        f"The hard rule ends at {ends[True]}. The soft rule, which weighs every path, ends at {ends[False]}. "
        f"The {dashed} rule's path is dashed."
    )


def decided_by(explanation: Explanation, contest: Contest) -> str:
    """Which concept did most for each side of a contest."""
    first, second = (explanation.model.node_names[node] for node in (contest.first, contest.second))
    ranked = sorted(zip(contest.shares, explanation.card.concepts, strict=True))
    (least, dissenter), (most, leader) = ranked[0], ranked[-1]
    if most <= 0:
        return f"No part sets {first} apart from {second}."
    sentence = f"The {leader} did most to put {first} ahead of {second}"
    return f"{sentence}, though the {dissenter} looked more like {second}." if least < -0.1 * most else f"{sentence}."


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
        return f"Without the marked patches, {part} would lose all of the lead, and speak for {rival} instead."
    return f"Without the marked patches, {part} would lose {spot.share:.0%} of the lead over {rival}."


def smallest_sets(explanation: Explanation) -> tuple[str, str]:
    """What is enough for the verdict, and what would flip it."""
    keep, flip = explanation.smallest_sets
    if keep is None:
        return "No part is left to keep.", "No part is left to take away."
    enough = f"From {the(keep.concepts)} alone, the verdict is still {keep.label} ({percent(keep.probability)})."
    if flip is None:
        return enough, "Nothing flips it: every set of parts gives the same verdict."
    return enough, f"Without {the(flip.concepts)}, it becomes {flip.label} ({percent(flip.probability)})."
