"""The hierarchy as an HTML tree, one row per visible node. tree.css draws its branches."""

import html
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from itertools import pairwise

from partwise.evaluation.report import Report
from partwise.explain.explanation import Classifier, Explanation
from partwise.explain.story import percent
from partwise.hierarchy.tree import Tree

CERTAIN = 0.99  # a fork whose turn is likelier than this is folded away
TRAIL = 3  # folded forks that are named
STYLE = resources.files("partwise.charts").joinpath("tree.css").read_text(encoding="utf-8")
PATHS = ("lit", "twin")  # the style of the first path that is lit, and of the second


@dataclass(frozen=True)
class Outline:
    tree: Tree
    names: Sequence[str]
    notes: Mapping[int, str]
    opened: Collection[int]
    leaves: Sequence[int] = ()  # one or two, to light the way to
    selected: int | None = None
    folded: Mapping[int, int] = field(default_factory=dict)  # forks that are passed over, and the child taken at each

    def html(self) -> str:
        lit: dict[int, str] = {}
        for leaf, style in zip(self.leaves, PATHS, strict=False):
            lit = dict.fromkeys(self.tree.path(leaf), style) | lit
        rows: list[str] = []
        waiting: list[tuple[int, int, str] | None] = [(self.tree.root, 1, "")]  # None closes a branch
        while waiting:
            if (entry := waiting.pop()) is None:
                rows.append("</div>")
                continue
            node, level, passing = entry
            row, children = self._fold(node, level) if node in self.folded else self._node(node, level)
            rows.append(f'<div role="none" class="branch {lit.get(node, "")} {passing}">{row}')
            waiting += [None, *((child, level + 1, "") for child in children[-1:])]
            if len(children) == 2:  # the line to the second child runs past the first
                waiting.append((children[0], level + 1, f"passing passing-{lit.get(children[1], 'dark')}"))
        return f'<div class="tree" role="tree" aria-label="The hierarchy of classes">{"".join(rows)}</div>'

    def _node(self, node: int, level: int) -> tuple[str, list[int]]:
        """The smaller child comes first, which keeps every node close to its parent."""
        is_open = node in self.opened
        children = sorted(self.tree.children(node), key=lambda child: self.tree.members[child].sum()) if is_open else []
        state = f'aria-selected="{str(node == self.selected).lower()}"'
        if not self.tree.is_leaf(node):
            state += f' aria-expanded="{str(is_open).lower()}"'
        return _row(node, level, state, self.names[node], self.notes.get(node, "")), children

    def _fold(self, first: int, level: int) -> tuple[str, list[int]]:
        forks = [first]
        while self.folded[forks[-1]] in self.folded:
            forks.append(self.folded[forks[-1]])
        names = [self.names[fork] for fork in forks]
        trail = " › ".join(names if len(names) <= TRAIL else [names[0], "…", names[-1]])
        note = f"{len(forks)} certain fork{'s' * (len(forks) > 1)}"
        state = f'aria-expanded="false" data-folded="{" ".join(map(str, forks))}"'
        return _row(first, level, state, trail, note), [self.folded[forks[-1]]]


def _row(node: int, level: int, state: str, name: str, note: str) -> str:
    return (
        f'<div class="row" role="treeitem" aria-level="{level}" data-node="{node}" {state}>'
        f'<span><span class="name">{html.escape(name)}</span> '
        f'<span class="note">{html.escape(note)}</span></span></div>'
    )


def photo_path(explanation: Explanation, opened: Collection[int] = (), selected: int | None = None) -> Outline:
    """The photo's path, each node with its probability at its own fork. Certain forks are folded, unless `opened`."""
    tree, turns, closest = explanation.model.tree, explanation.route("exact").turns, explanation.closest_fork
    notes = {} if explanation.unfamiliar else {node: percent(turn) for node, turn in enumerate(turns[:-1])}
    path = tree.path(explanation.index)
    folded = {
        fork: child
        for fork, child in pairwise(path)
        if turns[child] > CERTAIN and fork not in (closest, selected, *opened) and not explanation.unfamiliar
    }
    names = explanation.model.node_names
    return Outline(tree, names, notes, {*opened, *path}, [explanation.index], selected, folded)


def whole_tree(
    model: Classifier,
    report: Report,
    explanation: Explanation | None,
    rule: str,
    opened: Collection[int],
    selected: int,
) -> Outline:
    """Each node with its test accuracy under `rule`, and its usual decider; on a lit path, with the photo's turn."""
    tree, notes = model.tree, {}
    leaves = list(explanation.leaves(rule).values()) if explanation else []
    turns = explanation.route(rule).turns if explanation and not explanation.unfamiliar else ()
    lit = {node for leaf in leaves for node in tree.path(leaf)[1:]}
    for node in range(tree.root + 1):
        facts = []
        if (accuracy := report.node_accuracy(node, rule)) is not None:
            facts.append(f"{percent(accuracy)} right")
        if not tree.is_leaf(node) and (shares := report.forks[node - tree.classes].concept_shares):
            facts.append(f"by the {model.card.concepts[shares.index(max(shares))]}")
        if turns and node in lit:
            facts.append(f"this photo {percent(turns[node])}")
        notes[node] = " · ".join(facts)
    return Outline(tree, model.node_names, notes, opened, leaves, selected)
