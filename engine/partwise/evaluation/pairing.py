"""Two models side by side, on the test images that their tables share."""

from dataclasses import dataclass

import numpy as np
import torch

from partwise.checkpoint.card import Card
from partwise.checkpoint.splits import match_classes
from partwise.evaluation.accuracy import compare
from partwise.evaluation.image_table import NOT_FOUND, ImageTable, same_files
from partwise.evaluation.report import Comparison


@dataclass(frozen=True, eq=False)
class Pairing:
    """Each array has an entry for each shared image."""

    rows: np.ndarray  # of the first model's table
    first_right: np.ndarray
    second_right: np.ndarray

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
        finding = f"{first} {comparison.outcome} {second}"
        if comparison.is_inconclusive:
            finding = f"These images are too few to tell {first} from {second}"
        return f"{finding}: the difference is {comparison.gap}."


def pair(first: ImageTable, first_card: Card, second: ImageTable, second_card: Card) -> Pairing:
    """An image is shared if both tables hold the same file, under a class of the same name."""
    as_first = match_classes(second_card.classes, first_card)
    files = [(as_first[true], digest.tobytes()) for true, digest in zip(second.true, second.digest, strict=True)]
    twins = same_files(first, files)
    rows, others = np.flatnonzero(twins != NOT_FOUND), twins[twins != NOT_FOUND]
    return Pairing(rows, ~first.wrong[rows], ~second.wrong[others])
