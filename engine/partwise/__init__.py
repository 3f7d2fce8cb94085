"""Image recognition that decides by looking at parts.

import partwise

explanation = partwise.load("birds").explain("mallard.jpg")
print(explanation.label, explanation.to_json()["concepts"])
"""

import importlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from partwise.errors import PartwiseError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from torch import Tensor

    from partwise.charts.grid import Grid
    from partwise.classifier import ClassNames, Predict, Transform
    from partwise.explain.explanation import Explanation
    from partwise.explain.listing import Photos
    from partwise.explain.model import Model
    from partwise.explain.wrapped import WrappedModel
    from partwise.induction import Hierarchy

__version__ = "0.4.0"
__all__ = ["Explanation", "Model", "PartwiseError", "distil", "grid", "induce", "load", "wrap"]


def load(model: str | os.PathLike[str]) -> "Model":
    """A built-in model, such as "birds" or "faces-pooled", or the folder that `partwise train` or `distil` wrote."""
    from partwise.checkpoint.card import find_model

    if not isinstance(model, str | os.PathLike):
        raise PartwiseError(
            f"partwise.load takes a Partwise model's name or folder, not a {type(model).__name__}. To explain a "
            "classifier of your own, use partwise.wrap. partwise.distil trains a replacement for it."
        )
    folder = find_model(model)
    from partwise.explain.model import Model

    return Model(folder)


def wrap(
    predict: "Predict",
    classes: "ClassNames | None",
    parts: "Model | Photos",
    transform: "Transform | None" = None,
    *,
    tree: "Hierarchy | None" = None,
) -> "WrappedModel":
    """A model whose verdict is always your classifier's own, and which explains by asking it again without each part.

    `predict` is a function from a list of PIL images to their scores, a module with its `transform`, or a Hugging Face
    name. `classes` names the scores in order; a Hugging Face model brings its own. `parts` is a Partwise model that
    lends its partition, such as "birds", or photos with no labels to find parts in. `tree` comes from `induce`.
    """
    from partwise import wrapping
    from partwise.classifier import Classifier
    from partwise.runtime.progress import progress_bars

    with progress_bars():
        return wrapping.wrap(Classifier(predict, classes, transform), parts, tree)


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


def grid(explanations: "Explanation | Iterable[Explanation]") -> "Grid":
    """A figure with a row for each explanation and a column for each part. Its `save` writes PNG, SVG or PDF."""
    from partwise.charts.grid import Grid

    return Grid(explanations)


def __getattr__(name: str) -> object:
    """The two classes bring torch with them, so they are imported when first asked for."""
    if name in ("Explanation", "Model"):
        return getattr(importlib.import_module(f"partwise.explain.{name.lower()}"), name)
    raise AttributeError(f"module 'partwise' has no attribute {name!r}")
