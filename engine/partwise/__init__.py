"""Image recognition that decides by looking at parts.

import partwise

explanation = partwise.load("birds").explain("mallard.jpg")
print(explanation.label, explanation.to_json()["concepts"])
"""

import importlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from partwise.errors import PartwiseError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from torch import Tensor

    from partwise.classifier import ClassNames, Predict, Transform
    from partwise.explain.explanation import Explanation
    from partwise.explain.listing import Photos
    from partwise.explain.model import Model
    from partwise.induction import Hierarchy

__version__ = "0.1.0"
__all__ = ["Explanation", "Model", "PartwiseError", "distil", "induce", "load"]


def load(model: str | os.PathLike[str]) -> "Model":
    """A built-in model ("birds" or "faces"), or the folder that `partwise train` or `distil` wrote."""
    from partwise.checkpoint.card import find_model

    if not isinstance(model, str | os.PathLike):
        raise PartwiseError(
            f"partwise.load takes a Partwise model's name or folder, not a {type(model).__name__}. To start from a "
            "classifier of your own, use partwise.distil, or partwise.induce for the tree of its last layer."
        )
    folder = find_model(model)
    from partwise.explain.model import Model

    return Model(folder)


def distil(
    predict: "Predict",
    photos: "Photos",
    classes: "ClassNames | None",
    out: str | os.PathLike[str],
    *,
    transform: "Transform | None" = None,
    name: str = "",
    overwrite: bool = False,
) -> "Model":
    """Trains a model on another classifier's answers, saves it in `out`, and returns it. The photos need no labels.

    `predict`, `classes` and `transform` are as for `wrap`.
    The pages call that classifier `name`. How far the new model can be believed is printed, and kept in its report.
    """
    from partwise.classifier import Classifier
    from partwise.runtime.progress import progress_bars
    from partwise.training import distillation

    teacher = Classifier(predict, classes, transform)
    teacher.name = name or teacher.name
    with progress_bars():
        _, report = distillation.distil(teacher, photos, folder := Path(out).expanduser(), overwrite)
    assert report.distillation is not None
    print(*report.distillation.sentences, *report.cautions, sep="\n")
    return load(folder)


def induce(weights: "Tensor | ArrayLike", labels: "ClassNames") -> "Hierarchy":
    """The hierarchy of any classifier's last layer, whose weights are (classes, width)."""
    from partwise.induction import Hierarchy

    return Hierarchy(weights, labels)


def __getattr__(name: str) -> object:
    """The two classes bring torch with them, so they are imported when first asked for."""
    if name in ("Explanation", "Model"):
        return getattr(importlib.import_module(f"partwise.explain.{name.lower()}"), name)
    raise AttributeError(f"module 'partwise' has no attribute {name!r}")
