"""Plain sentences made from an explanation's numbers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from partwise.checkpoint.card import Card
from partwise.explain.results import Concept, Contest

if TYPE_CHECKING:
    from partwise.explain.explanation import Explanation

CARRIED = 2 / 3  # the concepts named hold at least this share of all that spoke for the verdict
LISTED_CLASSES = 3


def percent(share: float) -> str:
    """Never rounds to a certainty that the model does not have."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def listed(words: Sequence[str], last: str = "and") -> str:
    if len(words) < 2:
        return "".join(words)
    if any(f" {last} " in word for word in words):
        return f"{', '.join(words[:-1])}, {last} {words[-1]}"
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def summary(explanation: "Explanation") -> str:
    """Which concepts carried the verdict, and against which rival."""
    if not explanation.decided:
        return "With no concept to look at, the model has no verdict."
    rival = explanation.ranking[1]
    shares = sorted(zip(explanation.against(rival).shares, explanation.card.concepts, strict=True), reverse=True)
    support, carried, carriers = sum(max(share, 0) for share, _ in shares), 0.0, []
    for share, name in shares:
        carriers.append(f"the {name}")
        if (carried := carried + share) >= CARRIED * support:
            break
    rival_label = explanation.card.labels[rival]
    sentence = f"{listed(carriers)} did most to put {explanation.label} ahead of {rival_label}"
    if shares[-1][0] < -0.1 * support:
        sentence += f", though the {shares[-1][1]} spoke for {rival_label}"
    return f"T{sentence[1:]}."


def runners_up(explanation: "Explanation") -> str:
    labels, probabilities = explanation.card.labels, explanation.probabilities
    others = [f"{labels[index]} {percent(probabilities[index])}" for index in explanation.ranking[1:4]]
    return f"Next: {', '.join(others)}."


def scope(card: Card) -> str:
    return f"It always names one of {len(card.classes)} {card.recipe.about.classes}."


def vote(concept: Concept) -> list[str]:
    """What one expert said, and how much it counted."""
    if not concept.present:
        return ["Not found in this photo"]
    guess = f"Says {concept.guess} ({percent(concept.guess_probability)})"
    return [guess, "Hidden" if concept.hidden else f"Weight {percent(concept.weight)}"]


def fallback(explanation: "Explanation") -> str | None:
    """What the model is sure of, when it is not sure of the class."""
    if (node := explanation.surest_group) is None:
        return None
    labels = [explanation.card.labels[leaf] for leaf in explanation.model.tree.leaves(node)]
    name = explanation.model.node_names[node]
    if len(labels) <= LISTED_CLASSES:
        group = listed(labels, "or")
    else:
        group = f"one of these {name}" if name.startswith(f"{len(labels)} ") else f"one of {len(labels)}: “{name}”"
    return f"Unsure which, but {percent(explanation.mass(node))} sure it is {group}."


def rules_differ(explanation: "Explanation", rule: str) -> str:
    ends = {name.endswith("hard"): explanation.card.labels[leaf] for name, leaf in explanation.leaves(rule).items()}
    if len(ends) == 1:
        return f"Soft and hard both end at {ends.popitem()[1]}."
    return f"The hard rule ends at {ends[True]}. The soft rule, which weighs every path, ends at {ends[False]}."


def sides(explanation: "Explanation", contest: Contest) -> str:
    """How to read a contest's bars."""
    first, second = (explanation.model.node_names[node] for node in (contest.first, contest.second))
    total = f"{contest.total:+.2f} in log-odds" if explanation.additive else f"{contest.total:+.1%} in probability"
    return f"Bars to the right speak for {first}; to the left, for {second}. They add up to {total}."


def smallest_sets(explanation: "Explanation") -> tuple[str, str]:
    """What is enough for the verdict, and what would flip it."""
    keep, flip = explanation.smallest_sets
    if keep is None:
        return "No concept is left to keep.", "No concept is left to take away."
    enough = f"From {_the(keep.concepts)} alone, the verdict is still {keep.label} ({percent(keep.probability)})."
    if flip is None:
        return enough, "Nothing flips it: every set of concepts gives the same verdict."
    return enough, f"Without {_the(flip.concepts)}, it becomes {flip.label} ({percent(flip.probability)})."


def _the(concepts: Sequence[str]) -> str:
    return listed([f"the {name}" for name in concepts])
