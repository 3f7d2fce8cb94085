"""How often a model's parts disagree in its mistakes, and one such mistake. Read from the per-image table."""

from dataclasses import dataclass

import numpy as np

from partwise.evaluation.image_table import ImageTable
from partwise.explain.story import FAINT


@dataclass(frozen=True)
class Mistake:
    row: int
    true: int
    verdict: int
    probability: float
    pulls: tuple[int, ...]  # by concept, as `Story.pull`: for the verdict against the true class

    @property
    def dissenting(self) -> list[int]:
        return [concept for concept, pull in enumerate(self.pulls) if pull <= -FAINT]


@dataclass(frozen=True)
class Dissent:
    example: Mistake | None
    mistakes: int
    disputed_mistakes: int  # in which a part spoke for the true class
    rights: int
    disputed_rights: int  # in which a part spoke for the runner-up


def dissent(table: ImageTable, pictured: np.ndarray | None = None) -> Dissent:
    """The example is a disputed mistake of median confidence. It is one of the `pictured` rows, if any will do."""
    wrong, blame = table.wrong, table.blame.astype(float)
    margins = np.where(wrong[:, None], blame, -blame)  # for the verdict
    pulls = np.round(100 * margins / np.abs(margins).sum(axis=1, keepdims=True).clip(min=1e-12)).astype(int)
    disputed = pulls.min(axis=1) <= -FAINT
    eligible = wrong & disputed & ~table.unfamiliar.astype(bool)
    if pictured is not None and (eligible & pictured).any():
        eligible &= pictured
    example = None
    if len(rows := np.flatnonzero(eligible)):
        row = int(rows[table.probability[rows].argsort(kind="stable")[len(rows) // 2]])
        true, verdict, probability = table.true[row], table.verdict[row], table.probability[row]
        example = Mistake(row, int(true), int(verdict), float(probability), tuple(pulls[row].tolist()))
    counts = (int(rows.sum()) for rows in (wrong, wrong & disputed, ~wrong, ~wrong & disputed))
    return Dissent(example, *counts)
