"""Picking rows of the per-image table, and sharing out their blame. Needs no torch."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from partwise.checkpoint.card import Card
from partwise.evaluation.image_table import ImageTable, Verdicts
from partwise.evaluation.report import BINS
from partwise.evaluation.wording import AGAINST_LABELS, Wording
from partwise.hierarchy.tree import Tree

Outcome = Literal["all", "right", "wrong"]
Sort = Literal["worst", "most-sure", "least-sure"]


@dataclass(frozen=True)
class Selection:
    """A row must meet every condition that is given. The last three need a whole `ImageTable`."""

    true: int | None = None
    verdict: int | None = None
    node: int | None = None  # that the true class lies under
    outcome: Outcome = "all"
    blamed: int | None = None  # the concept with most blame, for a mistake
    bin: int | None = None  # of the calibration chart
    sort: Sort = "worst"

    def rows(self, table: Verdicts, tree: Tree) -> np.ndarray:
        kept = np.ones(len(table.names), bool)
        if self.true is not None:
            kept &= table.true == self.true
        if self.verdict is not None:
            kept &= table.verdict == self.verdict
        if self.node is not None:
            kept &= tree.members[self.node, table.true]
        if self.outcome != "all":
            kept &= table.wrong == (self.outcome == "wrong")
        if isinstance(table, ImageTable) and self.blamed is not None:
            kept &= table.wrong & (table.blame.argmax(axis=1) == self.blamed)
        if isinstance(table, ImageTable) and self.bin is not None:
            kept &= confidence_bin(table.probability) == self.bin
        order = self._order(table)
        return order[kept[order]]

    def _order(self, table: Verdicts) -> np.ndarray:
        if not isinstance(table, ImageTable):
            return np.argsort(~table.wrong, kind="stable")
        if self.sort == "worst":
            return np.argsort(-table.margin, kind="stable")
        rising = np.lexsort((np.abs(table.margin), table.probability))  # the margin still tells 100% from 100%
        return rising if self.sort == "least-sure" else rising[::-1]


def confidence_bin(probability: np.ndarray | float) -> np.ndarray:
    return np.minimum(np.floor(probability * BINS), BINS - 1).astype(int)


@dataclass(frozen=True)
class Blame:
    """Of the mistakes among some rows; of all those rows, if none is a mistake."""

    images: int
    of_mistakes: bool
    means: tuple[float, ...]  # by concept; they add up to the mean margin
    votes: tuple[int, ...]  # by concept: in how many images it spoke for the verdict, as against the other class
    verdict: int | None  # if they all have the same

    def sentence(self, card: Card, words: Wording = AGAINST_LABELS) -> str:
        concept = int(np.argmax(self.means) if self.of_mistakes else np.argmin(self.means))
        kind, usual = (words.mistake, words.wrong_class) if self.of_mistakes else (words.right_answer, words.true_class)
        where = f"this {kind}" if self.images == 1 else f"{self.votes[concept]:,} of these {self.images:,} {kind}s"
        side = f"the {usual}" if self.verdict is None else card.labels[self.verdict]
        return f"In {where}, the {card.concepts[concept]} voted for {side}."


def blame(table: ImageTable, rows: np.ndarray) -> Blame:
    """`rows` must not be empty."""
    of_mistakes = bool(table.wrong[rows].any())
    rows = rows[table.wrong[rows]] if of_mistakes else rows
    blames, verdicts = table.blame[rows].astype(float), np.unique(table.verdict[rows])
    return Blame(
        images=len(rows),
        of_mistakes=of_mistakes,
        means=tuple(blames.mean(axis=0).tolist()),
        votes=tuple((blames > 0 if of_mistakes else blames < 0).sum(axis=0).tolist()),
        verdict=int(verdicts[0]) if len(verdicts) == 1 else None,
    )
