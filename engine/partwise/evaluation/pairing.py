"""Two models side by side, on the test images that their tables share."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch

from partwise.checkpoint.card import Card
from partwise.checkpoint.splits import match_classes
from partwise.evaluation.accuracy import compare
from partwise.evaluation.image_table import ImageTable
from partwise.evaluation.report import MATCH_MARGIN, Comparison


@dataclass(frozen=True, eq=False)
class Pairing:
    """Each array has an entry for each shared image."""

    rows: np.ndarray  # of the first model's table
    first_right: np.ndarray
    second_right: np.ndarray
    second_verdict: np.ndarray  # among the second model's own classes

    @property
    def only_first(self) -> np.ndarray:
        """The rows that the first model got right, and the second wrong."""
        return self.rows[self.first_right & ~self.second_right]

    @property
    def only_second(self) -> np.ndarray:
        return self.rows[self.second_right & ~self.first_right]

    @property
    def comparison(self) -> Comparison:
        return compare(torch.from_numpy(self.first_right), torch.from_numpy(self.second_right), "a second model")

    def sentence(self, first: str, second: str) -> str:
        comparison = self.comparison
        low, high = (100 * end for end in comparison.interval)
        if comparison.outcome != "matches":
            finding = f"{first} {comparison.outcome} {second}"
        elif max(-low, high) > MATCH_MARGIN:
            finding = f"These images are too few to tell {first} from {second}"
        else:
            finding = f"{first} matches {second}"
        return (
            f"{finding}: the difference is {100 * comparison.difference:+.1f} points, with a paired 95% interval of "
            f"{low:+.1f} to {high:+.1f}."
        )


def pair(first: ImageTable, first_card: Card, second: ImageTable, second_card: Card) -> Pairing:
    """An image is shared if both tables hold the same file, under a class of the same name."""
    as_first, waiting = match_classes(second_card.classes, first_card), defaultdict(list)
    for row in reversed(range(len(second.names))):
        waiting[as_first[second.true[row]], second.digest[row].tobytes()].append(row)
    keys = zip(first.true.tolist(), map(np.ndarray.tobytes, first.digest), strict=True)
    twins = [(row, waiting[key].pop()) for row, key in enumerate(keys) if waiting[key]]
    rows, others = np.array(twins, int).reshape(-1, 2).T
    return Pairing(rows, ~first.wrong[rows], ~second.wrong[others], second.verdict[others])
