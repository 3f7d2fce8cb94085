"""All that an explanation says about the hierarchy: a photo's route under a rule, as figures and as questions."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.explain.attribution import split_fork, standing_out, usual_shares
from partwise.explain.explanation import Explanation
from partwise.explain.results import Contest
from partwise.explain.story import listed, percent, the
from partwise.hierarchy.rules import TWINS, apply_rule, follow_rule

SURE = 0.9
QUESTIONS = 5  # that a route is told in, unless more of its forks are close calls
LISTED_CLASSES = 3
NAMED_PARTS = "An answer names the parts that count more at that fork than they do elsewhere in the tree."


@dataclass(frozen=True)
class Question:
    """A fork on a route. Its text reads "Water birds or Land birds? Land birds (98%), by the legs and the bill." """

    fork: int
    asked: str
    answer: str
    detail: str  # all that follows the answer, to the full stop
    passed: int = 0  # forks since the question before, which were left out


class Route:
    """A photo's way through the hierarchy. Under the rule "exact" it is the JSON's `path`, and ends at the verdict."""

    def __init__(self, explanation: Explanation, rule: str = "exact") -> None:
        self.explanation, self.rule = explanation, rule
        self.tree, self.names = explanation.model.tree, explanation.model.node_names
        forks, leaves = follow_rule(rule, self.tree, explanation.verdict)
        self.turns = self.tree.turns(forks[0].numpy())
        self.leaf = explanation.index if rule == "exact" else int(leaves)
        self.taken = dict(pairwise(self.tree.path(self.leaf)))  # at each fork on the way, the child

    @cached_property
    def twin(self) -> "Route | None":
        """The hard form of a soft rule or the soft form of a hard one, if that ends elsewhere."""
        twin = Route(self.explanation, TWINS[self.rule])
        return None if twin.leaf == self.leaf else twin

    @property
    def closest_fork(self) -> int:
        return min(self.taken, key=lambda fork: self.turns[self.taken[fork]])

    def probability(self, node: int) -> float:
        """That the class lies under `node`: the product of the turns down to it."""
        return math.prod(self.turns[step] for step in self.tree.path(node))

    def side(self, fork: int) -> int:
        """The child that was taken, or off the route, the likelier one."""
        return self.taken.get(fork, max(self.tree.children(fork), key=self.turns.__getitem__))

    def contest(self, fork: int) -> Contest:
        """Each concept's part of a fork's log-odds, for `side`. The model must be `additive`."""
        (left, right), row = self.tree.children(fork), fork - self.tree.classes
        first, second, sign = (left, right, 1) if self.side(fork) == left else (right, left, -1)
        pushes, shared = self._pushes
        return Contest(first, second, tuple((sign * pushes[row] + 0.0).tolist()), float(sign * shared[row]) + 0.0)

    def telling_parts(self, fork: int) -> list[str]:
        """The concepts that do more for `side` here than they do at the tree's other forks, for this photo."""
        if not self.explanation.additive:
            return []
        shares = F.normalize(torch.tensor(self.contest(fork).margins), p=1, dim=0)
        telling = standing_out(shares, self._usual_shares)
        if not telling and (shares != 0).sum() == 1 and shares.max() > 0:  # the only concept that is switched on
            telling = [int(shares.argmax())]
        return [self.explanation.concepts[concept].reason for concept in telling]

    def question(self, fork: int, passed: int = 0) -> Question:
        options = [self.names[child] for child in sorted(self.tree.children(fork), key=self.tree.sizes.__getitem__)]
        if any(mark in option for option in options for mark in (",", " or ", " and ")):
            options = [f"“{option}”" for option in options]
        side, parts = self.side(fork), self.telling_parts(fork)
        sureness = "" if self.explanation.unfamiliar else f" ({percent(self.turns[side])})"
        reason = f", by {the(parts)}" if parts else ""
        return Question(fork, " or ".join(options) + "?", self.names[side], f"{sureness}{reason}.", passed)

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        """The first fork, the last, every close call, and then those that rule out most of the classes still left."""
        forks, sizes = list(self.taken), self.tree.sizes
        asked = {forks[0], forks[-1], *(fork for fork, child in self.taken.items() if self.turns[child] < SURE)}
        others = sorted(set(forks) - asked, key=lambda fork: (sizes[self.taken[fork]] / sizes[fork], fork))
        asked.update(others[: max(QUESTIONS - len(asked), 0)])
        places = [place for place, fork in enumerate(forks) if fork in asked]
        return tuple(self.question(forks[place], place - before - 1) for before, place in pairwise([-1, *places]))

    @property
    def recovery(self) -> str | None:
        """How the soft rule gets past the turn that the hard one is bound by, if they end at different classes."""
        if self.twin is None:
            return None
        hard, soft = (self, self.twin) if self.rule.endswith("hard") else (self.twin, self)
        fork, names = self.tree.fork_between(hard.leaf, soft.leaf), self.names
        likelier, other = hard.taken[fork], soft.taken[fork]
        if self.explanation.unfamiliar:
            return f"The hard rule ends at {names[hard.leaf]}, and the soft rule at {names[soft.leaf]}."
        return (
            f"The hard rule takes the likelier side, “{names[likelier]}” ({percent(self.turns[likelier])}), and never "
            f"looks back. Later forks there are in doubt, which leaves {names[hard.leaf]} with "
            f"{percent(self.probability(hard.leaf))} in all. The soft rule keeps “{names[other]}” "
            f"({percent(self.turns[other])}) open, and ends at {names[soft.leaf]} with "
            f"{percent(self.probability(soft.leaf))}."
        )

    @property
    def outcome(self) -> str:
        """Where the route ends, beside the verdict."""
        verdict = self.names[self.explanation.index]
        who = "The tree" if self.rule.startswith("exact") else "Deciding by itself, the tree"
        if self.leaf == self.explanation.index:
            return f"{who} ends at {verdict}, as the verdict does."
        return f"{who} ends at {self.names[self.leaf]}, though the verdict is {verdict}."

    @cached_property
    def _pushes(self) -> tuple[Tensor, Tensor]:
        """Each fork's log-odds for its first child: (forks, concepts), and (forks,) that no one concept holds."""
        verdict, sides = self.explanation.verdict, torch.from_numpy(self.tree.sides)
        if self.explanation.card.wrapped:  # what is lost without each concept
            logits = torch.cat([verdict.logits, verdict.logits - verdict.terms[0]])
            log_odds = -apply_rule(self.rule, self.tree, logits)[0].diff()[..., 0]
            pushes = (log_odds[0] - log_odds[1:]).T
            return pushes, log_odds[0] - pushes.sum(dim=1)
        if self.rule.startswith("exact"):
            return split_fork(verdict.terms, sides)
        terms = verdict.tree_terms[0]  # (concepts, classes)
        means = F.normalize(sides.to(terms), p=1, dim=-1) @ terms.T  # (forks, 2, concepts)
        return means[:, 0] - means[:, 1], terms.new_zeros(len(sides))

    @cached_property
    def _usual_shares(self) -> Tensor:
        return usual_shares(F.normalize(self._pushes[0].abs(), p=1, dim=1))


def surest_group(explanation: Explanation) -> str | None:
    """A sentence on what the model is sure of, when it is not sure of the class."""
    if explanation.unfamiliar or not explanation.decided:
        return None
    route = Route(explanation)
    node = [node for node in route.tree.path(route.leaf) if route.probability(node) >= SURE][-1]
    if node in (route.leaf, route.tree.root):
        return None
    name, labels = route.names[node], [route.names[leaf] for leaf in route.tree.leaves(node)]
    if len(labels) <= LISTED_CLASSES:
        group = listed(labels, "or")
    else:
        group = f"one of these {name}" if name.startswith(f"{len(labels)} ") else f"one of {len(labels)}: “{name}”"
    return f"Unsure which, but {percent(route.probability(node))} sure it is {group}."
