"""A binary tree over classes. Leaves are numbered as the classes are, and the forks follow, root last."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Tree:
    merges: tuple[tuple[int, int], ...]

    @property
    def classes(self) -> int:
        return len(self.merges) + 1

    @property
    def root(self) -> int:
        return 2 * len(self.merges)

    def is_leaf(self, node: int) -> bool:
        return node < self.classes

    def children(self, node: int) -> tuple[int, ...]:
        return () if self.is_leaf(node) else self.merges[node - self.classes]

    def leaves(self, node: int) -> list[int]:
        return np.flatnonzero(self.members[node]).tolist()

    def path(self, node: int) -> list[int]:
        """From the root down to `node`."""
        nodes = [node]
        while nodes[-1] != self.root:
            nodes.append(self.parents[nodes[-1]])
        return nodes[::-1]

    def fork_between(self, first: int, second: int) -> int:
        """The deepest node above both."""
        return [a for a, b in zip(self.path(first), self.path(second), strict=False) if a == b][-1]

    def turns(self, forks: np.ndarray) -> list[float]:
        """For every node, its probability at its parent's fork. forks: (forks, 2), as log-probabilities."""
        turns = np.ones(self.root + 1)
        turns[np.array(self.merges)] = np.exp(forks)
        return turns.tolist()

    def checksum(self, node: int, classes: Sequence[str]) -> str:
        """Of the classes under a node. It tells whether a node's number still means the same group."""
        under = "\n".join(sorted(classes[leaf] for leaf in self.leaves(node)))
        return hashlib.sha256(under.encode(errors="backslashreplace")).hexdigest()[:4]

    @cached_property
    def sizes(self) -> list[int]:
        """How many classes lie under each node."""
        return self.members.sum(axis=1).tolist()

    @cached_property
    def parents(self) -> dict[int, int]:
        return {child: self.classes + fork for fork, pair in enumerate(self.merges) for child in pair}

    @cached_property
    def members(self) -> np.ndarray:
        """(nodes, classes): which classes lie under each node."""
        members = np.eye(self.root + 1, self.classes, dtype=bool)
        for fork, (left, right) in enumerate(self.merges):
            members[self.classes + fork] = members[left] | members[right]
        return members

    @cached_property
    def sides(self) -> np.ndarray:
        """(forks, 2, classes): which classes lie under each child of each fork."""
        return self.members[np.array(self.merges)]

    def export(self, names: Sequence[str], classes: Sequence[str]) -> dict[str, Any]:
        nodes = [
            {"id": node, "name": name}
            | ({"class": classes[node]} if self.is_leaf(node) else {"children": list(self.children(node))})
            for node, name in enumerate(names)
        ]
        return {"version": 1, "root": self.root, "nodes": nodes}


def induce(class_rows: np.ndarray) -> Tree:
    """NBDT's induced hierarchy: Ward clustering of the last layer's rows, each at unit length."""
    from scipy.cluster.hierarchy import linkage

    unit = class_rows / np.linalg.norm(class_rows, axis=1, keepdims=True).clip(min=1e-12)
    return Tree(tuple((int(left), int(right)) for left, right, *_ in linkage(unit, "ward")))
