"""`partwise.induce`: the hierarchy of any classifier's last layer, with NBDT's inference on its own logits."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from partwise.charts import drawing
from partwise.classifier import ClassNames, class_names, log_probabilities, numbers, short_names
from partwise.data.labels import readable_labels
from partwise.errors import PartwiseError
from partwise.explain.results import Step
from partwise.explain.story import percent
from partwise.hierarchy import rules, tree
from partwise.hierarchy.names import name_forks

MAX_CLASSES = 5_000  # the rules' table of forks and classes grows with its square


@dataclass(frozen=True, repr=False)
class Drawing:
    """A page of HTML with no need of a network. A notebook shows it."""

    html: str

    def _repr_html_(self) -> str:
        return self.html


class Hierarchy:
    """What `partwise.induce` returns. It takes its own model's logits or probabilities, of one image or a batch."""

    def __init__(self, weights: Tensor | ArrayLike, labels: ClassNames) -> None:
        rows = numbers(weights, "The weights").numpy()
        self.labels = class_names(labels)
        _check_rows(rows, len(self.labels))
        self.tree = tree.induce(rows)
        self.names = self.labels + name_forks(self.tree, readable_labels(short_names(self.labels)))  # of every node

    def soft(self, logits: Tensor | ArrayLike) -> np.ndarray:
        """Each class's probability: the product of the forks' probabilities on its path. Shaped as the logits."""
        logits = self._logits(logits)
        return rules.soft_inference(self.tree, self._forks(logits)).exp().reshape(logits.shape).numpy()

    def hard(self, logits: Tensor | ArrayLike) -> np.ndarray:
        """For each image, the index of the class that is reached by always taking the likelier side."""
        logits = self._logits(logits)
        return rules.hard_inference(self.tree, self._forks(logits)).reshape(logits.shape[:-1]).numpy()[()]

    def path(self, logits: Tensor | ArrayLike, hard: bool = False) -> tuple[Step, ...]:
        """One image's forks, from the root to the class that soft or hard inference picks."""
        turns, ends = self._route(logits)
        nodes = self.tree.path(ends[hard])
        return tuple(Step(self.names[fork], self.names[child], turns[child]) for fork, child in pairwise(nodes))

    def draw(self, logits: Tensor | ArrayLike | None = None) -> Drawing:
        """With one image's logits, its soft path is lit, and its hard path is dashed if that ends elsewhere."""
        lit = None
        if logits is not None:
            turns, ends = self._route(logits)
            passed = (step for end in ends for step in pairwise(self.tree.path(end)))
            notes = {child: f"This image: {percent(turns[child])} at the fork above." for _, child in passed}
            lit = drawing.lighting(self.tree, list(dict.fromkeys(ends)), notes)
        element = drawing.element(drawing.drawing(self.tree, self.names), lit)
        return Drawing(f"<style>{drawing.STYLE}</style>{element}<script>{drawing.SCRIPT}</script>")

    def to_json(self) -> dict[str, Any]:
        """As the dashboard exports a hierarchy. A class's `id` is its row in the weights."""
        return self.tree.export(self.names, self.labels)

    def __repr__(self) -> str:
        return f"<Hierarchy of {len(self.labels):,} classes>"

    def _repr_html_(self) -> str:
        return self.draw().html

    def _logits(self, given: Tensor | ArrayLike) -> Tensor:
        logits, classes = numbers(given, "The logits"), len(self.labels)
        if logits.ndim not in (1, 2) or logits.shape[-1] != classes:
            needed = f"({classes},) or (images, {classes})"
            raise PartwiseError(f"The logits have the shape {tuple(logits.shape)}, and need {needed}.")
        return logits

    def _forks(self, logits: Tensor) -> Tensor:
        return rules.nbdt_forks(self.tree, log_probabilities(torch.atleast_2d(logits)))

    def _route(self, given: Tensor | ArrayLike) -> tuple[list[float], tuple[int, int]]:
        """Each node's probability at its parent's fork, and where soft and hard inference end."""
        forks = self._forks(self._logits(given))
        if len(forks) != 1:
            raise PartwiseError(f"A path is that of one image, and these are the logits of {len(forks)}.")
        soft, hard = rules.soft_inference(self.tree, forks).argmax(), rules.hard_inference(self.tree, forks)
        return self.tree.turns(forks[0].numpy()), (int(soft), int(hard))


def _check_rows(rows: np.ndarray, labels: int) -> None:
    if rows.ndim != 2 or not rows.shape[1]:
        raise PartwiseError(f"The weights have the shape {rows.shape}, and need (classes, width).")
    if len(rows) != labels:
        hint = " They seem to be (width, classes): transpose them." if rows.shape[1] == labels else ""
        raise PartwiseError(f"The weights have {len(rows):,} rows, but there are {labels:,} labels.{hint}")
    if not 2 <= labels <= MAX_CLASSES:
        raise PartwiseError(f"A hierarchy needs from 2 to {MAX_CLASSES:,} classes, not {labels:,}.")
